import assert from "node:assert/strict";
import { agentPoolProperties } from "../../model/agent-pool.ts";
import { parseStack } from "../../model/parse-stack.ts";
import { readStackYaml } from "../../model/stack-yaml.ts";
import { unsafePoolChanges } from "../../model/unsafe-changes.ts";
import { adopt } from "../../operations/adopt/adopt.ts";
import { namesWithRule } from "../support/cli.ts";
import { corpusFile, corpusFiles, corpusIt } from "../support/corpus.ts";
import { tempFile } from "../support/files.ts";
import { SIZE } from "../support/stacks.ts";

const ID = "/subscriptions/0/resourcegroups/Group/providers/Microsoft.ContainerService/managedClusters/old";
const CLUSTER = {
  kubernetesVersion: "1.36",
  sku: { tier: "Standard" },
  autoUpgradeProfile: { upgradeChannel: "stable" },
};
const USER = { mode: "User", vmSize: SIZE, count: 2, maxPods: 30, osDiskSizeGB: 64, osType: "Linux" };
const POOLS = {
  sys: { ...USER, mode: "System", availabilityZones: ["2", "1"] },
  infra: { ...USER, orchestratorVersion: "1.35.6" },
  work: { ...USER, enableAutoScaling: true, minCount: 1, maxCount: 5, nodeLabels: { team: "a" } },
  cheap: {
    ...USER,
    scaleSetPriority: "Spot",
    scaleSetEvictionPolicy: "Deallocate",
    spotMaxPrice: 0.1,
    nodeLabels: { "kubernetes.azure.com/scalesetpriority": "spot" },
  },
  ml: { ...USER, vmSize: "Standard_NC6s_v3" },
  ci: { ...USER, nodeTaints: ["ci=true:NoSchedule"], nodeLabels: { "ameide.io/pool": "runners" } },
  win: { ...USER, osType: "Windows" },
};

async function adopted(...paths) {
  const { text, outcome } = await adopt(paths);
  return { text, outcome, stack: parseStack(readStackYaml(text, "adopted")).stack };
}

describe("adopt", () => {
  const names = { id: ID, name: "old", location: "westeurope" };
  const nested = () =>
    [
      { ...names, properties: CLUSTER },
      { value: Object.entries(POOLS).map(([name, properties]) => ({ name, properties })) },
    ].map((one) => tempFile("arm.json", one));

  it("guesses roles, says what it guessed and left, and starts in audit", async () => {
    const { stack, outcome, text } = await adopted(...nested());
    assert.deepEqual(
      stack.pools.map(({ name, role, label }) => `${name} ${role} ${label}`),
      [
        "sys system system",
        "infra platform platform",
        "work apps apps",
        "cheap spot spot",
        "ml gpu gpu",
        "ci exclusive runners",
      ],
    );
    assert.deepEqual(
      [stack.policy.mode, stack.cluster.resourceGroup, stack.cluster.adopted, stack.pools[1].kubernetesVersion],
      ["audit", "Group", { importing: true }, "1.35.6"],
    );
    assert.deepEqual(
      [namesWithRule(outcome, "guessed").length, namesWithRule(outcome, "not-managed")],
      [6, ["old", "win", "old"]],
    );
    assert.match(text, /# win: It is left alone: it runs Windows/);
  });

  it("states every create-only property as it is live", async () => {
    const { stack } = await adopted(...nested());
    for (const pool of stack.pools)
      assert.deepEqual(
        unsafePoolChanges(pool.name, POOLS[pool.name], agentPoolProperties(stack, pool, POOLS[pool.name])),
        [],
      );
  });

  it("reads az's flat form as it reads ARM's", async () => {
    const flat = Object.entries(POOLS).map(([name, { osDiskSizeGB, ...pool }]) => ({
      name,
      nodeTaints: null,
      ...pool,
      osDiskSizeGb: osDiskSizeGB,
      type: "Microsoft.ContainerService/managedClusters/agentPools",
      typePropertiesType: "VirtualMachineScaleSets",
    }));
    assert.equal(
      (await adopted(tempFile("show.json", { ...names, ...CLUSTER }), tempFile("list.json", flat))).text,
      (await adopted(...nested())).text,
    );
  });

  it("asks for the cluster's description when it has only pools", () =>
    assert.rejects(adopt(nested().slice(1)), /az aks show/));

  corpusIt("writes a valid file from Azure's own replies", async () => {
    const alone = await adopted(corpusFile("azure/cluster-show.json"));
    assert.deepEqual(
      alone.stack.pools.map(({ name, role, zones, maxSurge }) => [name, role, zones.length, maxSurge]),
      [["nodepool1", "system", 3, "33%"]],
    );
    const { stack, outcome } = await adopted(...corpusFiles("azure"));
    assert.deepEqual(
      stack.pools.map(({ name, role }) => `${name} ${role}`),
      ["nodepool1 system", "nodepool2 apps"],
    );
    assert.deepEqual(
      [namesWithRule(outcome, "not-managed").includes("agentpool1"), namesWithRule(outcome, "other-cluster")],
      [true, ["nodepool1", "nodepool2"]],
    );
  });
});
