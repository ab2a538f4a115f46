import assert from "node:assert/strict";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readObjects } from "../../kube/dump.ts";
import { KIND, ref } from "../../kube/paths.ts";
import { nodesOfAgentPool, workloadPodsOn } from "../../kube/pool-pods.ts";
import { waitFor } from "../../kube/wait.ts";
import { Mirror } from "../../kube/watch.ts";
import { packageFile } from "../../local/package-files.ts";
import { scratchFolder } from "../../local/process.ts";
import { poolIn } from "../../model/azure/azure-description.ts";
import { loadStackFile } from "../../operations/stack-file.ts";
import { seedCluster } from "../../sandbox/deploy.ts";
import { NEVER_READY_LABEL } from "../../sandbox/kubelet.ts";
import { follow } from "../../sandbox/project.ts";
import { readAzureState } from "../../sandbox/standins/azure-state.ts";
import { cli, cliJson, errorRules, startCli, withRule } from "../support/cli.ts";
import { tempFile } from "../support/files.ts";
import { budget, deployment, is, POOL } from "../support/objects.ts";
import { addNamespace, emptySandbox, preview, readyPods, up } from "../support/sandbox.ts";

const REPLICA_SET = { apiVersion: "apps/v1", kind: "ReplicaSet" };
const example = (name) => packageFile(`examples/decommission/${name}`);

describe("retiring ameidesys from a cluster that was made by hand", () => {
  const path = join(scratchFolder(), "Pulumi.legacy.yaml");
  const watching = new AbortController();
  const brokenBudgets = [];
  let sandbox;
  let client;
  let flags;

  const retire = (...args) => cliJson("retire", "ameidesys", ...args, ...flags);
  const cordoned = async () =>
    (await nodesOfAgentPool(client, "ameidesys")).map(({ spec }) => Boolean(spec.unschedulable));
  const slow = deployment("slow", { namespace: "argocd" });

  before(async () => {
    sandbox = await emptySandbox("legacy");
    client = sandbox.client;
    flags = ["--config", path, "--kubeconfig", sandbox.kubeconfig];
    assert.equal((await cli("adopt", example("az-aks-show.json"), "-o", path)).exitCode, 0);
    const pools = JSON.parse(readFileSync(example("az-aks-show.json"), "utf8")).agentPoolProfiles.map(poolIn);
    await seedCluster(sandbox, loadStackFile(path).stack, JSON.parse(JSON.stringify(pools)));
    follow(sandbox.dir, path);
    await addNamespace(client, "argocd");
    for (const object of [...(await readObjects([example("workloads.yaml")])).objects, slow])
      await client.apply(object);
    await readyPods(client, "argocd", 5);
  });
  after(() => {
    watching.abort();
    return sandbox?.stop();
  });

  it("imports the cluster and its pool, and changes nothing in Azure", async () => {
    const { changes, errors } = await preview(sandbox);
    assert.deepEqual(errors, []);
    assert.deepEqual(
      changes.filter(({ op }) => op !== "create").map(({ op, kind }) => `${op} ${kind}`),
      ["import AgentPool", "import ManagedCluster"],
    );
    const before = readAzureState(sandbox.dir);
    await up(sandbox);
    assert.deepEqual(readAzureState(sandbox.dir), before);
  });

  it("adds the new pools and stops the old one's autoscaler, moving nothing", async () => {
    copyFileSync(example("1-draining.yaml"), path);
    await up(sandbox);
    const {
      cluster,
      pools: [legacy],
    } = readAzureState(sandbox.dir);
    assert.deepEqual(
      [legacy.enableAutoScaling, legacy.count, legacy.nodeTaints, cluster.dnsPrefix],
      [false, 2, [], "legacy-dns"],
    );
    assert.ok((await readyPods(client, "argocd", 5)).every(({ spec }) => spec.nodeName.startsWith("aks-ameidesys-")));
  });

  it("refuses, in Pulumi itself, to delete the pool while it has workloads", async () => {
    copyFileSync(example("2-removed.yaml"), path);
    const { failed, output } = await sandbox.pulumi("up", "--yes", "--skip-preview");
    assert.ok(failed);
    assert.match(output, /Refused \(pool-not-drained, ameidesys\).*still runs 7 pods/);
    const never = await cli("retire", "ameidesys", ...flags);
    assert.deepEqual([never.exitCode, /cannot retire what it does not own/.test(never.stderr)], [2, true]);
    copyFileSync(example("1-draining.yaml"), path);
  });

  it("refuses to drain for a pinned workload and a blocking budget, and cordons nothing", async () => {
    const result = await retire("--drain", "--yes");
    assert.deepEqual([errorRules(result), result.exitCode], [["pdb-deadlock", "pinned"], 1]);
    assert.equal(withRule(result, "pinned")[0].workload, "Deployment/argocd-repo-server");
    assert.deepEqual(await cordoned(), [false, false]);
  });

  it("passes the check once both are fixed, and asks before it drains", async () => {
    await client.patch(ref(KIND.deployment, "argocd-repo-server", "argocd"), {
      spec: { template: { spec: { nodeSelector: { [POOL]: "platform" } } } },
    });
    await client.patch(budget("argocd-server", {}, "argocd"), { spec: { minAvailable: 1 } });
    await waitFor("the rollout", async () =>
      (await readyPods(client, "argocd", 2, "app=argocd-repo-server")).every(({ pool }) => pool === "platform"),
    );
    assert.equal((await retire("--check")).exitCode, 0);
    const unasked = await retire("--drain");
    assert.deepEqual(
      [unasked.exitCode, /Pass --yes/.test(unasked.summary), await cordoned()],
      [2, true, [false, false]],
    );
    const keep = ({ metadata, status }) =>
      status.currentHealthy < status.desiredHealthy && brokenBudgets.push(metadata.name);
    await new Mirror(client, KIND.pdb, { signal: watching.signal, keep }).ready;
  });

  it("stops at the first regression, and --abort restores scheduling", async () => {
    // This workload's replacement never turns ready.
    const [replicaSet] = await client.list(REPLICA_SET, { namespace: "argocd", labelSelector: "app=slow" });
    await client.patch(slow, { spec: { paused: true } });
    await client.patch(replicaSet, { spec: { template: { metadata: { labels: { [NEVER_READY_LABEL]: "true" } } } } });
    const stopped = await retire("--drain", "--yes", "--timeout", "4");
    assert.deepEqual([errorRules(stopped), await cordoned()], [["regression"], [true, true]]);
    assert.match(stopped.findings[0].message, /argocd\/Deployment\/slow/);
    await client.delete(slow, { propagationPolicy: "Background" });
    assert.equal((await retire("--abort", "--yes")).exitCode, 0);
    assert.deepEqual(await cordoned(), [false, false]);
  });

  it("can be killed midway, does no further harm while a replacement is missing, and then finishes", async () => {
    const preference = { matchExpressions: [is("agentpool", "In", "ameidesys")] };
    const affinity = {
      nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference }] },
    };
    const fragile = { namespace: "argocd", labelSelector: "app=fragile" };
    await client.create(ref(KIND.serviceAccount, "fragile", "argocd"));
    await client.create(
      deployment("fragile", { namespace: "argocd", replicas: 4, affinity, serviceAccountName: "fragile" }),
    );
    await readyPods(client, "argocd", 4, "app=fragile");
    // No replacement is made without its service account, which no check sees. That holds the drain for the kill.
    const account = ref(KIND.serviceAccount, "fragile", "argocd");
    await client.delete(account);
    const drain = startCli(["retire", "ameidesys", "--drain", "--yes", ...flags]);
    await waitFor("an eviction", async () => (await client.list(KIND.pod, fragile)).length === 3);
    drain.kill("SIGKILL");
    await drain;
    assert.deepEqual(errorRules(await retire("--drain", "--yes", "--timeout", "1")), ["regression"]);
    assert.equal((await client.list(KIND.pod, fragile)).length, 3);

    await client.create(account);
    // Spares the wait for the controller's back-off.
    for (const one of await client.list(REPLICA_SET, { namespace: "argocd" }))
      await client.patch(one, { metadata: { annotations: { poked: "true" } } });
    const finished = await retire("--drain", "--yes");
    assert.equal(finished.exitCode, 0, JSON.stringify(finished));
    assert.deepEqual(await workloadPodsOn(client, await nodesOfAgentPool(client, "ameidesys")), []);
    assert.ok((await readyPods(client, "argocd", 8)).every(({ pool }) => pool === "platform"));
    assert.ok(
      (await readyPods(client, "kube-system", 2, "k8s-app=kube-dns")).every(({ on }) => on.agentpool === "system"),
    );
    assert.deepEqual(brokenBudgets, []);
  });

  it("takes no answer from Kubernetes as a no", async () => {
    copyFileSync(example("2-removed.yaml"), path);
    const login = join(sandbox.dir, "bin/kubelogin");
    const working = readFileSync(login);
    writeFileSync(login, "#!/bin/sh\nexit 1\n");
    const { errors } = await preview(sandbox).finally(() => writeFileSync(login, working));
    assert.match(errors.join(), /Refused \(pool-not-drained, ameidesys\).*did not say whether it is empty/);
  });

  it("removes the pool as one delete, which `plan` passes", async () => {
    const { steps, json } = await preview(sandbox);
    assert.deepEqual(steps, ["delete AgentPool ameidesys"]);
    const planned = await cliJson("plan", "--config", path, "--preview", tempFile("preview.json", json));
    assert.deepEqual([planned.exitCode, planned.summary], [0, "legacy: 1 to delete."]);
    await up(sandbox);
    assert.deepEqual(
      readAzureState(sandbox.dir).pools.map(({ name }) => name),
      ["system", "platform"],
    );
  });

  it("can still edit the cluster afterwards", async () => {
    writeFileSync(path, readFileSync(path, "utf8").replace("adopted: {}", "adopted: {}\n    tier: Premium"));
    await up(sandbox);
    const { sku, linuxProfile } = readAzureState(sandbox.dir).cluster;
    assert.deepEqual([sku.tier, linuxProfile.adminUsername], ["Premium", "azureuser"]);
  });
});
