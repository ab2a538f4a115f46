// Which pods of a change that has passed once might fail in another run. A pod that can always return to its node cannot.
import { groupBy } from "../../model/collections.ts";
import { hostName } from "../../model/kubernetes/hosts.ts";
import { dependsOnOtherPods } from "../../model/kubernetes/pods.ts";
import type { Comparison, Move } from "../compare.ts";
import type { Outcome } from "../outcome.ts";
import { asksForNoMore, fitsInAnyOrder } from "../room.ts";
import { helpedByOthers, keyOf } from "../search.ts";
import { type Replica, type World, withHosts, withoutReplicas } from "../world.ts";
import { marginsIn } from "./margin.ts";
import { Surroundings } from "./surroundings.ts";

/** A cluster with the change or without it, once every pod has restarted. */
export interface Side {
  surroundings: Surroundings;
  /** Those that a restart would make again, each with a pod that has a place. */
  running: Replica[];
  /** The next pods of the workloads that run none, as admission makes them. */
  idle: Replica[];
}

export interface Exposed {
  /** The workloads of the displaced pods, if the order in which they come may matter. */
  toOrder: Set<string>;
  /** The workloads whose place may be taken by a pod that restarts. */
  toRestarts: Set<string>;
}

const oneEach = (some: readonly Replica[]): Replica[] => [...new Map(some.map((one) => [keyOf(one), one])).values()];

/** The workloads that may find no place, once others have restarted. */
function withLittleRoom(start: World, { fates }: Outcome, { surroundings, running, idle }: Side): Set<string> {
  const movers = running.filter(
    ({ id, pod }) => fates.has(id) || !asksForNoMore(start.replicas.get(id)?.pod ?? pod, pod),
  );
  const unsettled = movers.filter(({ id, pod }) => fates.get(id)?.when !== "now" || dependsOnOtherPods(pod));
  const isSure = marginsIn(surroundings, movers.length);
  const further = groupBy([...oneEach(unsettled).map((one) => ({ ...one, node: undefined })), ...idle], keyOf);
  return new Set([...helpedByOthers(running), ...[...further].flatMap(([key, own]) => (isSure(own) ? [] : key))]);
}

/** The world less the nodes that the change adds or allows. */
function withoutGrowth(world: World, { hosts, pools }: World): World {
  const names = new Set(hosts.map(hostName));
  return {
    ...withHosts(world, (host) => (names.has(hostName(host)) ? host : undefined)),
    pools: world.pools.flatMap((pool) => {
      const old = pools.find(({ name }) => name === pool.name);
      return !old ? [] : old.max < pool.max ? { ...pool, min: old.min, max: old.max } : pool;
    }),
  };
}

/** Gives the function that says whether the change bears on a workload. Where it does not, only ties would differ. */
function bearingOf(moves: readonly Move[], then: Side, now: Side): (key: string) => boolean {
  const moved = new Set(moves.map(({ replica }) => keyOf(replica)));
  const [old, current] = [then, now].map(({ running, idle }) => groupBy([...running, ...idle], keyOf));
  const ungrown = new Surroundings(withoutGrowth(now.surroundings.world, then.surroundings.world));
  return (key) => {
    const own = current?.get(key) ?? [];
    // More nodes take no room from a pod. They can give it a new zone to spread to, or draw its partner away.
    const isOnlyHelped = moves.length === 0 && !own.some(({ pod }) => dependsOnOtherPods(pod));
    const surroundings = isOnlyHelped ? ungrown : now.surroundings;
    return moved.has(key) || surroundings.textFor(own) !== then.surroundings.textFor(old?.get(key) ?? []);
  };
}

export function exposedIn(start: World, { after, moves }: Comparison, then: Side, now: Side): Exposed {
  const displaced = moves.filter(({ when }) => when === "now").map(({ replica }) => replica);
  const pods = displaced.map(({ pod }) => pod);
  const isSettled = pods.length < 2 || fitsInAnyOrder(withoutReplicas(after.world, displaced), pods);
  return {
    toOrder: new Set(isSettled ? [] : displaced.map(keyOf)),
    toRestarts: new Set([...withLittleRoom(start, after, now)].filter(bearingOf(moves, then, now))),
  };
}
