import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { execa } from "execa";
import { readObjects } from "../../kube/dump.ts";
import { KIND } from "../../kube/paths.ts";
import { waitFor } from "../../kube/wait.ts";
import { groupBy } from "../../model/collections.ts";
import { belongsToNode } from "../../model/kubernetes/pods.ts";
import { parseMillicores, parseUnits } from "../../model/kubernetes/quantity.ts";
import { podOf } from "../../model/kubernetes/templates.ts";
import { cli, cliJson, errorRules } from "../support/cli.ts";
import { corpusFile, corpusIt } from "../support/corpus.ts";
import { tempFile } from "../support/files.ts";
import { container, deployment, HOST, pod, workload, ZONE } from "../support/objects.ts";
import { addNamespace, clearOut, prodSandbox, readyPods } from "../support/sandbox.ts";

/** The file, its namespace, the pool that the namespace has, and its label if the stack file does not list it. */
const REAL_WORKLOADS = [
  ["argocd-ha", "argocd", "platform"],
  ["cert-manager", "cert-manager", "platform"],
  ["cloudnative-pg", "cnpg-system", "platform"],
  ["ingress-nginx", "ingress-nginx", "platform"],
  ["online-boutique", "boutique", "apps"],
  ["online-boutique", "boutique-spot", "spot", "spot"],
  ["podinfo", "podinfo", "apps", "worker"],
  ["zookeeper", "zookeeper", "apps"],
  ["gpu-job-mnist", "mnist", "gpu", "gpu"],
];

async function applyReal(client, file, namespace) {
  const objects = (await readObjects([corpusFile(`workloads/${file}.yaml`)])).objects.filter(
    ({ kind }) => kind !== "Namespace",
  );
  let expected = 0;
  for (const object of objects) {
    const account = podOf(object)?.spec.serviceAccountName;
    if (account) await client.apply({ ...KIND.serviceAccount, metadata: { name: account, namespace } });
    const count = podOf(object) && object.kind !== "CronJob" ? (object.spec.replicas ?? 1) : 0;
    for (let index = 0; object.spec.volumeClaimTemplates && index < count; index++) {
      const spec = {
        capacity: { storage: "10Gi" },
        accessModes: ["ReadWriteOnce"],
        csi: { driver: "disk.csi.azure.com", volumeHandle: `${namespace}-${index}` },
      };
      await client.apply({
        apiVersion: "v1",
        kind: "PersistentVolume",
        metadata: { name: `${namespace}-${index}` },
        spec,
      });
    }
    await client.create({ ...object, metadata: { ...object.metadata, namespace } });
    expected += count;
  }
  return expected;
}

const zoneCounts = (pods) => [1, 2, 3].map((zone) => pods.filter(({ on }) => on[ZONE] === `westeurope-${zone}`).length);

describe("a sandbox with prod's pools", () => {
  let client;
  let sandbox;
  let flags;

  before(async () => {
    ({ client, sandbox, flags } = await prodSandbox());
  });

  it("has nodes for every active pool, and none for the legacy one", async () => {
    const pools = groupBy(await client.list(KIND.node), ({ metadata }) => metadata.labels.agentpool);
    const counts = Object.fromEntries([...pools].map(([name, nodes]) => [name, nodes.length]));
    assert.deepEqual(counts, { system: 3, platform: 3, apps: 3, spot: 3, gpu: 1, arcrun: 3, workspaces: 3 });
  });

  corpusIt("schedules real workloads on their namespaces' pools", async () => {
    const expected = [];
    for (const [file, namespace, , type] of REAL_WORKLOADS) {
      await addNamespace(client, namespace, type && { "workload-type": type });
      expected.push(await applyReal(client, file, namespace));
    }
    for (const [index, [, namespace, pool]] of REAL_WORKLOADS.entries()) {
      assert.deepEqual(
        [...new Set((await readyPods(client, namespace, expected[index])).map((one) => one.pool))],
        [pool],
        namespace,
      );
    }
    const onSystem = (await client.list(KIND.pod)).filter(
      (one) => one.spec.nodeName?.startsWith("aks-system-") && !belongsToNode(one),
    );
    assert.deepEqual([...new Set(onSystem.map(({ metadata }) => metadata.namespace))], ["kube-system"]);
    assert.deepEqual(errorRules(await cliJson("report", ...flags)), []);
    await Promise.all(REAL_WORKLOADS.map(([, namespace]) => clearOut(client, namespace)));
  });

  it("runs a real DaemonSet on every node", async () => {
    await addNamespace(client, "agents", { "workload-type": "spot" });
    await client.create(workload("DaemonSet", "logs", { namespace: "agents", tolerations: [{ operator: "Exists" }] }));
    assert.equal(new Set((await readyPods(client, "agents", 19)).map(({ pool }) => pool)).size, 7);
    await clearOut(client, "agents");
  });

  async function assertEvenSpread(namespace) {
    for (let count = 2; count <= 9; count++) {
      const app = deployment(`app-${count}`, { namespace, replicas: count, cpu: "20m", memory: "64Mi" });
      for (const revision of ["first", "second"]) {
        app.spec.template.metadata.labels = { app: `app-${count}`, revision };
        await client.apply(app);
        await waitFor(
          "the old pods to go",
          async () =>
            (await client.list(KIND.pod, { namespace, labelSelector: `app=app-${count},revision!=${revision}` }))
              .length === 0,
        );
        const counts = zoneCounts(await readyPods(client, namespace, count, `app=app-${count}`));
        assert.ok(Math.max(...counts) - Math.min(...counts) <= 1, `${count} replicas, ${revision} revision: ${counts}`);
      }
      await client.delete(app, { propagationPolicy: "Background" });
    }
    await clearOut(client, namespace);
  }

  it("spreads 2 to 9 replicas evenly over zones, also after a rolling update", async () => {
    await addNamespace(client, "even");
    await assertEvenSpread("even");
  });

  it("does so in strict mode when one zone is much fuller", async () => {
    await addNamespace(client, "uneven", { "zone-spread": "strict" });
    await client.create(
      pod("ballast", {
        namespace: "uneven",
        cpu: "3",
        memory: "10Gi",
        nodeSelector: { [HOST]: "aks-apps-vmss000000" },
      }),
    );
    await readyPods(client, "uneven", 1);
    await assertEvenSpread("uneven");
  });

  it("reports each node's totals as `kubectl describe node` does, live and from a snapshot with no secret in it", async () => {
    await addNamespace(client, "sums");
    const named = (name, requests, more) => container(requests, { name, ...more });
    const specs = [
      {
        containers: [
          container(
            { cpu: "100m", memory: "0.5Gi" },
            { env: [{ name: "KEY", value: "hunter2" }], command: ["hunter2"] },
          ),
        ],
        annotations: { token: "hunter2" },
      },
      { containers: [container(undefined, { resources: { limits: { cpu: "0.3", memory: "200M" } } })] },
      {
        cpu: "50m",
        initContainers: [
          named("sidecar", { cpu: "70m" }, { restartPolicy: "Always" }),
          named("setup", { cpu: "400m", memory: "1Gi" }),
        ],
      },
    ];
    for (const [index, spec] of specs.entries())
      await client.create(pod(`sum-${index}`, { namespace: "sums", ...spec }));
    await readyPods(client, "sums", specs.length);

    const file = tempFile("snapshot.json", "");
    await cli("snapshot", "--kubeconfig", sandbox.kubeconfig, "-o", file);
    assert.doesNotMatch(readFileSync(file, "utf8"), /hunter2|managedFields|"kind":"(Secret|ConfigMap)"/);
    const [live, saved] = [await cliJson("report", ...flags), await cliJson("report", ...flags, "--from", file)];
    assert.deepEqual(saved, live);
    const { stdout } = await execa("kubectl", ["describe", "nodes"], { env: sandbox.env });
    const described = [
      ...stdout.matchAll(/^Name:\s+(\S+)[\s\S]*?^Allocated resources:[\s\S]*?cpu\s+(\S+)[\s\S]*?memory\s+(\S+)/gm),
    ];
    assert.deepEqual(
      live.nodes.map(({ name, cpu, memory }) => [name, cpu.requested, memory.requested]),
      described.map(([, name, cpu, memory]) => [name, parseMillicores(cpu), parseUnits(memory)]),
    );
    await clearOut(client, "sums");
  });
});
