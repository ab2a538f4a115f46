import { readFileSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { isIPv6 } from "node:net";
import { join } from "node:path";
import { connectWithToken } from "../kube/connect.ts";
import type { CoordinatorSettings } from "../model/vpa/control.ts";
import { startCoordinator } from "./coordinator.ts";

function variable(name: string, fallback?: string): string {
  const value = process.env[name] || fallback;
  if (value) return value;
  console.error(`${name} is not set. Run the coordinator from the Deployment that the stack creates.`);
  process.exit(2);
}

const read = (folder: string, file: string): string => readFileSync(join(folder, file), "utf8");

const settings = JSON.parse(variable("SETTINGS")) as CoordinatorSettings;
const account = variable("SERVICE_ACCOUNT_DIR", "/var/run/secrets/kubernetes.io/serviceaccount");
const apiHost = variable("KUBERNETES_SERVICE_HOST");
const client = connectWithToken({
  server: `https://${isIPv6(apiHost) ? `[${apiHost}]` : apiHost}:${variable("KUBERNETES_SERVICE_PORT")}`,
  ca: read(account, "ca.crt"),
  // The kubelet rotates this file.
  token: async () => read(account, "token").trim(),
});

const stopping = new AbortController();
// A review has ten seconds, and every loop tries again by itself, so no request waits for a busy server.
const { webhook, status } = startCoordinator(client.withoutRetries(), settings, Date.now, stopping.signal);
const address = variable("LISTEN_ADDRESS", "127.0.0.1");
const tls = { cert: read(variable("TLS_DIR"), "tls.crt"), key: read(variable("TLS_DIR"), "tls.key") };
const servers = [
  createHttpsServer({ ...tls, requestTimeout: 15_000, keepAliveTimeout: 120_000 }, webhook).listen(
    Number(variable("WEBHOOK_PORT")),
    address,
  ),
  createHttpServer(status).listen(Number(variable("METRICS_PORT")), address),
];

process.once("SIGTERM", () => {
  stopping.abort();
  for (const server of servers) server.close();
});
