import { poolNameOf } from "../azure/node-pool.ts";
import { groupBy, sortBy, unique } from "../collections.ts";
import type { Vpa } from "../vpa/vpa.ts";
import type { Hpa } from "./hpa.ts";
import {
  type DisruptionBudget,
  type KubeObject,
  type LabelSelector,
  type Labels,
  type Namespace,
  type Node,
  type Pod,
  qualifiedName,
} from "./objects.ts";
import { templateOf } from "./pod-template.ts";

export interface Claim extends KubeObject {
  spec?: { volumeName?: string; storageClassName?: string };
}

export interface Volume extends KubeObject {
  spec?: {
    csi?: { driver: string; volumeAttributes?: Labels };
    storageClassName?: string;
    azureDisk?: object;
    nodeAffinity?: { required?: { nodeSelectorTerms: LabelSelector[] } };
  };
}

export interface CsiNode extends KubeObject {
  spec?: { drivers?: { name: string; allocatable?: { count?: number } }[] | null };
}

export interface PodMetrics extends KubeObject {
  containers?: { name: string; usage?: Record<string, string> }[];
}

interface Replicated extends KubeObject {
  spec?: {
    replicas?: number;
    selector?: LabelSelector;
    strategy?: { type?: string; rollingUpdate?: { maxSurge?: number | string; maxUnavailable?: number | string } };
  };
}

interface Job extends KubeObject {
  spec?: {
    suspend?: boolean;
    backoffLimit?: number;
    podFailurePolicy?: { rules?: { action?: string; onPodConditions?: unknown[] }[] };
  };
  status?: { failed?: number };
}

export interface Quota extends KubeObject {
  spec?: {
    hard?: Record<string, string>;
    scopes?: string[];
    scopeSelector?: { matchExpressions?: { scopeName: string; operator: string; values?: string[] }[] };
  };
}

type Expressions = { expression: string }[];
type Rules = { resources?: string[] }[];

/** An admission policy, its binding, or a webhook configuration. */
export interface AdmissionObject extends KubeObject {
  spec?: {
    matchConstraints?: { resourceRules?: Rules };
    matchConditions?: Expressions;
    variables?: Expressions;
    validations?: Expressions;
    paramKind?: object;
    policyName?: string;
    validationActions?: string[];
  };
  webhooks?: { rules?: Rules }[];
}

interface Kinds {
  Node: Node;
  Namespace: Namespace;
  Pod: Pod;
  Deployment: Replicated;
  ReplicaSet: Replicated;
  StatefulSet: Replicated;
  DaemonSet: KubeObject;
  Job: Job;
  CronJob: KubeObject;
  PodDisruptionBudget: DisruptionBudget;
  PriorityClass: KubeObject & { value?: number; globalDefault?: boolean; preemptionPolicy?: string };
  PersistentVolumeClaim: Claim;
  PersistentVolume: Volume;
  StorageClass: KubeObject & { provisioner?: string; parameters?: Labels };
  CSINode: CsiNode;
  HorizontalPodAutoscaler: Hpa;
  VerticalPodAutoscaler: Vpa;
  PodMetrics: PodMetrics;
  ResourceQuota: Quota;
  LimitRange: KubeObject & { spec?: { limits?: { type?: string; min?: Labels; max?: Labels }[] } };
  ValidatingAdmissionPolicy: AdmissionObject;
  ValidatingAdmissionPolicyBinding: AdmissionObject;
  MutatingWebhookConfiguration: AdmissionObject;
  ValidatingWebhookConfiguration: AdmissionObject;
}

export type SnapshotKind = keyof Kinds;

/** The kinds that a snapshot holds, in the order in which it lists them. */
export const SNAPSHOT_KINDS: Record<SnapshotKind, string> = {
  Node: "v1",
  Namespace: "v1",
  Pod: "v1",
  Deployment: "apps/v1",
  ReplicaSet: "apps/v1",
  StatefulSet: "apps/v1",
  DaemonSet: "apps/v1",
  Job: "batch/v1",
  CronJob: "batch/v1",
  PodDisruptionBudget: "policy/v1",
  PriorityClass: "scheduling.k8s.io/v1",
  PersistentVolumeClaim: "v1",
  PersistentVolume: "v1",
  StorageClass: "storage.k8s.io/v1",
  CSINode: "storage.k8s.io/v1",
  HorizontalPodAutoscaler: "autoscaling/v2",
  VerticalPodAutoscaler: "autoscaling.k8s.io/v1",
  PodMetrics: "metrics.k8s.io/v1beta1",
  ResourceQuota: "v1",
  LimitRange: "v1",
  ValidatingAdmissionPolicy: "admissionregistration.k8s.io/v1",
  ValidatingAdmissionPolicyBinding: "admissionregistration.k8s.io/v1",
  MutatingWebhookConfiguration: "admissionregistration.k8s.io/v1",
  ValidatingWebhookConfiguration: "admissionregistration.k8s.io/v1",
};

/** Custom kinds with a pod template that are asked of a live cluster. A dump may hold any. */
export const CUSTOM_WORKLOAD_KINDS = [
  { apiVersion: "argoproj.io/v1alpha1", kind: "Rollout" },
  { apiVersion: "keda.sh/v1alpha1", kind: "ScaledJob" },
];

export const isSnapshotKind = (kind: string): kind is SnapshotKind => Object.hasOwn(SNAPSHOT_KINDS, kind);

/** On a saved snapshot's nodes: the kinds that were asked for and had no objects. A `List` has no place of its own for it. */
export const EMPTY_KINDS = "aks-platform/empty-kinds";

/** A cluster at one moment, from its API or from dumps. */
export class Snapshot {
  /** Objects of other kinds that have a pod template. */
  readonly customWorkloads: KubeObject[] = [];
  /** The kinds that were given and that nothing reads. */
  readonly unusedKinds: string[];
  /** The objects of each dump that it was read from. A live cluster has none. */
  readonly files: readonly (readonly KubeObject[])[];
  readonly #byNamespace = new Map<string, Map<string | undefined, KubeObject[]>>();
  readonly #byKind = new Map<string, Map<string, KubeObject>>();
  readonly #sorted = new Map<string, KubeObject[]>();
  #podsByNode?: Map<string | undefined, Pod[]>;

  /** Of two objects with one name, the later counts. `collected` names kinds that are known to be complete. */
  constructor(objects: Iterable<KubeObject>, collected: readonly string[] = [], files: Snapshot["files"] = []) {
    this.files = files;
    const unused = new Set<string>();
    for (const object of objects) {
      if (!isSnapshotKind(object.kind)) {
        if (templateOf(object)) this.customWorkloads.push(object);
        else unused.add(object.kind);
        continue;
      }
      const ofKind = this.#byKind.get(object.kind) ?? new Map();
      this.#byKind.set(object.kind, ofKind.set(qualifiedName(object), object));
    }
    this.unusedKinds = [...unused].sort();
    const noted = this.all("Node")[0]?.metadata.annotations?.[EMPTY_KINDS]?.split(",") ?? [];
    for (const kind of [...collected, ...noted]) if (!this.#byKind.has(kind)) this.#byKind.set(kind, new Map());
  }

  /** A snapshot with these objects too, each in place of any of its name. */
  including(objects: readonly KubeObject[]): Snapshot {
    const own = [...this.#byKind.values()].flatMap((ofKind) => [...ofKind.values()]);
    const replaced = new Set(objects.map((object) => `${object.kind} ${qualifiedName(object)}`));
    const custom = this.customWorkloads.filter((object) => !replaced.has(`${object.kind} ${qualifiedName(object)}`));
    const merged = new Snapshot([...own, ...custom, ...objects], [...this.#byKind.keys()], this.files);
    merged.unusedKinds.push(...this.unusedKinds.filter((kind) => !merged.unusedKinds.includes(kind)));
    return merged;
  }

  /** False means that nobody looked, not that the cluster has none. */
  knows(kind: SnapshotKind): boolean {
    return this.#byKind.has(kind);
  }

  /** Ordered by namespace and name. */
  all<Kind extends SnapshotKind>(kind: Kind): readonly Kinds[Kind][] {
    const sorted =
      this.#sorted.get(kind) ?? sortBy(this.#byKind.get(kind) ?? [], ([key]) => key).map(([, object]) => object);
    this.#sorted.set(kind, sorted);
    return sorted as Kinds[Kind][];
  }

  find<Kind extends SnapshotKind>(kind: Kind, name: string | undefined, namespace?: string): Kinds[Kind] | undefined {
    return this.#byKind.get(kind)?.get(qualifiedName({ metadata: { name: name ?? "", namespace } })) as
      | Kinds[Kind]
      | undefined;
  }

  inNamespace<Kind extends SnapshotKind>(kind: Kind, namespace: string | undefined): readonly Kinds[Kind][] {
    const grouped =
      this.#byNamespace.get(kind) ??
      groupBy<KubeObject, string | undefined>(this.all(kind), ({ metadata }) => metadata.namespace ?? "default");
    this.#byNamespace.set(kind, grouped);
    return (grouped.get(namespace) ?? []) as Kinds[Kind][];
  }

  /** Every namespace that is listed or holds an object. */
  namespaceNames(): string[] {
    const objects = [...[...this.#byKind.values()].flatMap((ofKind) => [...ofKind.values()]), ...this.customWorkloads];
    return unique(
      objects.map(({ kind, metadata }) => (kind === "Namespace" ? metadata.name : (metadata.namespace ?? "default"))),
    );
  }

  /** With no name, the pods that have no node. */
  podsOn(node: string | undefined): readonly Pod[] {
    this.#podsByNode ??= groupBy(this.all("Pod"), (pod) => pod.spec.nodeName || undefined);
    return this.#podsByNode.get(node) ?? [];
  }

  podsOnAll(nodes: readonly Node[]): Pod[] {
    return nodes.flatMap((node) => this.podsOn(node.metadata.name));
  }

  /** By the pool's name, never by its label. */
  nodesOfPool(name: string): Node[] {
    return this.all("Node").filter((node) => poolNameOf(node) === name);
  }

  namespaceLabels(name: string | undefined): Labels {
    return this.find("Namespace", name)?.metadata.labels ?? {};
  }
}
