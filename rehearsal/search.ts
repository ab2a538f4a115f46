// Questions that take more than one `simulate`.
import { groupBy } from "../model/collections.ts";
import type { Host } from "../model/kubernetes/hosts.ts";
import type { LabelSelector, Pod } from "../model/kubernetes/objects.ts";
import { workloadKey } from "../model/kubernetes/pods.ts";
import { selects } from "../model/kubernetes/selectors.ts";
import { addPods, placePods } from "./changes/add-pods.ts";
import { onlyNodes } from "./changes/set-nodes.ts";
import { type Change, type Failure, type Fate, failuresOf } from "./outcome.ts";
import type { Programs } from "./programs/index.ts";
import { simulate } from "./simulate.ts";
import type { Replica, World } from "./world.ts";

export const keyOf = ({ workload }: Replica): string => workloadKey(workload);
export const keysOf = (failures: readonly Failure[]): Set<string> =>
  new Set(failures.map(({ replica }) => keyOf(replica)));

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

/** The selectors under which another pod's coming can let this one in: its required partners, and its hard spread. */
export const helpersOf = ({ spec: { affinity, topologySpreadConstraints = [] } }: Pod): (LabelSelector | undefined)[] =>
  [
    ...(affinity?.podAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? []),
    ...topologySpreadConstraints.filter(({ whenUnsatisfiable }) => whenUnsatisfiable === "DoNotSchedule"),
  ].map(({ labelSelector }) => labelSelector);

/** The workloads that may have found their place only through another of these. */
export function helpedByOthers(replicas: readonly Replica[]): string[] {
  const oneEach = [...new Map(replicas.map((replica) => [keyOf(replica), replica.pod]))];
  const isHelped = ([key, pod]: [string, Pod]): boolean =>
    helpersOf(pod).some((selector) =>
      oneEach.some(([other, { metadata }]) => other !== key && selects(selector, metadata.labels)),
    );
  return oneEach.filter(isHelped).map(([key]) => key);
}

/** Among equal victims the scheduler picks at random, so a preemption is tried this often. */
const PREEMPTION_TRIES = 12;

/** The ways in which things may go on once these replicas have come. A pod that they preempt must find a node in each. */
type Sequels = (added: readonly Replica[], world: World) => Change[][];

async function lastingAmong(programs: Programs, world: World, ousted: Failure[], ways: Change[][]): Promise<Failure[]> {
  for (const changes of ousted.length > 0 ? ways : []) {
    const { replicas } = (await simulate(programs, world, changes)).world;
    const lasting = ousted.filter(({ replica }) => !replicas.get(replica.id)?.node);
    if (lasting.length > 0) return lasting;
  }
  return [];
}

/** Why one workload's replicas cannot start, and the pods that they preempt for good. */
async function failuresOfOne(
  programs: Programs,
  world: World,
  own: readonly Replica[],
  then: Sequels,
  tries = PREEMPTION_TRIES,
): Promise<Failure[]> {
  const outcome = await simulate(programs, world, [addPods(own)]);
  const ids = new Set(own.map(({ id }) => id));
  const isOwn = ({ replica }: Fate): boolean => ids.has(replica.id);
  // A pod of negative priority is there to make way.
  const counts = (fate: Fate): boolean => !isOwn(fate) && (fate.replica.pod.spec.priority ?? 0) >= 0;
  const [failures, ways] = [failuresOf(outcome), then(own, outcome.world)];
  const lasting = await lastingAmong(programs, outcome.world, failures.filter(counts), ways);
  if (lasting.length === 0 && tries > 1 && [...outcome.fates.values()].some(counts))
    return failuresOfOne(programs, world, own, then, tries - 1);
  const victims = lasting.map((one) => ({ ...one, replica: own[0] as Replica, victim: one.replica }));
  return [...failures.filter(isOwn), ...victims];
}

/** The workloads of which a rehearsal of them all does not show that they fit alone. */
async function doubtfulAmong(programs: Programs, world: World, replicas: readonly Replica[]): Promise<Set<string>> {
  // A pod that preempts may free more than it needs, for one that could not have.
  const ranks = groupBy(replicas, ({ pod: { spec } }) => `${spec.priority ?? 0} ${spec.preemptionPolicy === "Never"}`);
  const inDoubt: string[] = [];
  for (const equals of ranks.values()) {
    const [ids, outcome] = [new Set(equals.map(({ id }) => id)), await simulate(programs, world, [addPods(equals)])];
    const preempts = [...outcome.fates.keys()].some((id) => !ids.has(id)) || outcome.world.held.size < world.held.size;
    const placed = equals.flatMap(({ id }) => outcome.world.replicas.get(id) ?? []);
    inDoubt.push(...(preempts ? equals.map(keyOf) : [...keysOf(failuresOf(outcome)), ...helpedByOthers(placed)]));
  }
  return new Set(inDoubt);
}

/**
 * Adds each workload's replicas with no other workload's beside them. What fits together also fits alone, so one
 * rehearsal will do for many, unless one pod lets another in or preempts.
 */
export async function failuresAlone(
  programs: Programs,
  world: World,
  replicas: readonly Replica[],
  then: Sequels = () => [[]],
): Promise<Failure[]> {
  const byWorkload = groupBy(replicas, keyOf);
  const inDoubt = byWorkload.size > 1 ? await doubtfulAmong(programs, world, replicas) : byWorkload.keys();
  const failures: Failure[] = [];
  for (const key of inDoubt) failures.push(...(await failuresOfOne(programs, world, byWorkload.get(key) ?? [], then)));
  return failures;
}

/** Why none of these nodes would take the pod even when empty. What it asks of other pods is left aside. */
export async function failureOnEmpty(
  programs: Programs,
  world: World,
  hosts: readonly Host[],
  replica: Replica,
): Promise<Failure | undefined> {
  const { spec } = replica.pod;
  const alone = { ...spec, affinity: { nodeAffinity: spec.affinity?.nodeAffinity }, preemptionPolicy: "Never" };
  const changes = [onlyNodes(hosts), placePods([{ ...replica, pod: { ...replica.pod, spec: alone } }])];
  return failuresOf(await simulate(programs, { ...world, replicas: new Map() }, changes))[0];
}
