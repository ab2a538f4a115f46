import { isDeepStrictEqual } from "node:util";
import { isReady } from "../../model/kubernetes/pods.ts";
import { plan } from "../../operations/plan/plan.ts";
import { checkRetirement, poolToRetire } from "../../operations/retire/check.ts";
import { loadStackFile } from "../../operations/stack-file.ts";
import { quietly } from "../support/cli.ts";
import { stackFile } from "../support/stacks.ts";
import { autoscalerOf, deployOver, drainAndDelete, nodesIn } from "./azure.ts";
import { appOf, isDaemon } from "./cluster.ts";
import { ableToStart, build, layoutOf, liveSnapshot, neverFalselyPasses, restartAll } from "./harness.ts";
import { scenarioOf } from "./scenarios.ts";

async function verdictOn(cluster, base, head) {
  const snapshot = await liveSnapshot(cluster);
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

const CONTROL_ROUNDS = 8;

/** The idle workloads that restarts alone leave without room, on the same cluster with no change. */
async function lostAnyway(cluster, scenario, { stack }) {
  await build(cluster, scenario, stack);
  cluster.autoscale = autoscalerOf(cluster, stack);
  const lost = new Set();
  for (let round = 0; round < CONTROL_ROUNDS; round++) {
    const able = await ableToStart(cluster);
    for (const { metadata, spec } of await cluster.workloads())
      if (spec.replicas === 0 && !able.includes(metadata.name)) lost.add(`${metadata.name} cannot start`);
    await restartAll(cluster);
  }
  return lost;
}

neverFalselyPasses("a verdict, against the same change on a live control plane", "1-4", async (cluster, seed) => {
  const scenario = scenarioOf(seed);
  const [base, head] = [scenario.base, scenario.head].map((one) => one && loadStackFile(stackFile(one)));
  await build(cluster, scenario, base.stack);
  const couldStart = await ableToStart(cluster);
  const layout = await layoutOf(cluster);
  const result = await verdictOn(cluster, base, head);
  const harm = await harmOf(cluster, base, head, couldStart);
  const mayBeChance = result.verdict === "pass" && harm.some((one) => one.endsWith("cannot start"));
  // Some seeds draw edits that alter nothing. Restarts alone can still part a pod from the partner that it needs.
  const isNoChange = isDeepStrictEqual(base.stack, head?.stack);
  const anyway = new Set(isNoChange ? harm : mayBeChance ? await lostAnyway(cluster, scenario, base) : []);
  if (harm.some((one) => anyway.has(one))) console.log(`Seed ${seed}: ${harm}, without the change too`);
  return { result, layout, harm: harm.filter((one) => !anyway.has(one)) };
});
