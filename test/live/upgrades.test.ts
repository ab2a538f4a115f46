import fc from "fast-check";
import { dryRun } from "../../kube/dry-run.ts";
import { KIND } from "../../kube/paths.ts";
import { aksNode } from "../../model/azure/aks-node.ts";
import { rehearseUpgrade } from "../../operations/upgrade/upgrade.ts";
import { quietly } from "../support/cli.ts";
import { merged, stackOf } from "../support/stacks.ts";
import { addNodes, autoscalerOf, drain, drainAndDelete, nodesIn } from "./azure.ts";
import { appOf } from "./cluster.ts";
import { layoutOf, liveSnapshot, neverFalselyPasses, readyIn, shortWorkloads } from "./harness.ts";
import { scenarioOf } from "./scenarios.ts";

const choices = fc.record({
  pace: fc.constantFrom(
    {},
    { maxSurge: "1" },
    { maxSurge: "2" },
    { maxSurge: "100%" },
    { maxSurge: "0", maxUnavailable: "1" },
    { maxSurge: "0", maxUnavailable: "50%" },
  ),
  order: fc.shuffledSubarray([0, 1, 2, 3, 4], { minLength: 5 }),
  firstZone: fc.nat(2),
  // A budget that allows nothing ends an upgrade before it starts, so most seeds go without.
  keepsBudgets: fc.constantFrom(false, false, false, true),
});

const loosened = (object) =>
  object.kind === "PodDisruptionBudget"
    ? merged(object, { spec: { minAvailable: undefined, maxUnavailable: 1 } })
    : object;

/** An upgrade restarts every pod itself, so none is tried beforehand. */
async function deploy(cluster, stack, daemonSets, objects, limits) {
  await cluster.clear();
  await cluster.enforce(stack);
  for (const pool of stack.pools) await addNodes(cluster, stack, pool, pool.min);
  for (const some of [daemonSets, objects, limits]) {
    for (const object of some) if ((await dryRun(cluster.client, object)).admitted) await cluster.client.create(object);
    await shortWorkloads(cluster);
  }
}

async function busiestPool(cluster, stack) {
  const pods = await cluster.pods();
  const load = ({ name }) => pods.filter(({ spec }) => spec.nodeName?.startsWith(`aks-${name}-`)).length;
  return stack.pools.filter(({ mode }) => mode === "User").sort((a, b) => load(b) - load(a))[0];
}

async function shortOfPods(cluster) {
  const pods = await cluster.settle();
  const short = (await cluster.workloads()).filter((one) => readyIn(pods, one) < one.spec.replicas);
  return short.map(({ metadata }) => `${metadata.name} is short of a pod`);
}

/** Plays AKS, with the order of nodes and the zones of the surge drawn by lot. Gives the first harm. */
async function upgrade(cluster, stack, pool, { pace: { maxSurge = "33%", maxUnavailable }, order, firstZone }) {
  const unsatisfiable = (await cluster.client.list(KIND.pdb)).filter(
    ({ spec, status }) => spec.minAvailable === status.expectedPods,
  );
  if (unsatisfiable.length > 0) return unsatisfiable.map(({ metadata }) => `${metadata.name} is unsatisfiable`);
  const all = await nodesIn(cluster, pool.name);
  const nodes = order.flatMap((index) => all[index] ?? []);
  const amountOf = (text) =>
    Math.min(all.length, Math.ceil(Number.parseInt(text, 10) * (text.endsWith("%") ? all.length / 100 : 1)));
  const surge = Array.from({ length: amountOf(maxSurge) }, (_, index) =>
    aksNode(pool, 36 + firstZone + index, stack.location),
  );
  const harmAfter = async (held) =>
    held.length > 0 ? held.map((pod) => `${appOf(pod)} blocks the drain`) : shortOfPods(cluster);
  cluster.autoscale = autoscalerOf(cluster, { ...stack, pools: stack.pools.filter((other) => other !== pool) });
  for (const node of surge) await cluster.client.create(node);
  await cluster.settle();
  while (nodes.length > 0) {
    const wave = nodes.splice(0, surge.length || amountOf(maxUnavailable));
    const harm = await harmAfter(await drain(cluster, wave, { together: true }));
    if (harm.length > 0) return harm;
    for (const node of wave) await cluster.client.patch(node, { spec: { unschedulable: false, taints: pool.taints } });
  }
  return harmAfter(await drainAndDelete(cluster, surge, { together: true }));
}

neverFalselyPasses("an upgrade's verdict, against its waves on a live control plane", "2,12", async (cluster, seed) => {
  const [{ base, daemonSets, objects, limits }, [drawn]] = [
    scenarioOf(seed),
    fc.sample(choices, { seed, numRuns: 1, unbiased: true }),
  ];
  const stack = stackOf(base, { pools: { old: undefined, platform: drawn.pace, apps: drawn.pace } });
  await deploy(cluster, stack, daemonSets, drawn.keepsBudgets ? objects : objects.map(loosened), limits);
  const [pool, layout] = [await busiestPool(cluster, stack), await layoutOf(cluster)];
  const result = await rehearseUpgrade(stack, await liveSnapshot(cluster), { pools: [pool.name] }, quietly);
  return { result, harm: await upgrade(cluster, stack, pool, drawn), pool: pool.name, drawn, layout };
});
