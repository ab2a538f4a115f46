// Which pods of a change that has passed once might fail in another run. A pod that can always return to its node cannot.
import { groupBy } from "../../model/collections.ts";
import { dependsOnOtherPods } from "../../model/kubernetes/pods.ts";
import type { Comparison } from "../compare.ts";
import { asksForNoMore } from "../room.ts";
import { helpedByOthers, keyOf } from "../search.ts";
import type { Replica, World } from "../world.ts";
import { marginsIn } from "./margin.ts";
import type { Surroundings } from "./surroundings.ts";

/** A cluster with the change or without it, once every pod has restarted. */
export interface Side {
  surroundings: Surroundings;
  /** Those that a restart would make again, each with a pod that has a place. */
  running: Replica[];
  /** The next pods of the workloads that run none, as admission makes them. */
  idle: Replica[];
}

export interface Exposed {
  /** Whether the order in which displaced pods come may matter. */
  toOrder: boolean;
  /** The workloads whose place may be taken by a pod that restarts. */
  toRestarts: Set<string>;
}

export function exposedIn(start: World, { after, moves }: Comparison, then: Side, now: Side): Exposed {
  const hasAmpleRoom = marginsIn(now.surroundings);
  const displaced = moves.filter(({ when }) => when === "now").map(({ replica }) => replica);
  const mayLoseItsPlace = ({ id, pod }: Replica): boolean => {
    const fate = after.fates.get(id);
    const isSettled = fate?.when === "now" && !dependsOnOtherPods(pod);
    return fate ? !isSettled : !asksForNoMore(start.replicas.get(id)?.pod ?? pod, pod);
  };
  const isTight = (own: readonly Replica[]): boolean =>
    !own.every((one) => hasAmpleRoom([{ ...one, node: undefined }]));
  const oneEach = (some: readonly Replica[]): Replica[] => [...new Map(some.map((one) => [keyOf(one), one])).values()];
  const tight = new Set([
    ...helpedByOthers(now.running),
    ...oneEach(now.running.filter(mayLoseItsPlace)).flatMap((one) => (isTight([one]) ? keyOf(one) : [])),
    ...[...groupBy(now.idle, keyOf)].flatMap(([key, own]) => (hasAmpleRoom(own) ? [] : key)),
  ]);
  const moved = new Set(moves.map(({ replica }) => keyOf(replica)));
  const [textThen, textNow] = [then, now].map(({ surroundings, running, idle }) => {
    const byWorkload = groupBy([...running, ...idle], keyOf);
    return (key: string): string => surroundings.textFor(byWorkload.get(key) ?? []);
  });
  return {
    toOrder: displaced.length > 1 && isTight(oneEach(displaced)),
    // Where the change makes no difference, only the scheduler's ties would.
    toRestarts: new Set([...tight].filter((key) => moved.has(key) || textThen?.(key) !== textNow?.(key))),
  };
}
