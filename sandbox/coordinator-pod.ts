// The one container that the sandbox does run: the coordinator's, as a process with the pod's files and identity.
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { KubeClient } from "../kube/client.ts";
import { KIND, objectPath, ref } from "../kube/paths.ts";
import { Mirror } from "../kube/watch.ts";
import type { ControlPlane } from "../local/control-plane.ts";
import { nodeArguments } from "../local/package-files.ts";
import type { ReservedPort } from "../local/ports.ts";
import { type Server, startServer } from "../local/process.ts";
import { messageOf } from "../model/errors.ts";
import type { ConfigMap, Pod } from "../model/kubernetes/objects.ts";
import { isReady } from "../model/kubernetes/pods.ts";
import { COORDINATOR } from "../model/vpa/control.ts";
import { STACK_NAMESPACE } from "../model/well-known.ts";

const RESTART_MS = 1000;

export const COORDINATOR_PODS = { namespace: STACK_NAMESPACE, labelSelector: `app.kubernetes.io/name=${COORDINATOR}` };

export type CoordinatorPorts = Record<"webhook" | "metrics", ReservedPort>;

async function writeFiles(folder: string, files: Record<string, string | Buffer>): Promise<void> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  for (const [name, content] of Object.entries(files)) await writeFile(join(folder, name), content);
}

async function mountVolumes(client: KubeClient, { spec }: Pod, root: string): Promise<void> {
  for (const { name, mountPath } of spec.containers[0]?.volumeMounts ?? []) {
    const { secret, configMap } = spec.volumes?.find((volume) => volume.name === name) ?? {};
    const source = secret?.secretName ?? configMap?.name;
    if (!source) continue;
    const { data = {} } =
      (await client.get<ConfigMap>(ref(secret ? KIND.secret : KIND.configMap, source, STACK_NAMESPACE))) ?? {};
    const files = Object.entries(data).map(([file, content]) => [
      file,
      Buffer.from(content, secret ? "base64" : "utf8"),
    ]);
    await writeFiles(join(root, mountPath), Object.fromEntries(files));
  }
}

async function start({ client, dir, access }: ControlPlane, pod: Pod, ports: CoordinatorPorts): Promise<Server> {
  const root = join(dir, COORDINATOR);
  await mountVolumes(client, pod, root);
  const { status } = await client.send<{ status: { token: string } }>({
    method: "POST",
    path: objectPath(ref(KIND.serviceAccount, pod.spec.serviceAccountName ?? "default", STACK_NAMESPACE), "token"),
    body: { spec: { expirationSeconds: 365 * 86_400 } },
  });
  await writeFiles(join(root, "account"), { token: status.token, "ca.crt": access.ca });
  const { command, env: declared = [] } = pod.spec.containers[0] ?? {};
  const inRoot = (value = ""): string => (value.startsWith("/") ? join(root, value) : value);
  const env = {
    ...Object.fromEntries(declared.map(({ name, value }) => [name, inRoot(value)])),
    LISTEN_ADDRESS: "127.0.0.1",
    WEBHOOK_PORT: String(ports.webhook.number),
    METRICS_PORT: String(ports.metrics.number),
    SERVICE_ACCOUNT_DIR: join(root, "account"),
    KUBERNETES_SERVICE_HOST: "127.0.0.1",
    KUBERNETES_SERVICE_PORT: new URL(access.server).port,
  };
  // No image can run here, so a user's own is played by the source that it is built from.
  const args = command ? command.slice(1).map(inRoot) : nodeArguments("coordinator/main");
  for (const port of Object.values(ports)) await port.release();
  return startServer(process.execPath, args, { cwd: dir, name: COORDINATOR, env });
}

/** Keeps a process running for the coordinator's pod, also after a failure. Returns the function to await once `signal` aborts. */
export function runCoordinatorPod(
  plane: ControlPlane,
  ports: CoordinatorPorts,
  signal: AbortSignal,
): () => Promise<void> {
  let running: { uid?: string; server: Server } | undefined;
  let queue = Promise.resolve();
  const onError = (error: unknown): void => console.error(`${COORDINATOR}: ${messageOf(error)}`);
  const reconcile = async (): Promise<void> => {
    const pod = signal.aborted ? undefined : [...pods.items.values()].find(isReady);
    if (running?.server.running && running.uid === pod?.metadata.uid) return;
    await running?.server.stop();
    running = undefined;
    for (const port of Object.values(ports)) await port.hold();
    if (pod) running = { uid: pod.metadata.uid, server: await start(plane, pod, ports) };
  };
  const enqueue = (): Promise<void> => {
    queue = queue.then(reconcile).catch(onError);
    return queue;
  };
  const pods = new Mirror<Pod, Pod>(plane.client, KIND.pod, {
    ...COORDINATOR_PODS,
    signal,
    keep: (pod) => pod,
    onChange: enqueue,
    onError,
  });
  const restarts = setInterval(enqueue, RESTART_MS);
  signal.addEventListener("abort", () => clearInterval(restarts));
  return enqueue;
}
