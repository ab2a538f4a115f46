// The extra pods with which a running Deployment's next rollout starts.
import type { Pod } from "../model/kubernetes/objects.ts";
import { controllerOf, mayPreempt } from "../model/kubernetes/pods.ts";
import type { Snapshot } from "../model/kubernetes/snapshot.ts";
import { retryWaiting } from "./changes/drain.ts";
import { another, byWorkload, upTo } from "./future-pods.ts";
import type { Change, Failure } from "./outcome.ts";
import type { Programs } from "./programs/index.ts";
import { limitsOf } from "./release.ts";
import { failuresAlone, keyOf } from "./search.ts";
import { everyPodIn, type Replica, type World, withoutReplicas } from "./world.ts";

const HASH = "pod-template-hash";

/** How many pods a rollout starts while the old ones run. With `isNeeded`, it may stop no old pod first. */
export function surgeOf({ workload, pod }: Replica, snapshot: Snapshot): { pods: number; isNeeded: boolean } {
  const { kind, name, namespace } = workload;
  const deployment = kind === "Deployment" ? snapshot.find(kind, name, namespace) : undefined;
  if (!deployment) return { pods: controllerOf(pod)?.kind === "ReplicaSet" ? 1 : 0, isNeeded: false };
  const wanted = deployment.spec?.replicas ?? 1;
  const { surge, unavailable } = limitsOf(deployment, wanted);
  return { pods: Math.min(surge, wanted), isNeeded: unavailable === 0 };
}

/** The API server writes a pod's own hash into each rule that has it in `matchLabelKeys`. */
export function ofRevision(pod: Pod, hash: string): Pod {
  const rewritten = (_: string, value: { key?: unknown } | null): unknown =>
    value?.key === HASH && "values" in value ? { ...value, values: [hash] } : value;
  const { affinity, topologySpreadConstraints } = pod.spec;
  return {
    ...pod,
    metadata: { ...pod.metadata, labels: { ...pod.metadata.labels, [HASH]: hash } },
    spec: { ...pod.spec, ...JSON.parse(JSON.stringify({ affinity, topologySpreadConstraints }, rewritten)) },
  };
}

/** A rollout ends with the room of as many old pods free as it had extra ones, and those may be on any node. */
function endsOf(extra: readonly Replica[], { replicas }: World): Change[][] {
  const [ids, keys] = [new Set(extra.map(({ id }) => id)), new Set(extra.map(keyOf))];
  const old = [...replicas.values()].filter((one) => one.node && !ids.has(one.id) && keys.has(keyOf(one)));
  return [...new Set(old.map(({ node }) => node))].map((first) => {
    const last = old.toSorted((a, b) => Number(b.node === first) - Number(a.node === first)).slice(0, extra.length);
    return [(world) => ({ world: withoutReplicas(world, last) }), retryWaiting];
  });
}

/** The rollouts of `start` that would stall at their first pod in `world`, or preempt a pod for good. */
export async function rolloutFailures(programs: Programs, start: World, world: World): Promise<Failure[]> {
  const others = everyPodIn(start).filter(({ spec }) => (spec.priority ?? 0) >= 0);
  const [preempts, needed] = [mayPreempt(others), new Set<string>()];
  const extra = [...byWorkload(start).values()].flatMap((own) => {
    const model = own.find(({ node }) => node);
    if (!model) return [];
    const { pods, isNeeded } = surgeOf(model, start.snapshot);
    const count = preempts(model.pod) ? pods : Number(isNeeded);
    const made = upTo(count).map((index) =>
      another({ ...model, origin: ofRevision(model.origin, "next") }, `surge-${index}`),
    );
    if (isNeeded && made[0]) needed.add(made[0].id);
    return made;
  });
  const failures = await failuresAlone(programs, world, extra, endsOf);
  return failures.filter(({ replica, victim }) => victim || needed.has(replica.id));
}
