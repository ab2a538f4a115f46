import { isDeepStrictEqual } from "node:util";
import { isReady } from "../../model/kubernetes/pods.ts";
import { plan } from "../../operations/plan/plan.ts";
import { checkRetirement, poolToRetire } from "../../operations/retire/check.ts";
import { loadStackFile } from "../../operations/stack-file.ts";
import { quietly } from "../support/cli.ts";
import { stackFile } from "../support/stacks.ts";
import { autoscalerOf, deployOver, drainAndDelete, nodesIn } from "./azure.ts";
import { appOf, isDaemon } from "./cluster.ts";
import {
  ableToStart,
  build,
  layoutOf,
  liveSnapshot,
  neverFalselyPasses,
  restartAll,
  shortWorkloads,
} from "./harness.ts";
import { scenarioOf } from "./scenarios.ts";

async function verdictOn(cluster, base, head) {
  const snapshot = await liveSnapshot(cluster);
  return head
    ? plan({ base, head, preview: { changes: [], errors: [] }, snapshot }, quietly)
    : checkRetirement(base.stack, snapshot, poolToRetire(base.stack, "old"), {}, quietly);
}

async function harmOfChange(cluster, base, head) {
  const waitingDaemons = async () => (await cluster.settle()).filter((pod) => isDaemon(pod) && !isReady(pod)).length;
  cluster.autoscale = autoscalerOf(cluster, base.stack);
  const held = head
    ? await deployOver(cluster, base.stack, head.stack)
    : await drainAndDelete(cluster, await nodesIn(cluster, "old"), { together: false });
  if (held.length > 0) return held.map((pod) => `${appOf(pod)} blocks the drain`);
  if ((await waitingDaemons()) > 0) return ["a DaemonSet's pod has no room"];
  return (await shortWorkloads(cluster)).map((name) => `${name} has lost a pod`);
}

async function harmOfRestarts(cluster, couldStart) {
  const short = await restartAll(cluster);
  const canStart = await ableToStart(cluster, ({ metadata }) => couldStart.includes(metadata.name));
  return [
    ...short.map((name) => `${name} is short of a pod`),
    ...couldStart.filter((name) => !canStart.includes(name)).map((name) => `${name} cannot start`),
  ];
}

const [CONTROL_CLUSTERS, CONTROL_ROUNDS] = [6, 4];

/** The part of `harm` that restarts do not bring about on the same cluster with no change. */
async function notDoneAnyway(cluster, scenario, { stack }, harm) {
  let left = harm;
  for (let built = 0; built < CONTROL_CLUSTERS && left.length > 0; built++) {
    await build(cluster, scenario, stack);
    const couldStart = await ableToStart(cluster);
    cluster.autoscale = autoscalerOf(cluster, stack);
    for (let round = 0; round < CONTROL_ROUNDS; round++) {
      const anyway = await harmOfRestarts(cluster, couldStart);
      left = left.filter((one) => !anyway.includes(one));
    }
  }
  return left;
}

neverFalselyPasses("a verdict, against the same change on a live control plane", "1-4", async (cluster, seed) => {
  const scenario = scenarioOf(seed);
  const [base, head] = [scenario.base, scenario.head].map((one) => one && loadStackFile(stackFile(one)));
  await build(cluster, scenario, base.stack);
  const couldStart = await ableToStart(cluster);
  const layout = await layoutOf(cluster);
  const result = await verdictOn(cluster, base, head);
  const atOnce = await harmOfChange(cluster, base, head);
  if (atOnce.length > 0) return { result, layout, harm: atOnce };
  const later = await harmOfRestarts(cluster, couldStart);
  if (result.verdict !== "pass") return { result, layout, harm: later };
  // Some seeds draw edits that alter nothing. Restarts alone can still part a pod from the partner that it needs.
  const harm = isDeepStrictEqual(base.stack, head?.stack) ? [] : await notDoneAnyway(cluster, scenario, base, later);
  if (harm.length < later.length) console.log(`Seed ${seed}: ${later}, without the change too`);
  return { result, layout, harm };
});
