import { isRecreated } from "../../model/kubernetes/pods.ts";
import { isTiedToNode } from "../../model/kubernetes/templates.ts";
import type { Change } from "../outcome.ts";
import type { Replica } from "../world.ts";

/** A larger cluster restarts several pods in each step. */
const MOST_STEPS = 40;

export interface Wandering {
  /** The old pod is still there when its replacement is scheduled, as in a rollout. Never so for a StatefulSet. */
  overlaps: boolean;
  isReversed: boolean;
}

/** A pod that finds no other place gets its old one. */
function restartFreely(ids: readonly string[], overlaps: boolean): Change {
  return (before) => {
    const old = ids.flatMap((id) => before.replicas.get(id) ?? []).filter(({ node }) => node);
    const ending = old.filter(({ workload }) => overlaps && workload.kind !== "StatefulSet");
    const held = new Map([...before.held, ...ending.map(({ pod, node = "" }) => [pod, node] as const)]);
    return [
      (world) => ({ world: { ...world, held }, queued: old.map((one) => ({ ...one, pod: { ...one.pod } })) }),
      (world) => {
        const homeless = old.filter(({ id }) => !world.replicas.get(id)?.node);
        return { world: { ...world, held: before.held }, queued: homeless.map((one) => ({ ...one, home: one.node })) };
      },
    ];
  };
}

/** Running pods restart one after another, each to wherever the scheduler likes best. No pool grows for that. */
export function wander(isAmong: (replica: Replica) => boolean, { overlaps, isReversed }: Wandering): Change {
  return ({ replicas, snapshot, pools }) => {
    const mayMove = ({ node, origin, workload }: Replica): boolean =>
      node !== undefined && workload.kind !== "DaemonSet" && isRecreated(origin) && !isTiedToNode(origin, snapshot);
    const ids = [...replicas.values()].filter((one) => mayMove(one) && isAmong(one)).map(({ id }) => id);
    if (isReversed) ids.reverse();
    const steps = Array.from({ length: Math.min(ids.length, MOST_STEPS) }, (_, step) =>
      restartFreely(
        ids.filter((_, index) => index % MOST_STEPS === step),
        overlaps,
      ),
    );
    return [(world) => ({ world: { ...world, pools: [] } }), ...steps, (world) => ({ world: { ...world, pools } })];
  };
}
