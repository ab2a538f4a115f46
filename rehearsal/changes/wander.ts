import type { Pod } from "../../model/kubernetes/objects.ts";
import type { Change } from "../outcome.ts";
import { ofRevision, surgeOf } from "../surge.ts";
import { type PodId, placeholderFor, type Replica, type World } from "../world.ts";

/** A larger cluster restarts several pods in each step. */
export const MOST_STEPS = 40;

/**
 * A pod first looks for free room anywhere, and has a pool grow if its rollout may stop no old pod. One that still has
 * no node gets its old place, or preempts, or has a pool grow.
 */
function restartFreely(replacements: ReadonlyMap<PodId, Pod>, overlaps: boolean): Change {
  return (before) => {
    const old = [...replacements.keys()].flatMap((id) => before.replicas.get(id) ?? []).filter(({ node }) => node);
    const renewed = (replica: Replica, more?: Partial<Pod["spec"]>): Replica => {
      const pod = replacements.get(replica.id) ?? replica.pod;
      return { ...replica, pod: { ...pod, spec: { ...pod.spec, ...more } } };
    };
    const held = new Map(before.held);
    const surge = (replica: Replica): ReturnType<typeof surgeOf> => surgeOf(replica, before.snapshot);
    const mayGrow = overlaps && before.pools.some(({ min, max }) => min < max);
    const unplaced = ({ replicas }: World): Replica[] => old.filter(({ id }) => !replicas.get(id)?.node);
    for (const replica of old) {
      const { pod, node = "" } = replica;
      if (overlaps && surge(replica).pods > 0) held.set(ofRevision(pod, "old"), node);
      // Pods of one step stand for restarts in turn, so none may take the place of another.
      else if (old.length > 1) held.set(placeholderFor(pod), node);
    }
    return [
      (world) => ({
        world: { ...world, held, pools: [] },
        queued: old.map((one) => renewed(one, { preemptionPolicy: "Never" })),
      }),
      (world) => ({
        world: { ...world, pools: before.pools },
        queued: unplaced(world)
          .filter((one) => mayGrow && surge(one).isNeeded)
          .map((one) => renewed(one, { preemptionPolicy: "Never" })),
      }),
      (world) => ({
        world: { ...world, held: before.held },
        queued: unplaced(world).map((one) => ({ ...renewed(one), home: one.node })),
      }),
    ];
  };
}

/**
 * Replicas get these pods one after another, in the world's order, each wherever the scheduler likes best.
 * With `overlaps` the old pod is still there meanwhile, if it would be in a rollout.
 */
export function wander(replacements: ReadonlyMap<PodId, Pod>, overlaps: boolean): Change {
  return ({ replicas }) => {
    const rank = new Map([...replicas.keys()].map((id, index) => [id, index]));
    const inTurn = [...replacements].sort(([a], [b]) => (rank.get(a) ?? 0) - (rank.get(b) ?? 0));
    return Array.from({ length: Math.min(inTurn.length, MOST_STEPS) }, (_, step) =>
      restartFreely(new Map(inTurn.filter((_, index) => index % MOST_STEPS === step)), overlaps),
    );
  };
}
