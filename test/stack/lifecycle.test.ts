import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { dryRun } from "../../kube/dry-run.ts";
import { KIND, ref } from "../../kube/paths.ts";
import { scratchFolder } from "../../local/process.ts";
import { Sandbox } from "../../sandbox/sandbox.ts";
import { editAzureState, readAzureState } from "../../sandbox/standins/azure-state.ts";
import { cli, cliJson, errorRules, namesWithRule } from "../support/cli.ts";
import { tempFile } from "../support/files.ts";
import { namespace, node, POOL, pod } from "../support/objects.ts";
import { processesUsing } from "../support/processes.ts";
import { addNamespace, preview, up } from "../support/sandbox.ts";
import { MINIMAL, merged, rewrite, SIZE, stackFile, stackText } from "../support/stacks.ts";

const SUBNET =
  "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/net/providers/Microsoft.Network/virtualNetworks/hub/subnets/aks";

const FIRST = merged(MINIMAL, {
  cluster: { kubernetesVersion: "1.35", network: { subnetId: SUBNET } },
  pools: { spot: { role: "spot", vmSize: SIZE, nodes: { min: 0, max: 4 } } },
  namespaces: { shop: { pool: "spot", team: "web", env: "dev", create: true } },
});
const UPGRADED = merged(FIRST, { cluster: { kubernetesVersion: "1.36" }, pools: { spot: { nodes: { max: 5 } } } });

describe("a stack's life under the real Pulumi engine", () => {
  const dir = join(scratchFolder(), "a sandbox's folder");
  const path = stackFile(FIRST);
  const pool = (name) => readAzureState(dir).pools.find((one) => one.name === name);
  let sandbox;

  const previewOf = (...settings) => {
    rewrite(path, ...settings);
    return preview(sandbox);
  };

  before(async () => {
    const { exitCode, stderr } = await cli("sandbox", "up", "--dir", dir, "--config", path);
    assert.equal(exitCode, 0, stderr);
    sandbox = await Sandbox.find(dir);
  });
  after(() => Sandbox.remove(dir));

  it("is settled after `sandbox up`, with the stack file untouched", async () => {
    const { stdout, exitCode } = await cli(
      "sandbox",
      "exec",
      "--dir",
      dir,
      "--",
      "pulumi",
      "preview",
      "--expect-no-changes",
    );
    assert.equal(exitCode, 0, stdout);
    assert.equal(readFileSync(path, "utf8"), stackText(FIRST));
  });

  it("holds every pool as its own resource, and no pool list in the cluster", async () => {
    const { resources } = JSON.parse(await sandbox.pulumiOrThrow("stack", "export")).deployment;
    const cluster = resources.find(({ type }) => type.endsWith(":ManagedCluster"));
    const pools = resources.filter(({ type }) => type.endsWith(":AgentPool"));
    assert.deepEqual([cluster.protect, cluster.inputs.agentPoolProfiles], [true, undefined]);
    assert.deepEqual(
      pools.map(({ inputs }) => inputs.agentPoolName),
      ["system", "platform", "apps", "spot"],
    );
    for (const [index, { deletedWith, dependencies, inputs }] of pools.entries()) {
      assert.equal(deletedWith, cluster.urn);
      for (const { urn } of [cluster, ...pools.slice(0, index)]) assert.ok(dependencies.includes(urn));
      assert.equal(typeof inputs.count, "number");
    }
    const waitsFor = (name, earlier) =>
      assert.ok(
        resources.find(({ urn }) => urn.endsWith(name)).dependencies.some((urn) => urn.endsWith(earlier)),
        `${name} after ${earlier}`,
      );
    waitsFor(":Release::kyverno", ":AgentPool::platform");
    waitsFor(":MutatingPolicy::policies/place-pods", ":Release::kyverno");
    waitsFor(":ManagedCluster::cluster", "RoleAssignment::cluster-subnet-aks");
    waitsFor("pulumi:providers:kubernetes::cluster", "RoleAssignment::cluster-admin");
    assert.ok("ciphertext" in resources[0].outputs.kubeconfig);
  });

  it("places pods below Kubernetes 1.36 too, in a namespace that it labelled", async () => {
    await addNamespace(sandbox.client, "shop");
    const { labels } = (await sandbox.client.get(namespace("shop"))).metadata;
    assert.deepEqual([labels["workload-type"], labels.team, labels.env], ["spot", "web", "dev"]);
    assert.deepEqual((await dryRun(sandbox.client, pod("web"))).admitted.spec.nodeSelector, { [POOL]: "spot" });
  });

  it("previews a new max as one pool update", async () => {
    const { steps, changes } = await previewOf(FIRST, { pools: { apps: { nodes: { max: 9 } } } });
    assert.deepEqual([steps, changes[0].properties], [["update AgentPool apps"], ["maxCount"]]);
  });

  it("previews a cluster edit without replacing any Kubernetes object", async () => {
    assert.deepEqual((await previewOf(FIRST, { cluster: { tier: "Premium" } })).steps, [
      "update ManagedCluster cluster",
    ]);
    const { changes } = await previewOf(FIRST, {
      cluster: { tags: { a: "b" }, admin: { principalId: "11111111-1111-1111-1111-111111111111" } },
    });
    assert.deepEqual(
      changes.filter(({ op }) => op !== "update").map(({ kind }) => kind),
      ["RoleAssignment"],
    );
  });

  it("reads a file as people type it as it reads a clean one", async () => {
    const typed = stackText(FIRST)
      .replace('"1.35"', "1.35")
      .replaceAll(SIZE, SIZE.toLowerCase())
      .replace("nodes: 3", 'nodes: "3"\n      zones: [3, 2, 1]');
    writeFileSync(path, `\uFEFF${typed.replaceAll("\n", "\r\n")}`);
    assert.deepEqual(await preview(sandbox).then(({ steps, errors }) => [...steps, ...errors]), []);
  });

  it("gives every error of a bad file under Pulumi, with no stack trace", async () => {
    writeFileSync(path, stackText(FIRST, { pools: { apps: { maxpods: 30 } } }).replace('"1.35"', "1.30"));
    const [message] = (await preview(sandbox)).errors;
    assert.match(message, /unquoted 1.30 as the number 1.3[\s\S]*nearest key is "maxPods"/);
    assert.doesNotMatch(message, /\n\s+at /);
  });

  it("refuses to replace or delete a pool, or to make a change that Azure would refuse", async () => {
    const unsafe = {
      cluster: { protect: false, network: { podCidr: "10.200.0.0/16" } },
      pools: { apps: { vmSize: "Standard_D8ds_v5" }, system: { maxPods: 50, zones: [] }, platform: undefined },
    };
    const { errors, steps } = await previewOf(FIRST, unsafe);
    const refusals = [...errors.join().matchAll(/Refused \((.*?)\)/g)].map(([, refusal]) => refusal);
    assert.deepEqual(refusals, [
      "cluster-replaced, test",
      "create-only-change, system",
      "create-only-change, system",
      "pool-replaced, apps",
      "pool-not-drained, platform",
    ]);
    assert.deepEqual(steps, []);
  });

  it("refuses to rename the cluster, even unprotected", async () => {
    rewrite(path, FIRST, { cluster: { name: "other", resourceGroup: "rg-test", protect: false } });
    const { failed, output } = await sandbox.pulumi("up", "--yes", "--skip-preview");
    assert.ok(failed);
    assert.match(output, /Refused \(cluster-replaced, other\): Changing the name from test to other/);
    assert.equal(readAzureState(dir).cluster.resourceName, "test");
  });

  it("upgrades the control plane and then the pools, leaving their node counts", async () => {
    editAzureState(dir, ({ pools }) =>
      Object.assign(
        pools.find(({ name }) => name === "apps"),
        { count: 5 },
      ),
    );
    rewrite(path, UPGRADED);
    await up(sandbox);
    assert.deepEqual(
      readAzureState(dir).pools.map(({ orchestratorVersion, count }) => `${orchestratorVersion} ${count}`),
      ["1.36 3", "1.36 3", "1.36 5", "1.36 3"],
    );
    assert.deepEqual(
      [pool("spot").maxCount, pool("spot").nodeTaints],
      [5, ["kubernetes.azure.com/scalesetpriority=spot:NoSchedule"]],
    );
  });

  describe("drift", () => {
    const drift = () => cliJson("drift", "--config", path, "--kubeconfig", sandbox.kubeconfig);
    const native = (kind, name) => ref({ apiVersion: "admissionregistration.k8s.io/v1", kind }, name);

    it("is not caused by an automatic patch upgrade, or by the autoscaler", async () => {
      editAzureState(dir, ({ cluster, pools }) => {
        cluster.kubernetesVersion = "1.36.3";
        for (const one of pools)
          Object.assign(one, { orchestratorVersion: "1.36.3" }, one.enableAutoScaling && { count: 4 });
      });
      const result = await drift();
      assert.deepEqual([result.findings, result.exitCode], [[], 0]);
    });

    it("is found in policies, pools, nodes and switches", async () => {
      const { client } = sandbox;
      await client.delete(native("ValidatingAdmissionPolicyBinding", "guard-pod-pools"));
      await client.patch(native("ValidatingAdmissionPolicy", "check-pod-spread"), {
        spec: { failurePolicy: "Ignore" },
      });
      editAzureState(dir, ({ pools }) =>
        Object.assign(
          pools.find(({ name }) => name === "platform"),
          { nodeTaints: ["by=hand:NoSchedule"] },
        ),
      );
      await client.patch(ref(KIND.node, "aks-system-vmss000000"), { spec: { taints: [] } });
      await client.patch(namespace("shop"), { metadata: { labels: { "aks-platform/break-glass": "true" } } });
      await client.create(node("stranger", { pool: "stranger" }));
      rewrite(path, UPGRADED, {
        policy: { exceptions: [{ namespace: "old", rules: ["spread"], reason: "legacy", expires: "2020-01-01" }] },
      });
      const result = await drift();
      assert.deepEqual(errorRules(result), [
        "break-glass",
        "expired-exception",
        "node-drift",
        "policy-edited",
        "resource-drift",
      ]);
      for (const name of ["platform", "policies/guard-pod-pools", "policies/check-pod-spread"])
        assert.ok(namesWithRule(result, "resource-drift").includes(name), name);
      assert.deepEqual(
        [namesWithRule(result, "node-drift"), namesWithRule(result, "unmanaged-pool"), result.exitCode],
        [["aks-system-vmss000000"], ["stranger"], 1],
      );
    });

    it("is repaired by `pulumi up --refresh`, which leaves an operator's switch and another's pool alone", async () => {
      editAzureState(dir, ({ pools }) => pools.push({ name: "stranger", mode: "User", vmSize: SIZE, count: 1 }));
      rewrite(path, UPGRADED, { cluster: { protect: false } });
      await up(sandbox, "--refresh");
      assert.deepEqual([pool("platform").nodeTaints, pool("stranger").count], [[], 1]);
      assert.ok(await sandbox.client.get(native("ValidatingAdmissionPolicyBinding", "guard-pod-pools")));
      assert.equal(
        (await sandbox.client.get(native("ValidatingAdmissionPolicy", "check-pod-spread"))).spec.failurePolicy,
        "Fail",
      );
      assert.equal((await sandbox.client.get(namespace("shop"))).metadata.labels["aks-platform/break-glass"], "true");
    });
  });

  describe("at its end", () => {
    it("will not change a cluster that is another stack's", async () => {
      const { exitCode, stderr } = await cli(
        "retire",
        "apps",
        "--abort",
        "--yes",
        "--config",
        stackFile(FIRST, { cluster: { name: "other" } }),
        "--kubeconfig",
        sandbox.kubeconfig,
      );
      assert.deepEqual([exitCode, /points to cluster rg-test\/test/.test(stderr)], [2, true]);
    });

    it("is destroyed once unprotected, and leaves a tenant's namespace", async () => {
      await sandbox.pulumiOrThrow("destroy", "--yes", "--skip-preview");
      assert.deepEqual([readAzureState(dir).cluster, readAzureState(dir).others], [undefined, {}]);
      assert.equal((await sandbox.client.get(namespace("shop"))).status.phase, "Active");
    });

    it("leaves no process or file after `sandbox down`", async () => {
      assert.ok(processesUsing(dir).length >= 5);
      assert.equal((await cli("sandbox", "down", "--dir", dir)).exitCode, 0);
      assert.deepEqual([existsSync(dir), processesUsing(dir)], [false, []]);
    });
  });
});

describe("a sandbox's folder", () => {
  it("is never one that holds other files", async () => {
    const file = tempFile("precious.txt", "mine");
    for (const action of ["up", "down"]) {
      const { exitCode, stderr } = await cli("sandbox", action, "--dir", join(file, ".."));
      assert.deepEqual([exitCode, /is not a sandbox/.test(stderr), readFileSync(file, "utf8")], [2, true, "mine"]);
    }
  });
});
