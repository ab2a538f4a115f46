import { poolNameOf } from "../azure/node-pool.ts";
import { groupBy, sortBy } from "../collections.ts";
import type { Vpa } from "../vpa/vpa.ts";
import type { Hpa } from "./hpa.ts";
import {
  type DisruptionBudget,
  type KubeObject,
  type Labels,
  type Namespace,
  type Node,
  type Pod,
  qualifiedName,
} from "./objects.ts";

export interface Claim extends KubeObject {
  spec?: { volumeName?: string; storageClassName?: string };
}

export interface Volume extends KubeObject {
  spec?: { csi?: { driver: string }; azureDisk?: object; nodeAffinity?: object };
}

export interface CsiNode extends KubeObject {
  spec?: { drivers?: { name: string; allocatable?: { count?: number } }[] | null };
}

export interface PodMetrics extends KubeObject {
  containers?: { name: string; usage?: Record<string, string> }[];
}

interface Replicated extends KubeObject {
  spec?: { replicas?: number };
}

interface Kinds {
  Node: Node;
  Namespace: Namespace;
  Pod: Pod;
  Deployment: Replicated;
  ReplicaSet: KubeObject;
  StatefulSet: Replicated;
  DaemonSet: KubeObject;
  Job: KubeObject;
  CronJob: KubeObject;
  PodDisruptionBudget: DisruptionBudget;
  PriorityClass: KubeObject;
  PersistentVolumeClaim: Claim;
  PersistentVolume: Volume;
  StorageClass: KubeObject & { provisioner?: string };
  CSINode: CsiNode;
  HorizontalPodAutoscaler: Hpa;
  VerticalPodAutoscaler: Vpa;
  PodMetrics: PodMetrics;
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
};

export const isSnapshotKind = (kind: string): kind is SnapshotKind => Object.hasOwn(SNAPSHOT_KINDS, kind);

/** On a saved snapshot's nodes: the kinds that were asked for and had no objects. A `List` has no place of its own for it. */
export const EMPTY_KINDS = "aks-platform/empty-kinds";

/** A cluster at one moment, from its API or from dumps. */
export class Snapshot {
  readonly #byKind = new Map<string, Map<string, KubeObject>>();
  readonly #sorted = new Map<string, KubeObject[]>();
  #podsByNode?: Map<string | undefined, Pod[]>;

  /** Of two objects with one name, the later counts. `collected` names kinds that are known to be complete. */
  constructor(objects: Iterable<KubeObject>, collected: readonly string[] = []) {
    for (const object of objects) {
      if (!isSnapshotKind(object.kind)) continue;
      const ofKind = this.#byKind.get(object.kind) ?? new Map();
      this.#byKind.set(object.kind, ofKind.set(qualifiedName(object), object));
    }
    const noted = this.all("Node")[0]?.metadata.annotations?.[EMPTY_KINDS]?.split(",") ?? [];
    for (const kind of [...collected, ...noted]) if (!this.#byKind.has(kind)) this.#byKind.set(kind, new Map());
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
