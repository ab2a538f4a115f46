// LIVE_SEEDS=1-300 runs other seeds than these few.
import assert from "node:assert/strict";
import { dryRun } from "../../kube/dry-run.ts";
import { takeSnapshot } from "../../kube/dump.ts";
import { isReady } from "../../model/kubernetes/pods.ts";
import { strippedItems } from "../../model/kubernetes/strip.ts";
import { plan } from "../../operations/plan/plan.ts";
import { checkRetirement, poolToRetire } from "../../operations/retire/check.ts";
import { loadStackFile } from "../../operations/stack-file.ts";
import { errorRules, quietly } from "../support/cli.ts";
import { stackFile } from "../support/stacks.ts";
import { snapshotOf } from "../support/views.ts";
import { addNodes, autoscalerOf, deployOver, drainAndDelete, nodesIn } from "./azure.ts";
import { appOf, isDaemon, LiveCluster } from "./cluster.ts";
import { scenarioOf } from "./scenarios.ts";

const SEEDS = (process.env.LIVE_SEEDS ?? "1-4").split(",").flatMap((range) => {
  const [first, last = first] = range.split("-").map(Number);
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
});

const readyIn = (pods, { metadata }) => pods.filter((pod) => appOf(pod) === metadata.name && isReady(pod)).length;

/** Scales each workload down to the pods that run, and gives those that it had to. */
async function shortWorkloads(cluster) {
  const pods = await cluster.settle();
  const short = (await cluster.workloads()).filter((one) => readyIn(pods, one) < one.spec.replicas);
  for (const one of short) await cluster.scale(one, readyIn(pods, one));
  // A StatefulSet gives up its last pods, which need not be the ones that wait.
  return short.length > 0 ? [...short.map(({ metadata }) => metadata.name), ...(await shortWorkloads(cluster))] : [];
}

/** Deletes each pod in turn, and names the workloads that are short of one afterwards. */
async function restartAll(cluster) {
  const short = await shortWorkloads(cluster);
  for (const pod of (await cluster.pods()).filter((one) => !isDaemon(one))) {
    await cluster.client.delete(pod);
    short.push(...(await shortWorkloads(cluster)));
  }
  return short;
}

/** The workloads at zero that can start a pod. */
async function ableToStart(cluster, among = () => true) {
  const able = [];
  for (const idle of (await cluster.workloads()).filter((one) => one.spec.replicas === 0 && among(one))) {
    await cluster.scale(idle, 1);
    if (readyIn(await cluster.settle(), idle) === 1) able.push(idle.metadata.name);
    await cluster.scale(idle, 0);
    await cluster.settle();
  }
  return able;
}

/** Ends with a cluster in which every pod runs and has come back from a restart. */
async function build(cluster, { daemonSets, objects, limits }, stack) {
  await cluster.clear();
  await cluster.enforce(stack);
  for (const pool of stack.pools) await addNodes(cluster, stack, pool, pool.min);
  for (const object of [...daemonSets, ...objects]) {
    // Some are drawn with a pool that their namespace may not use.
    if ((await dryRun(cluster.client, object)).admitted) await cluster.client.create(object);
    await shortWorkloads(cluster);
  }
  for (const object of limits) await cluster.client.create(object);
  const mayNotReturn = limits.length > 0 || /requiredDuring|DoNotSchedule/.test(JSON.stringify(await cluster.pods()));
  while (mayNotReturn && (await restartAll(cluster)).length > 0);
}

async function verdictOn(cluster, base, head) {
  const snapshot = snapshotOf(strippedItems(await takeSnapshot(cluster.client)));
  return head
    ? plan({ base, head, preview: { changes: [], errors: [] }, snapshot }, quietly)
    : checkRetirement(base.stack, snapshot, poolToRetire(base.stack, "old"), {}, quietly);
}

async function harmOf(cluster, base, head, couldStart) {
  const waitingDaemons = async () => (await cluster.settle()).filter((pod) => isDaemon(pod) && !isReady(pod)).length;
  cluster.autoscale = autoscalerOf(cluster, base.stack);
  const held = head
    ? await deployOver(cluster, base.stack, head.stack)
    : await drainAndDelete(cluster, await nodesIn(cluster, "old"), { together: false });
  if (held.length > 0) return held.map((pod) => `${appOf(pod)} blocks the drain`);
  if ((await waitingDaemons()) > 0) return ["a DaemonSet's pod has no room"];
  const short = await restartAll(cluster);
  if (short.length > 0) return short.map((name) => `${name} is short of a pod`);
  const canStart = await ableToStart(cluster, ({ metadata }) => couldStart.includes(metadata.name));
  return couldStart.filter((name) => !canStart.includes(name)).map((name) => `${name} cannot start`);
}

describe("a verdict, against the same change on a live control plane", () => {
  const tally = { "right PASS": [], "right FAIL": [], "false FAIL": [], "false PASS": [] };
  let cluster;

  before(async () => {
    cluster = await LiveCluster.start();
  });
  after(() => {
    const counts = Object.entries(tally).map(([name, seeds]) => `${name}: ${seeds.length}`);
    console.log(`    ${counts.join(", ")}`);
    if (process.env.LIVE_SEEDS) console.log(`    Seeds: ${JSON.stringify(tally)}`);
    return cluster?.stop();
  });

  for (const seed of SEEDS) {
    it(`is no false PASS for seed ${seed}`, async () => {
      const scenario = scenarioOf(seed);
      const [base, head] = [scenario.base, scenario.head].map((one) => one && loadStackFile(stackFile(one)));
      await build(cluster, scenario, base.stack);
      const couldStart = await ableToStart(cluster);
      const layout = (await cluster.pods()).map((pod) => `${appOf(pod)}@${pod.spec.nodeName}`);
      const result = await verdictOn(cluster, base, head);
      const harm = await harmOf(cluster, base, head, couldStart);
      const isRight = (result.verdict === "pass") === (harm.length === 0);
      tally[`${isRight ? "right" : "false"} ${result.verdict.toUpperCase()}`].push(seed);
      const story = JSON.stringify({
        seed,
        harm,
        errors: errorRules(result),
        findings: result.findings,
        layout,
        last: cluster.lastWait,
      });
      if (!isRight && process.env.LIVE_SEEDS) console.log(story);
      assert.ok(result.verdict !== "pass" || harm.length === 0, story);
    });
  }
});
