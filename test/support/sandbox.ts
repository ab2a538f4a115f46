import assert from "node:assert/strict";
import { join } from "node:path";
import { KIND } from "../../kube/paths.ts";
import { waitFor } from "../../kube/wait.ts";
import { scratchFolder } from "../../local/process.ts";
import { isReady } from "../../model/kubernetes/pods.ts";
import { parsePreview } from "../../operations/pulumi-preview.ts";
import { loadStackFile } from "../../operations/stack-file.ts";
import { deploy } from "../../sandbox/deploy.ts";
import { Sandbox } from "../../sandbox/sandbox.ts";
import { azureRequests, editAzureState } from "../../sandbox/standins/azure-state.ts";
import { requestFaults } from "./azure-api.ts";
import { quietly } from "./cli.ts";
import { shared } from "./hooks.ts";
import { POOL } from "./objects.ts";
import { merged, shipped, stackFile } from "./stacks.ts";

export const emptySandbox = (stackName = "test") => Sandbox.start(join(scratchFolder(), "sandbox"), stackName);

const PROD = merged(shipped("prod"), {
  // Short windows, so that a test can see the breaker close.
  vpa: { phase: 3, limits: { minutesAfterNodeChange: 0.02 }, breaker: { quietMinutes: 0.1 } },
});

/** Prod's pools and policies, deployed once for every test that leaves the stack as it finds it. */
export const prodSandbox = shared(
  async () => {
    const [sandbox, file] = [await emptySandbox(), loadStackFile(stackFile(PROD))];
    await deploy(sandbox, file, quietly);
    return {
      sandbox,
      client: sandbox.client,
      file,
      flags: ["--config", file.path, "--kubeconfig", sandbox.kubeconfig],
    };
  },
  ({ sandbox }) => sandbox.stop(),
);

export async function preview(sandbox, ...flags) {
  const { stdout, output } = await sandbox.pulumi("preview", "--json", ...flags);
  assert.doesNotMatch(stdout, /"op": "import-replacement"/);
  const { changes, errors } = parsePreview(stdout, output);
  return { changes, errors, steps: changes.map(({ op, kind, name }) => `${op} ${kind} ${name}`), json: stdout };
}

/** Runs `pulumi up`, which may fail, and gives the writes that reached Azure as `sent`. */
export async function tryUp(sandbox, ...flags) {
  const earlier = azureRequests(sandbox.dir).length;
  const run = await sandbox.pulumi("up", "--yes", "--skip-preview", ...flags);
  // An import over a resource that is in state deletes it, whatever protects it.
  assert.doesNotMatch(run.output, /import(ing|ed)? replacement/);
  const sent = azureRequests(sandbox.dir).slice(earlier);
  assert.deepEqual(requestFaults(sent), []);
  return { ...run, sent };
}

export async function up(sandbox, ...flags) {
  const run = await tryUp(sandbox, ...flags);
  assert.ok(!run.failed, run.output);
  return run;
}

/** Changes a pool in Azure, as the autoscaler or a person would. */
export const editPool = ({ dir }, name, change) =>
  editAzureState(dir, ({ pools }) =>
    Object.assign(
      pools.find((pool) => pool.name === name),
      change,
    ),
  );

/** Waits until exactly `count` pods match, all ready, and returns them with their nodes' labels. */
export function readyPods(client, namespace, count, labelSelector) {
  let seen = [];
  return waitFor(
    () =>
      `${count} ready pods in ${namespace}; there are ${seen.map(({ metadata, status }) => `${metadata.name} ${JSON.stringify(status.conditions)}`)}`,
    async () => {
      seen = await client.list(KIND.pod, { namespace, labelSelector });
      if (seen.length !== count || !seen.every(isReady)) return false;
      const labels = new Map((await client.list(KIND.node)).map(({ metadata }) => [metadata.name, metadata.labels]));
      return seen.map((pod) => ({
        ...pod,
        on: labels.get(pod.spec.nodeName),
        pool: labels.get(pod.spec.nodeName)[POOL],
      }));
    },
    { timeoutMs: 60_000 },
  );
}

/** Removes what a test deployed. Deleting the namespace would take the controller five seconds to begin. */
export async function clearOut(client, namespace) {
  for (const path of [
    "apis/batch/v1/*/jobs",
    "apis/batch/v1/*/cronjobs",
    "apis/apps/v1/*/deployments",
    "apis/apps/v1/*/replicasets",
    "apis/apps/v1/*/statefulsets",
    "apis/apps/v1/*/daemonsets",
    "apis/policy/v1/*/poddisruptionbudgets",
  ]) {
    await client.send({
      method: "DELETE",
      path: `/${path.replace("*", `namespaces/${namespace}`)}`,
      body: { propagationPolicy: "Background" },
    });
  }
  await waitFor(`${namespace} to empty`, async () => {
    await client.send({
      method: "DELETE",
      path: `/api/v1/namespaces/${namespace}/pods`,
      body: { gracePeriodSeconds: 0 },
    });
    return (await client.list(KIND.pod, { namespace })).length === 0;
  });
}

export async function addNamespace(client, name, labels = {}) {
  await client.apply({ ...KIND.namespace, metadata: { name, labels } });
  await client.apply({ ...KIND.serviceAccount, metadata: { name: "default", namespace: name } });
}
