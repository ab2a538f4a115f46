// Stands in for the API server where only a diff is wanted. It keeps what it is sent, admits all, and runs no pod.
import { randomBytes } from "node:crypto";
import { createServer } from "node:https";
import { text } from "node:stream/consumers";
import type { TokenAccess } from "../../kube/connect.ts";
import { listenOnFreePort } from "../../local/ports.ts";
import type { KubeObject } from "../../model/kubernetes/objects.ts";
import { tls } from "./small.ts";

type Answer = [status: number, body: object];
type Collection = Map<string, KubeObject>;

const OBJECT_PATH = /^(\/(?:api|apis\/[^/]+)\/[^/]+(?:\/namespaces\/[^/]+(?=\/))?\/[^/]+)(?:\/([^/]+)(?:\/status)?)?$/;

const refusal = (status: number, message: string): Answer => [status, { message }];

function list(objects: Collection, query: URLSearchParams): Answer {
  const [, key, value] = /^([\w./-]+)=([\w.-]*)$/.exec(query.get("labelSelector") ?? "") ?? [];
  if ((query.has("labelSelector") && !key) || (query.has("fieldSelector") && objects.size > 0))
    return refusal(400, `The sandbox has no stand-in for the selector in ${query}.`);
  const items = [...objects.values()].filter(({ metadata }) => !key || metadata.labels?.[key] === value);
  return [200, { items, metadata: { resourceVersion: "1" } }];
}

function answer(collections: Map<string, Collection>, method: string, url: URL, body: KubeObject): Answer {
  const { pathname, searchParams } = url;
  if (pathname === "/version") return [200, {}];
  if (pathname.endsWith("/selfsubjectaccessreviews")) return [201, { status: { allowed: true } }];
  const [, path = "", named] = OBJECT_PATH.exec(pathname) ?? [];
  const objects: Collection = collections.get(path) ?? new Map();
  collections.set(path, objects);
  const name = named ? decodeURIComponent(named) : body.metadata?.name;
  const stored = objects.get(name);
  const store = (object: KubeObject): Answer => {
    objects.set(name, object);
    return [200, object];
  };
  if (path && !named && method === "GET") return list(objects, searchParams);
  if (path && !named && method === "POST") return stored ? refusal(409, `${name} already exists`) : store(body);
  if (!named) return refusal(405, `The sandbox has no stand-in for ${method} ${pathname}.`);
  if (method === "PATCH" && searchParams.has("fieldManager")) return store(body);
  if (!stored) return refusal(404, `${name} not found`);
  if (method === "DELETE") objects.delete(name);
  return method === "PATCH" ? store({ ...stored, ...body }) : [200, stored];
}

async function loopbackCertificate(): Promise<{ key: string; cert: string }> {
  const { privateKeyPem } = (await tls.put("tls:index/privateKey:PrivateKey", { algorithm: "RSA", rsaBits: 2048 }))
    .outputs;
  const { outputs } = await tls.put("tls:index/selfSignedCert:SelfSignedCert", {
    privateKeyPem,
    subject: { commonName: "sandbox" },
    dnsNames: ["localhost"],
    ipAddresses: ["127.0.0.1"],
    allowedUses: ["server_auth"],
    validityPeriodHours: 24,
  });
  return { key: String(privateKeyPem), cert: String(outputs.certPem) };
}

export async function serveObjectStore(): Promise<TokenAccess & { token: string }> {
  const [certificate, token] = [await loopbackCertificate(), randomBytes(24).toString("hex")];
  const collections = new Map<string, Collection>();
  const server = createServer(certificate, (request, response) => {
    const { method = "", url = "", headers } = request;
    void text(request)
      .then((body) =>
        headers.authorization === `Bearer ${token}`
          ? answer(collections, method, new URL(url, "https://127.0.0.1"), JSON.parse(body || "{}"))
          : refusal(401, "Unauthorized"),
      )
      .catch((error: unknown) => refusal(400, String(error)))
      .then(([status, body]) => response.writeHead(status).end(JSON.stringify(body)));
  });
  // Clients keep connections between runs, and one that we close may be the one that they pick.
  server.keepAliveTimeout = 0;
  return { server: `https://127.0.0.1:${await listenOnFreePort(server)}`, ca: certificate.cert, token };
}
