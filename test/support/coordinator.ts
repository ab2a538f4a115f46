import { execa } from "execa";
import { connectWithToken } from "../../kube/connect.ts";
import { KIND, ref } from "../../kube/paths.ts";
import { waitFor } from "../../kube/wait.ts";
import { isReady } from "../../model/kubernetes/pods.ts";
import { COORDINATOR_PODS } from "../../sandbox/coordinator-pod.ts";
import { deployment, node } from "./objects.ts";
import { allow } from "./plane.ts";
import { addNamespace, readyPods } from "./sandbox.ts";

const UPDATER = "system:serviceaccount:kube-system:vpa-updater";
export const SWITCHES = ref(KIND.configMap, "vpa-rate-limiter-config", "kube-system");
const COORDINATOR = ref(KIND.deployment, "vpa-coordinator", "aks-platform-system");

export async function updaterOf({ client, record }) {
  await allow(client, UPDATER, [
    { apiGroups: [""], resources: ["pods/eviction", "pods/resize"], verbs: ["create", "patch"] },
  ]);
  return connectWithToken(record.access, { "impersonate-user": UPDATER });
}

/** "allowed", or the status and message of the refusal. */
export const attempt = (pending) =>
  pending.then(
    () => "allowed",
    ({ status, message }) => `${status} ${message}`,
  );

export const fromCoordinator = ({ record }, path) =>
  fetch(`http://127.0.0.1:${record.coordinator.metrics}${path}`, { signal: AbortSignal.timeout(10_000) }).catch(
    () => undefined,
  );

export async function metric(sandbox, series) {
  const line = (await (await fromCoordinator(sandbox, "/metrics")).text())
    .split("\n")
    .find((one) => one.startsWith(`${series} `));
  return Number(line?.split(" ").at(-1));
}

/** The sandbox's folder goes with the test run, so a failure has to bring its own evidence. */
async function coordinatorEvidence({ dir, env }) {
  const run = (program, ...args) => execa(program, args, { cwd: dir, env, reject: false, all: true });
  const objects = await run("kubectl", "get", "deployments,pods,events", "-n", COORDINATOR.metadata.namespace);
  const logs = await run("tail", "-n", "15", "supervisor.log", "control-plane/vpa-coordinator.log");
  return `${objects.all}\n${logs.all}`;
}

export async function scaleCoordinator(sandbox, replicas) {
  await sandbox.client.patch(COORDINATOR, { spec: { replicas } });
  // A probe can fail while the process lives. Once it has gone, the sandbox holds its port and answers 503.
  const isScaled = async () => {
    const pods = await sandbox.client.list(KIND.pod, COORDINATOR_PODS);
    if (pods.length !== replicas || !pods.every(isReady)) return false;
    const probe = await fromCoordinator(sandbox, "/readyz");
    return replicas > 0 ? probe?.ok : probe?.status === 503;
  };
  await waitFor(`${replicas} coordinators`, isScaled).catch(async (error) => {
    throw new Error(`${error.message}\n${await coordinatorEvidence(sandbox)}`);
  });
}

/** One running pod each of `count` Deployments. */
export async function workloadsIn(client, namespace, count, labels) {
  await addNamespace(client, namespace, labels);
  for (let index = 0; index < count; index++)
    await client.create(deployment(`app-${index}`, { namespace, cpu: "10m" }));
  return readyPods(client, namespace, count);
}

/** A node that joins a pool and leaves again once the coordinator has noticed it. It takes only DaemonSets' pods. */
export async function churn(sandbox, pool) {
  const before = await metric(sandbox, `vpa_nap_conflict_detected{pool="${pool}"}`);
  const extra = await sandbox.client.create({ ...node("passing", { pool }), spec: { unschedulable: true } });
  await waitFor(
    "a conflict",
    async () => (await metric(sandbox, `vpa_nap_conflict_detected{pool="${pool}"}`)) > before,
  );
  await sandbox.client.delete(extra);
  // Kubernetes takes up to a minute to collect the pods of a node that is gone, and the next test would count them.
  await waitFor("the node's pods to go", async () => {
    const left = await sandbox.client.list(KIND.pod, { fieldSelector: `spec.nodeName=${extra.metadata.name}` });
    for (const pod of left) await sandbox.client.delete(pod);
    return left.length === 0;
  });
}

export const breakerIs = (client, value) =>
  waitFor(`the breaker to be ${value}`, async () => (await client.get(SWITCHES)).data?.circuitBreakerActive === value, {
    timeoutMs: 30_000,
  });
