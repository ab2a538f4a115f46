// The process behind a sandbox. It stops when its record is removed, or when its parent goes without letting it stay.
import { existsSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { connectWithToken } from "../kube/connect.ts";
import { ControlPlane } from "../local/control-plane.ts";
import { reservePort } from "../local/ports.ts";
import { messageOf } from "../model/errors.ts";
import { runCoordinatorPod } from "./coordinator-pod.ts";
import { runKubelet } from "./kubelet.ts";
import { FILE, type SandboxRecord } from "./record.ts";
import { writeProviderShim, writeShims } from "./shims.ts";
import type { AzureStandIn, KubernetesApi } from "./standins/azure.ts";

const [, , dir = "", kind] = process.argv;
const stopping = new AbortController();
const stoppers: (() => Promise<void>)[] = [];
let staying = false;

async function stop(): Promise<void> {
  if (stopping.signal.aborted) return;
  stopping.abort();
  for (const stopper of stoppers) await stopper();
  if (!staying) rmSync(dir, { recursive: true, force: true, maxRetries: 10 });
  process.exit();
}

async function serveStandIns(Azure: typeof AzureStandIn, api: KubernetesApi, webhookPort: number): Promise<void> {
  const [{ serveProvider }, { KubernetesStandIn }, { random, tls }] = await Promise.all([
    import("./standins/provider-server.ts"),
    import("./standins/kubernetes.ts"),
    import("./standins/small.ts"),
  ]);
  const providers = {
    "azure-native": new Azure(dir, api),
    kubernetes: new KubernetesStandIn(dir, webhookPort),
    random,
    tls,
  };
  for (const [name, standIn] of Object.entries(providers)) {
    const { version } = createRequire(import.meta.url)(`@pulumi/${name}/package.json`) as { version: string };
    await writeProviderShim(dir, name, version, await serveProvider(standIn, version));
  }
}

type Started = Omit<SandboxRecord, "pid">;

async function startCluster(): Promise<Started> {
  // The stand-ins take a second to load, which the API server needs for itself anyway.
  const loading = Promise.all([
    import("./standins/azure.ts"),
    import("./standins/provider-server.ts"),
    import("./standins/small.ts"),
  ]);
  const plane = await ControlPlane.start(join(dir, "control-plane"));
  stoppers.push(() => plane.stop());
  const ports = { webhook: await reservePort(), metrics: await reservePort() };
  const coordinator = { webhook: ports.webhook.number, metrics: ports.metrics.number };
  await Promise.all([
    plane.startScheduler(),
    plane.startControllers(),
    loading.then(([azure]) => serveStandIns(azure.AzureStandIn, plane, coordinator.webhook)),
    writeShims(dir, plane.tokens.deployer),
  ]);
  runKubelet(plane.client, stopping.signal);
  stoppers.unshift(runCoordinatorPod(plane, ports, stopping.signal));
  await plane.writeKubeconfig(join(dir, FILE.kubeconfig));
  return { access: plane.access, coordinator };
}

async function startDiffOnly(): Promise<Started> {
  const [{ serveObjectStore }, { AzureAhead }] = await Promise.all([
    import("./standins/object-store.ts"),
    import("./standins/azure-ahead.ts"),
  ]);
  const access = await serveObjectStore();
  await Promise.all([
    serveStandIns(AzureAhead, { access, client: connectWithToken(access) }, 0),
    writeShims(dir, access.token),
  ]);
  return { access, coordinator: { webhook: 0, metrics: 0 } };
}

async function start(): Promise<void> {
  const record: SandboxRecord = {
    pid: process.pid,
    ...(await (kind === "diff-only" ? startDiffOnly() : startCluster())),
  };
  const file = join(dir, FILE.record);
  writeFileSync(`${file}.new`, JSON.stringify(record), { mode: 0o600 });
  renameSync(`${file}.new`, file);
  setInterval(() => existsSync(file) || void stop(), 100);
}

process.on("message", () => {
  staying = true;
});
process.on("disconnect", () => staying || void stop());
process.on("SIGTERM", stop);
if (!process.connected) void stop();

await start().then(
  () => process.send?.({}),
  (error: unknown) => process.send?.({ error: messageOf(error) }),
);
