import type { Pod } from "../../model/kubernetes/objects.ts";
import { controllerOf } from "../../model/kubernetes/pods.ts";
import type { Change } from "../outcome.ts";
import { type PodId, placeholderFor, type Replica } from "../world.ts";

/** A larger cluster restarts several pods in each step. */
export const MOST_STEPS = 40;

/** A rule with `matchLabelKeys` does not count it, and any other does. */
const ofOldRevision = ({ metadata, ...pod }: Pod): Pod => ({
  ...pod,
  metadata: { ...metadata, labels: { ...metadata.labels, "pod-template-hash": "old" } },
});

/** A pod first looks for free room anywhere. One that finds none gets its old place, or preempts, or has a pool grow. */
function restartFreely(replacements: ReadonlyMap<PodId, Pod>, overlaps: boolean): Change {
  return (before) => {
    const old = [...replacements.keys()].flatMap((id) => before.replicas.get(id) ?? []).filter(({ node }) => node);
    const renewed = (replica: Replica, more?: Partial<Pod["spec"]>): Replica => {
      const pod = replacements.get(replica.id) ?? replica.pod;
      return { ...replica, pod: { ...pod, spec: { ...pod.spec, ...more } } };
    };
    const held = new Map(before.held);
    for (const { pod, node = "" } of old) {
      if (overlaps && controllerOf(pod)?.kind === "ReplicaSet") held.set(ofOldRevision(pod), node);
      // Pods of one step stand for restarts in turn, so none may take the place of another.
      else if (old.length > 1) held.set(placeholderFor(pod), node);
    }
    return [
      (world) => ({
        world: { ...world, held, pools: [] },
        queued: old.map((one) => renewed(one, { preemptionPolicy: "Never" })),
      }),
      (world) => ({
        world: { ...world, held: before.held, pools: before.pools },
        queued: old
          .filter(({ id }) => !world.replicas.get(id)?.node)
          .map((one) => ({ ...renewed(one), home: one.node })),
      }),
    ];
  };
}

/**
 * Replicas get these pods one after another, in the world's order, each wherever the scheduler likes best.
 * With `overlaps` a ReplicaSet's old pod is still there meanwhile, as in a rollout.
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
