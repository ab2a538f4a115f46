import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import fc from "fast-check";
import { formatted } from "../../cli/output.ts";
import { readSnapshot } from "../../kube/dump.ts";
import { findVmSize } from "../../model/azure/vm-sizes.ts";
import { sum } from "../../model/collections.ts";
import { nodeCost } from "../../model/cost/node-cost.ts";
import { Snapshot } from "../../model/kubernetes/snapshot.ts";
import { cost, regionToPrice } from "../../operations/cost/cost.ts";
import { loadPrices } from "../../operations/cost/prices.ts";
import { namesWithRule } from "../support/cli.ts";
import { corpusFile, corpusIt } from "../support/corpus.ts";
import { namespace, node, nodesOf, pod } from "../support/objects.ts";
import { PRICE_CSV, pricesFrom } from "../support/prices.ts";
import { MINIMAL, merged, SIZE, shipped, stackOf } from "../support/stacks.ts";

const TYPE = "node.kubernetes.io/instance-type";
const cents = (amount) => Math.round(amount * 100);
const named = (rows, name) => rows.find((row) => row.name === name);
const withPools = (pools) => stackOf(MINIMAL, { pools });

/** Costs 146 a month, and offers all that it has. */
const vm = (name, { labels, ...options } = {}) => node(name, { labels: { [TYPE]: SIZE, ...labels }, ...options });

function assertAddsUp({ split, monthly, pools }) {
  assert.equal(split.total.total, monthly.now);
  for (const rows of [split.pools, split.teams, split.namespaces]) {
    for (const part of ["workload", "idle", "overhead", "total"])
      assert.equal(sum(rows.map((row) => cents(row[part]))), cents(split.total[part]));
    for (const { workload, idle, overhead, total } of rows) {
      assert.ok(Math.min(workload, idle, overhead) >= 0);
      assert.equal(cents(workload) + cents(idle) + cents(overhead), cents(total));
    }
  }
  for (const pool of pools) assert.equal(named(split.pools, pool.name)?.total ?? 0, pool.monthly.now ?? 0);
}

describe("cost", () => {
  let prices;
  before(async () => {
    prices = await pricesFrom(PRICE_CSV);
  });
  const ofCluster = (objects, more) => cost({ snapshot: new Snapshot(objects.flat(), ["Pod"]), ...more }, prices);

  it("gives a range for VMs, disks and the tier, with spot at its own rate", () => {
    const stack = withPools({
      apps: { vmSize: "Standard_D4s_v5" },
      spot: { role: "spot", vmSize: SIZE, nodes: { min: 0, max: 2 } },
    });
    const { data, summary, verdict } = cost({ stack }, prices);
    assert.deepEqual(named(data.pools, "apps").compute, { min: 219, max: 438 });
    assert.deepEqual(named(data.pools, "apps").monthly, { min: 279, max: 558 });
    assert.deepEqual(named(data.pools, "spot").monthly, { min: 0, max: 73 });
    assert.deepEqual([verdict, data.complete, data.monthly], ["pass", true, { min: 1228, max: 1580 }]);
    assert.equal(summary, "test costs 1,228.00 to 1,580.00 USD a month.");
  });

  it("does not bill a deallocated node as a running one", () => {
    const taints = [{ key: "node.cloudprovider.kubernetes.io/shutdown", effect: "NoSchedule" }];
    const { data, notChecked } = ofCluster([vm("up"), vm("down", { taints })]);
    assert.deepEqual([data.monthly.now, data.pools[0].nodes.now], [146, 1]);
    assert.match(notChecked.join("\n"), /1 stopped node: down/);
    assertAddsUp(data);
  });

  it("counts each tier", () => {
    const fees = ["Free", "Standard", "Premium"].map(
      (tier) => cost({ stack: stackOf(MINIMAL, { cluster: { tier } }) }, prices).data.monthly.min - 9 * 146,
    );
    assert.deepEqual(fees, [0, 73, 438]);
  });

  const disks = [
    ["D4ds_v5", {}, "Ephemeral"],
    ["D2ds_v5", {}, "P10"],
    ["D2ds_v5", { osDiskSizeGB: 64 }, "Ephemeral"],
    ["D4ds_v5", { osDiskSizeGB: 200 }, "P15"],
    ["D4ds_v5", { osDiskType: "Managed", osDiskSizeGB: 33 }, "P6"],
    ["D8s_v5", {}, "P15"],
    ["D8s_v5", { provisioner: "nap" }, "P10"],
    ["D16s_v5", {}, "P20"],
    ["D64s_v5", {}, "P30"],
    ["D4_v5", {}, "Standard"],
  ];
  for (const [size, settings, type] of disks) {
    it(`gives ${size} with ${JSON.stringify(settings)} the OS disk ${type}`, () =>
      assert.equal(nodeCost(prices, { vmSize: findVmSize(`Standard_${size}`), ...settings }).osDisk.type, type));
  }

  it("says what has no price, and never takes the regular rate for spot", async () => {
    const stack = withPools({
      apps: { vmSize: "Standard_D4s_v5" },
      spot: { role: "spot", vmSize: "Standard_D8s_v5", nodes: 2 },
    });
    const outcome = cost({ stack }, await pricesFrom(PRICE_CSV.split("region,tier")[0]));
    assert.deepEqual(namesWithRule(outcome, "no-price"), [
      "P10 OS disks",
      "Standard_D8s_v5 as spot",
      "the Standard tier",
    ]);
    assert.deepEqual(named(outcome.data.pools, "spot").compute, { min: null, max: null });
    assert.deepEqual([outcome.data.complete, outcome.data.monthly.min], [false, 6 * 146 + 219]);
    assert.match(formatted(outcome, {}), /The total is incomplete.*spot .* no price.*Total \(incomplete\)/s);
  });

  it("has no answer when no pool has a price", async () => {
    const other = await pricesFrom("region,size,payg_usd_hour\nwesteurope,Standard_B2s,0.1\n");
    assert.equal(cost({ stack: stackOf(MINIMAL) }, other).verdict, "unknown");
  });

  it("counts a draining pool until it is removed", () => {
    const { data, notes } = cost(
      { stack: withPools({ old: { ...MINIMAL.pools.platform, state: "draining" } }) },
      prices,
    );
    assert.equal(data.monthly.min, 12 * 146 + 73);
    assert.deepEqual(notes, ["Removing draining pool old saves 438.00 USD a month."]);
  });

  it("prices the nodes that run, in the stack file or not", () => {
    const stack = stackOf(MINIMAL);
    const nodes = [nodesOf(stack, "system"), nodesOf(stack, "apps", 5), vm("extra", { pool: "byhand" })];
    const outcome = ofCluster(nodes, { stack });
    assert.deepEqual(outcome.data.monthly, { min: 9 * 146 + 73, max: 12 * 146 + 73, now: 9 * 146 + 73 });
    assert.deepEqual(
      outcome.data.pools.map(({ compute }) => compute.now),
      [438, 0, 730, 146],
    );
    assert.deepEqual(namesWithRule(outcome, "not-in-stack-file"), ["byhand"]);
    assertAddsUp(outcome.data);
  });

  it("reads spot, Windows and a size in any case from a node's labels", () => {
    const outcome = ofCluster([
      vm("a", { pool: "a", labels: { [TYPE]: "standard_d4ds_v5" } }),
      vm("b", { pool: "b", labels: { "karpenter.sh/capacity-type": "spot" } }),
      vm("c", { pool: "c", labels: { "kubernetes.io/os": "windows" } }),
      node("d", { pool: "d" }),
      pod("lost", { nodeName: "absent" }),
    ]);
    assert.deepEqual(
      outcome.data.pools.map(({ compute }) => compute.now),
      [146, 36.5, null, null],
    );
    assert.deepEqual(namesWithRule(outcome, "nodes-missing"), ["1 node"]);
  });

  it("splits a node into workload, idle and overhead, and those among teams", () => {
    const { data } = ofCluster([
      merged(vm("n", { cpu: "3", memory: "12Gi" }), { status: { capacity: { cpu: "4", memory: "16Gi" } } }),
      vm("empty", { pool: "spare" }),
      namespace("shop", { team: "web" }),
      pod("a", { nodeName: "n", cpu: "1", memory: "4Gi" }),
      pod("b", { nodeName: "n", namespace: "jobs", cpu: "1" }),
      pod("agent", { nodeName: "n", owner: "DaemonSet", memory: "4Gi" }),
      pod("done", { nodeName: "n", cpu: "1", phase: "Succeeded" }),
      pod("waiting", { cpu: "1" }),
    ]);
    const [platform, web] = [named(data.split.pools, "platform"), named(data.split.teams, "web")];
    assert.deepEqual(platform, { name: "platform", workload: 54.75, idle: 36.5, overhead: 54.75, total: 146 });
    assert.deepEqual(web, { name: "web", workload: 36.5, idle: 24.33, overhead: 36.5, total: 97.33 });
    assert.equal(named(data.split.namespaces, "(unused pools)").idle, 146);
    assertAddsUp(data);
  });

  it("charges measured use where that is above the request", () => {
    const usage = { cpu: "2000000000n", memory: "1Gi" };
    const metrics = { kind: "PodMetrics", metadata: { name: "a", namespace: "shop" }, containers: [{ usage }] };
    const { data } = ofCluster([vm("n"), pod("a", { nodeName: "n", cpu: "1", memory: "8Gi" }), metrics]);
    assert.equal(data.split.total.workload, 73);
  });

  it("charges most of a GPU node to the pod that holds its GPU", () => {
    const gpu = { "nvidia.com/gpu": "1" };
    const { split } = ofCluster([
      merged(vm("n", { labels: { [TYPE]: "Standard_NC4as_T4_v3" } }), { status: { allocatable: gpu } }),
      pod("a", { nodeName: "n", containers: [{ name: "a", resources: { limits: gpu } }] }),
    ]).data;
    assert.equal(split.total.workload, 746);
  });

  it("takes a team from another label, or from the stack file", () => {
    const objects = [vm("n"), namespace("shop", { owner: "ops" }), pod("a", { nodeName: "n", cpu: "1" })];
    const stack = stackOf(MINIMAL, { namespaces: { shop: { create: true, team: "web" } } });
    const teams = [{ teamLabel: "owner" }, { stack }, {}].map((more) => ofCluster(objects, more).data.split.teams[0]);
    assert.deepEqual(
      teams.map(({ name }) => name),
      ["ops", "web", "(no team)"],
    );
  });

  it("calls nothing idle when the input has no pods", () => {
    const { data, notChecked } = cost({ snapshot: new Snapshot([vm("n")]) }, prices);
    assert.deepEqual([data.monthly.now, data.split], [146, undefined]);
    assert.match(notChecked.join("\n"), /holds no pods/);
  });

  it("refuses nodes of another region than the stack's", () => {
    const snapshot = new Snapshot([vm("n", { labels: { "topology.kubernetes.io/region": "eastus" } })]);
    assert.equal(regionToPrice({ snapshot }), "eastus");
    assert.throws(() => regionToPrice({ snapshot, stack: stackOf(MINIMAL) }), /eastus, and the stack file says/);
    assert.throws(() => regionToPrice({ snapshot: new Snapshot([vm("n")]) }), /--location/);
  });

  it("adds up to the cent on any cluster, full or overfull", async () => {
    const odd = await pricesFrom(PRICE_CSV.replace("0.2,", "0.271317,"));
    const pods = fc.array(fc.tuple(fc.nat(4), fc.nat(6), fc.nat(3000), fc.nat(9000), fc.boolean()), { maxLength: 30 });
    const nodes = [0, 1, 2, 3, 4].map((at) => vm(`n${at}`, { pool: `p${at % 3}`, cpu: at ? "3860m" : "0" }));
    const podOf = ([at, space, cpu, memory, isDaemon], index) =>
      pod(`p${index}`, {
        nodeName: `n${at}`,
        namespace: `ns${space}`,
        cpu: `${cpu}m`,
        memory: `${memory}Mi`,
        owner: isDaemon ? "DaemonSet" : undefined,
      });
    fc.assert(
      fc.property(pods, (specs) => {
        const snapshot = new Snapshot([...nodes, ...specs.map(podOf), namespace("ns1", { team: "a" })], ["Pod"]);
        assertAddsUp(cost({ snapshot, stack: stackOf(MINIMAL) }, odd).data);
      }),
      { numRuns: 50 },
    );
  });
});

describe("cost, against sums of real prices", () => {
  const files = () => ["vm", "disk"].map((kind) => corpusFile(`prices/azure-${kind}-prices-europe.csv`));
  const rowsOf = (region) => {
    const rows = files().flatMap((file) => readFileSync(file, "utf8").split("\n"));
    return (name) => rows.find((row) => row.startsWith(`${region},${name},`)).split(",");
  };
  const month = (row, count, size, disk, column = 2) =>
    count * (730 * Number(row(size)[column]) + (disk ? Number(row(disk)[3]) : 0));
  const assertNear = (found, wanted) => assert.ok(Math.abs(found - wanted) < 0.03, `${found} is not ${wanted}`);

  corpusIt("equals them for the prod stack, in three regions", async () => {
    const stack = stackOf(shipped("prod"), { cluster: { tier: "Free" } });
    for (const region of ["westeurope", "northeurope", "swedencentral"]) {
      const [row, prices] = [rowsOf(region), await loadPrices(region, { prices: files() })];
      const managed = { ameidesys: "P10", gpu: "P10" };
      const total = (key) =>
        sum(stack.pools.map((p) => month(row, p[key], p.vmSize.name, managed[p.name], p.role === "spot" ? 3 : 2)));
      const { monthly, complete } = cost({ stack }, prices).data;
      assert.ok(complete);
      for (const key of ["min", "max"]) assertNear(monthly[key], total(key));
    }
  });

  corpusIt("equals them for a real cluster", async () => {
    const snapshot = await readSnapshot([corpusFile("dumps/ameide-2026-01-17.json")]);
    const [row, prices] = [rowsOf("westeurope"), await loadPrices("westeurope", { prices: files() })];
    const { data } = cost({ snapshot }, prices);
    const nodes = [
      [2, "Standard_B4ms", "P10"],
      [3, "Standard_D8as_v6", "P15"],
      [3, "Standard_D4as_v6", "P10"],
    ];
    assertNear(data.monthly.now, sum(nodes.map((group) => month(row, ...group))));
    assertAddsUp(data);
  });
});
