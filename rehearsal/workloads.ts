// The workloads of a snapshot, as templates with the pods that they may yet ask for.
import { groupBy } from "../model/collections.ts";
import type { KubeObject, Pod } from "../model/kubernetes/objects.ts";
import { templateOf } from "../model/kubernetes/pod-template.ts";
import {
  controllerOf,
  isFinished,
  isMovable,
  type Workload,
  workloadKey,
  workloadOf,
} from "../model/kubernetes/pods.ts";
import { selects } from "../model/kubernetes/selectors.ts";
import type { Snapshot } from "../model/kubernetes/snapshot.ts";
import { podOf } from "../model/kubernetes/templates.ts";

/** The workload that a person edits: a Job's CronJob and a ReplicaSet's Rollout too, where the snapshot has the link. */
export function ownerOf(pod: Pod, snapshot: Snapshot): Workload {
  const direct = workloadOf(pod);
  if (direct.kind !== "Job" && direct.kind !== "ReplicaSet") return direct;
  const controller = snapshot.find(direct.kind, direct.name, direct.namespace);
  const above = controller && controllerOf(controller);
  return above ? { namespace: direct.namespace, kind: above.kind, name: above.name } : direct;
}

const SYSTEM_PRIORITY: Record<string, number> = { "system-cluster-critical": 2e9, "system-node-critical": 2e9 + 1000 };

/** A template names its class, and only admission looks the number up. */
export function withPriority(pod: Pod, snapshot: Snapshot): Pod {
  const { priority, priorityClassName: name } = pod.spec;
  const named = name
    ? snapshot.find("PriorityClass", name)
    : snapshot.all("PriorityClass").find((one) => one.globalDefault);
  const value = priority ?? named?.value ?? SYSTEM_PRIORITY[name ?? ""];
  if (value === priority) return pod;
  return { ...pod, spec: { ...pod.spec, priority: value, preemptionPolicy: named?.preemptionPolicy } };
}

export interface Template {
  workload: Workload;
  /** The pod of the replica with this number. */
  pod(index: number): Pod;
  /** How many replicas it asks for now. */
  wanted: number;
}

export function templateFrom(object: KubeObject, snapshot: Snapshot): Template | undefined {
  if (!templateOf(object)) return undefined;
  const { kind, metadata, spec } = object as KubeObject & { spec: { replicas?: number } };
  const { name, namespace = "default" } = metadata;
  const pod = (index: number): Pod =>
    withPriority(podOf({ ...object, metadata: { name, namespace } }, index) as Pod, snapshot);
  return { workload: { namespace, kind, name }, pod, wanted: kind.endsWith("Job") ? 0 : (spec.replicas ?? 1) };
}

/** Workloads that have no pod now: scaled to zero, between two runs, or not yet applied. */
export function idleWorkloads(snapshot: Snapshot): Template[] {
  const pods = snapshot.all("Pod").filter((pod) => isMovable(pod) && !isFinished(pod));
  const [running, byNamespace] = [
    new Set(pods.map((pod) => workloadKey(ownerOf(pod, snapshot)))),
    groupBy(pods, ({ metadata }) => metadata.namespace),
  ];
  // An operator's pods may name an owner in between that the snapshot lacks.
  const hasLookalike = (object: KubeObject): boolean => {
    const matchLabels = templateOf(object)?.metadata?.labels ?? {};
    const neighbours = byNamespace.get(object.metadata.namespace) ?? [];
    return (
      Object.keys(matchLabels).length > 0 &&
      neighbours.some(({ metadata }) => selects({ matchLabels }, metadata.labels))
    );
  };
  const custom = snapshot.customWorkloads.filter((object) => !hasLookalike(object));
  const unowned = snapshot.all("ReplicaSet").filter((object) => !controllerOf(object));
  return [
    ...snapshot.all("Deployment"),
    ...snapshot.all("StatefulSet"),
    ...snapshot.all("CronJob"),
    ...unowned,
    ...custom,
  ]
    .flatMap((object) => templateFrom(object, snapshot) ?? [])
    .filter(({ workload }) => !running.has(workloadKey(workload)));
}

/** The most replicas that an HPA may give each workload, by `workloadKey`. */
export function peaks(snapshot: Snapshot): Map<string, number> {
  return new Map(
    snapshot
      .all("HorizontalPodAutoscaler")
      .flatMap(({ metadata: { namespace = "default" }, spec }) =>
        spec?.maxReplicas ? [[workloadKey({ ...spec.scaleTargetRef, namespace }), spec.maxReplicas] as const] : [],
      ),
  );
}
