// Questions that take more than one `simulate`.
import { groupBy } from "../model/collections.ts";
import type { Host } from "../model/kubernetes/hosts.ts";
import { workloadKey } from "../model/kubernetes/pods.ts";
import { addPods, placePods } from "./changes/add-pods.ts";
import { onlyNodes } from "./changes/set-nodes.ts";
import { type Failure, failuresOf } from "./outcome.ts";
import type { Programs } from "./programs/index.ts";
import { simulate } from "./simulate.ts";
import type { Replica, World } from "./world.ts";

/** The first number from `low` for which `holds` is true, taking it to be true at `high`. */
export async function firstThat(
  low: number,
  high: number,
  holds: (value: number) => Promise<boolean> | boolean,
): Promise<number> {
  if (low >= high) return high;
  const middle = Math.floor((low + high) / 2);
  return (await holds(middle)) ? firstThat(low, middle, holds) : firstThat(middle + 1, high, holds);
}

/** The same, where the answer is most likely close to `low`, and may not exist. */
export async function nearestThat(
  low: number,
  most: number,
  holds: (value: number) => Promise<boolean>,
): Promise<number | undefined> {
  for (let from = low; from <= most; ) {
    // Each try is a whole rehearsal, so `low` and the next number come first, and then ever wider steps.
    const high = Math.min(from + 2 * Math.max(0, from - low - 1), most);
    if (await holds(high)) return firstThat(from, high, holds);
    from = high + 1;
  }
  return undefined;
}

/** Adds each workload's replicas with no other workload's beside them. If all fit together, one rehearsal is enough. */
export async function failuresAlone(
  programs: Programs,
  world: World,
  replicas: readonly Replica[],
): Promise<Failure[]> {
  const failures = async (some: readonly Replica[]): Promise<Failure[]> => {
    const ids = new Set(some.map(({ id }) => id));
    return failuresOf(await simulate(programs, world, [addPods(some)])).filter(({ replica }) => ids.has(replica.id));
  };
  const byWorkload = groupBy(replicas, ({ workload }) => workloadKey(workload));
  const [together, alone] = [await failures(replicas), [] as Failure[]];
  if (byWorkload.size === 1) return together;
  for (const key of new Set(together.map(({ replica }) => workloadKey(replica.workload))))
    alone.push(...(await failures(byWorkload.get(key) ?? [])));
  return alone;
}

/** Why none of these nodes would take the pod even when empty. What it asks of other pods is left aside. */
export async function failureOnEmpty(
  programs: Programs,
  world: World,
  hosts: readonly Host[],
  replica: Replica,
): Promise<Failure | undefined> {
  const { spec } = replica.pod;
  const alone = { ...spec, affinity: { nodeAffinity: spec.affinity?.nodeAffinity } };
  const changes = [onlyNodes(hosts), placePods([{ ...replica, pod: { ...replica.pod, spec: alone } }])];
  return failuresOf(await simulate(programs, { ...world, replicas: new Map() }, changes))[0];
}
