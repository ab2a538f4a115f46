import { dryRun } from "../../kube/dry-run.ts";
import { addNodes } from "./azure.ts";
import { shortWorkloads } from "./harness.ts";

/** Ends with a cluster in which every pod runs. Unlike `build`, it tries no restart, and has no budgets. */
export async function populate(cluster, { daemonSets, objects, limits }, stack) {
  await Promise.all([cluster.clear(), cluster.enforce(stack)]);
  await Promise.all(stack.pools.map((pool) => addNodes(cluster, stack, pool, pool.min)));
  for (const some of [daemonSets, objects.filter(({ kind }) => kind !== "PodDisruptionBudget")]) {
    for (const object of some) if ((await dryRun(cluster.client, object)).admitted) await cluster.client.create(object);
    await shortWorkloads(cluster);
  }
  for (const object of limits) await cluster.client.create(object);
  return cluster.settle();
}
