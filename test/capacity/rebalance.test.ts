import assert from "node:assert/strict";
import { readSnapshot } from "../../kube/dump.ts";
import { ClusterView } from "../../operations/cluster-view.ts";
import { checkBalance } from "../../operations/rebalance/check.ts";
import { cli, quietly } from "../support/cli.ts";
import { corpusFile, corpusIt } from "../support/corpus.ts";
import { dumpFile } from "../support/files.ts";
import {
  budget,
  deployment,
  disk,
  is,
  mounting,
  namespace,
  node,
  nodes,
  nodesOf,
  POOL,
  pod,
  replicas,
  ZONE,
} from "../support/objects.ts";
import { MINIMAL, shipped, stackOf } from "../support/stacks.ts";
import { viewOf } from "../support/views.ts";

const check = (objects, options = {}, stack = undefined) => checkBalance(viewOf(objects, stack), options, quietly);
const evicted = ({ data }) => data.evictions.map(({ name }) => name);
const held = ({ findings }) =>
  Object.fromEntries(
    findings.filter((one) => one.workload && one.severity !== "error").map(({ name, rule }) => [name, rule]),
  );

/** The cluster once each evicted pod has been replaced where the plan says. */
function afterwards(objects, { data }) {
  const landings = new Map(data.evictions.map(({ name, to }) => [name, to.node]));
  return objects.flat(3).map((one) => {
    const nodeName = one.kind === "Pod" && landings.get(one.metadata.name);
    return nodeName ? { ...one, spec: { ...one.spec, nodeName } } : one;
  });
}

const spread = (app, whenUnsatisfiable = "ScheduleAnyway", maxSkew = 1) => ({
  topologySpreadConstraints: [
    { topologyKey: ZONE, maxSkew, whenUnsatisfiable, labelSelector: { matchLabels: { app } } },
  ],
});
const APPS = nodes(3, { pool: "apps" });
const [ONE, TWO, THREE] = APPS;
const dealt = (...counts) => counts.flatMap((count, index) => Array(count).fill(APPS[index]));
const filler = (on, cpu, more) => replicas(`filler-${on.metadata.name}`, 1, [on], { cpu, ...more });

describe("rebalance --check", () => {
  describe("does not enter the descheduler's loops", () => {
    const web = (mode) => replicas("web", 15, dealt(7, 5, 3), { cpu: "100m", ...spread("web", mode) });

    it("604: skew 7, 5, 3, where the emptiest zone has no room", async () => {
      const cluster = [APPS, web("ScheduleAnyway"), filler(THREE, "3700m")];
      const first = await check(cluster);
      assert.deepEqual(
        first.data.evictions.map(({ from, to }) => [from.zone, to.zone]),
        [["westeurope-1", "westeurope-2"]],
      );
      const second = await check(afterwards(cluster, first));
      assert.deepEqual([second.verdict, evicted(second), held(second)], ["pass", [], { web: "no-gain" }]);
      assert.match(second.findings[0].message, /pods by zone 6, 6, 3/);

      const strict = await check([APPS, web("DoNotSchedule"), filler(THREE, "3700m")]);
      assert.deepEqual([evicted(strict), held(strict)], [[], { web: "no-place" }]);
      assert.equal(evicted(await check([APPS, web("DoNotSchedule")])).length, 2);
    });

    it("1707: a preferred pool with no free node", async () => {
      const spot = node("spot", { pool: "spot" });
      const preference = { matchExpressions: [is(POOL, "In", "spot")] };
      const affinity = {
        nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference }] },
      };
      const cluster = [APPS, spot, replicas("batch", 1, APPS, { cpu: "1", affinity })];
      const full = await check([cluster, filler(spot, "3500m")]);
      assert.deepEqual([full.verdict, evicted(full), held(full)], ["pass", [], { batch: "no-gain" }]);
      const free = await check(cluster);
      assert.deepEqual([evicted(free), free.data.evictions[0].to.pool], [["batch-abc-0"], "spot"]);
      assert.deepEqual(evicted(await check(afterwards(cluster, free))), []);
    });

    it("1695: one large pod that overloads any node", async () => {
      const large = { cpu: "3800m", nodeSelector: { [POOL]: "apps" } };
      const settled = await check([APPS, replicas("large", 1, APPS, large)]);
      assert.deepEqual([settled.verdict, evicted(settled), settled.findings], ["pass", [], []]);
      const elsewhere = node("platform");
      const stuck = await check([
        APPS,
        elsewhere,
        replicas("large", 1, [elsewhere], large),
        replicas("web", 3, APPS, { cpu: "1" }),
      ]);
      assert.deepEqual([evicted(stuck), stuck.findings[0].reason.kind], [[], "cpu"]);
    });
  });

  it("plans the fewest evictions, and a second run proposes nothing", async () => {
    const cluster = [
      APPS,
      replicas("six", 6, [ONE], spread("six")),
      replicas("four", 4, dealt(3, 1), spread("four")),
      replicas("even", 4, APPS),
      replicas("no-rule", 3, [TWO]),
      replicas("loose", 2, [ONE], spread("loose", "ScheduleAnyway", 2)),
      replicas("excused", 3, [ONE], { labels: { app: "excused", "exclude-policy": "true" } }),
      replicas("zonal", 3, [ONE], { nodeSelector: { [ZONE]: "westeurope-1" } }),
    ];
    const first = await check(cluster);
    assert.deepEqual(
      [first.verdict, first.findings.map(({ name, message }) => `${name} ${message.split(": ")[1]}`)],
      [
        "fail",
        [
          "four pods by zone from 3, 1, 0 to 2, 1, 1.",
          "no-rule pods by zone from 0, 3, 0 to 1, 1, 1.",
          "six pods by zone from 6, 0, 0 to 2, 2, 2.",
        ],
      ],
    );
    assert.equal(evicted(first).length, 1 + 2 + 4);
    const second = await check(afterwards(cluster, first));
    assert.deepEqual([second.verdict, second.findings], ["pass", []]);
  });

  it("says why each pod that it will not evict stays", async () => {
    const skewed = (name, options) => replicas(name, 3, [ONE], { ...spread(name), ...options });
    const unready = (pods) =>
      pods.with(2, { ...pods[2], status: { conditions: [{ type: "Ready", status: "False" }] } });
    const revised = replicas("rolling", 1, [ONE], {
      labels: { app: "rolling", "pod-template-hash": "new" },
      owner: ["ReplicaSet", "rolling-new"],
    }).map((one) => ({ ...one, metadata: { ...one.metadata, name: "rolling-new-0" } }));
    const astray = { nodeName: ONE.metadata.name, nodeSelector: { [POOL]: "platform" } };
    const cluster = [
      [APPS, node("platform", { cpu: "1" }), disk("data", "westeurope-1")],
      [skewed("guarded"), budget("guarded", { minAvailable: 3 })],
      skewed("cache", { volumes: [{ name: "scratch", emptyDir: {} }] }),
      skewed("disk", mounting("data")),
      skewed("pinned", { annotations: { "cluster-autoscaler.kubernetes.io/safe-to-evict": "false" } }),
      skewed("gang", { schedulerName: "volcano" }),
      unready(skewed("sick")),
      [unready(skewed("spare")), budget("spare", { minAvailable: 1 })],
      [skewed("short"), deployment("short", { replicas: 4 })],
      [skewed("rolling"), revised],
      [pod("bare", astray), pod("run", { ...astray, owner: ["Job", "nightly"] })],
      [replicas("bully", 1, [ONE], { ...astray, cpu: "1", priority: 10 }), filler(node("platform"), "1")],
      skewed("dns", { namespace: "kube-system" }),
    ];
    const result = await check(cluster);
    assert.deepEqual(evicted(result), ["spare-abc-0", "spare-abc-1"]);
    assert.deepEqual(held(result), {
      bare: "no-place",
      bully: "preempts",
      cache: "local-data",
      disk: "no-gain",
      gang: "not-rehearsed",
      guarded: "budget",
      nightly: "job",
      pinned: "opted-out",
      rolling: "rollout",
      short: "unsettled",
      sick: "unsettled",
    });
    assert.match(result.notChecked.join(), /Exempt namespaces.*kube-system/);
    assert.ok(evicted(await check(cluster, { deleteLocalData: true })).includes("cache-abc-0"));
    assert.deepEqual(evicted(await check(cluster, { namespace: ["kube-system"] })), ["dns-abc-0", "dns-abc-1"]);
  });

  it("uses the room that a later eviction leaves", async () => {
    const [a, b, c] = ["a", "b", "c"].map((pool) => node(pool, { pool }));
    const asking = (pool) => ({ cpu: "3", nodeSelector: { [POOL]: pool } });
    const result = await check([
      a,
      b,
      c,
      replicas("first", 1, [a], asking("b")),
      replicas("second", 1, [b], asking("c")),
    ]);
    assert.deepEqual([evicted(result), held(result)], [["second-abc-0", "first-abc-0"], {}]);
  });

  it("sends replacements through the stack's policies, and counts on the autoscaler only with --grow", async () => {
    const stack = stackOf(MINIMAL, { namespaces: { argocd: { pool: "platform" }, trial: { mode: "audit" } } });
    const [system, platform, apps] = ["system", "platform", "apps"].map((name) => nodesOf(stack, name));
    const cluster = [
      [system, platform, apps, ["shop", "argocd", "trial"].map((name) => namespace(name))],
      replicas("server", 3, [apps[0]], { namespace: "argocd", cpu: "100m" }),
      replicas("resident", 3, apps, { cpu: "2" }),
      replicas("large", 1, platform, { cpu: "3" }),
      replicas("insists", 1, platform, { nodeSelector: { [POOL]: "platform" } }),
      replicas("audited", 1, [platform[1]], { namespace: "trial", cpu: "100m" }),
    ];
    const result = await check(cluster, {}, stack);
    assert.deepEqual(
      result.data.evictions.map(({ workload, goal, to }) => `${workload} ${goal} ${to.pool} ${to.zone}`).sort(),
      [1, 2, 3].map((zone) => `Deployment/server misplaced platform westeurope-${zone}`),
    );
    assert.deepEqual(held(result), { audited: "no-gain", insists: "no-place", large: "needs-node" });
    const grown = await check(cluster, { grow: true, namespace: ["shop"] }, stack);
    assert.deepEqual(evicted(grown), ["large-abc-0"]);
    assert.deepEqual(
      grown.findings.filter(({ workload }) => !workload).map(({ rule, name }) => `${rule} ${name}`),
      ["single-replica large", "pool-grows apps"],
    );
  });

  corpusIt("evicts only pods that run, each once, on a real cluster's dump", async () => {
    const snapshot = await readSnapshot([corpusFile("dumps/ameide-2026-01-18.json")]);
    const { data, findings } = await checkBalance(new ClusterView(snapshot, stackOf(shipped("prod"))), {}, quietly);
    const pods = data.evictions.map(({ namespace, name }) => snapshot.find("Pod", name, namespace));
    assert.ok(findings.length > 0);
    assert.equal(new Set(pods).size, pods.length);
    assert.ok(pods.every(({ status, metadata }) => status.phase === "Running" && metadata.namespace !== "kube-system"));
  });

  it("exits 2 on bad input, with the cause", async () => {
    const cluster = [APPS, replicas("web", 3, APPS)];
    await assert.rejects(check(cluster, { namespace: ["shpo"] }), /no namespace "shpo". Did you mean shop\?/);
    await assert.rejects(check([APPS]), /holds no pods/);
    await assert.rejects(check([nodes(3, { pool: "other" }), pod("one")], {}, stackOf(MINIMAL)), /belong together/);
    const { exitCode, stderr } = await cli("rebalance", "--apply", "--from", dumpFile(cluster));
    assert.deepEqual([exitCode, /'--apply' cannot be used with option '--from/.test(stderr)], [2, true]);
  });
});
