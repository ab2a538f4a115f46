// The types of the fields that commands read in a dump or a manifest. No API server has checked such a file.
import { isRecord } from "../model/collections.ts";

/** A list of one shape, or a map with the named fields. Any of these may be absent, unless it is `required`. */
type Shape = "text" | "required" | "scalar" | [Shape] | { [field: string]: Shape };

const REQUIREMENTS: Shape = [{ key: "text", operator: "text", values: ["scalar"] }];
const SELECTOR: Shape = { matchLabels: {}, matchExpressions: REQUIREMENTS };
const NODE_TERM: Shape = { matchExpressions: REQUIREMENTS, matchFields: REQUIREMENTS };
const POD_TERM: Shape = { labelSelector: SELECTOR, namespaceSelector: SELECTOR, namespaces: ["scalar"] };
const POD_AFFINITY: Shape = {
  requiredDuringSchedulingIgnoredDuringExecution: [POD_TERM],
  preferredDuringSchedulingIgnoredDuringExecution: [{ podAffinityTerm: POD_TERM }],
};
const CONTAINERS: Shape = [{ resources: { requests: {}, limits: {} }, ports: [{}] }];

const POD_SPEC: Shape = {
  containers: CONTAINERS,
  initContainers: CONTAINERS,
  nodeName: "text",
  nodeSelector: {},
  tolerations: [{}],
  volumes: [{}],
  topologySpreadConstraints: [{ labelSelector: SELECTOR, matchLabelKeys: ["scalar"] }],
  affinity: {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [NODE_TERM] },
      preferredDuringSchedulingIgnoredDuringExecution: [{ preference: NODE_TERM }],
    },
    podAffinity: POD_AFFINITY,
    podAntiAffinity: POD_AFFINITY,
  },
};

const METADATA: Shape = { labels: {}, annotations: {}, ownerReferences: [{ kind: "text", name: "required" }] };
const WORKLOAD: Shape = {
  spec: { selector: SELECTOR, template: { metadata: METADATA, spec: POD_SPEC }, volumeClaimTemplates: [{}] },
};

const SHAPES = new Map<string, Shape>(
  Object.entries<Shape>({
    Pod: {
      spec: POD_SPEC,
      status: { conditions: [{ message: "text" }], containerStatuses: [{}], initContainerStatuses: [{}] },
    },
    Node: { spec: { taints: [{ key: "text" }] }, status: { allocatable: {}, conditions: [{}] } },
    Deployment: WORKLOAD,
    ReplicaSet: WORKLOAD,
    StatefulSet: WORKLOAD,
    DaemonSet: WORKLOAD,
    Job: WORKLOAD,
    CronJob: { spec: { jobTemplate: WORKLOAD } },
    Namespace: {},
    PodDisruptionBudget: { spec: { selector: SELECTOR } },
    PersistentVolume: { spec: { nodeAffinity: { required: { nodeSelectorTerms: [NODE_TERM] } } } },
    PersistentVolumeClaim: { spec: { accessModes: ["text"] } },
    CSINode: { spec: { drivers: [{}] } },
    HorizontalPodAutoscaler: { spec: { metrics: [{}] } },
    VerticalPodAutoscaler: {
      spec: { resourcePolicy: { containerPolicies: [{ controlledResources: ["text"] }] } },
      status: { recommendation: { containerRecommendations: [{ target: {} }] } },
    },
    PodMetrics: { containers: [{ usage: {} }] },
  }),
);

interface Misfit {
  /** Filled on the way out, so that a sound dump of 60,000 pods builds no paths. */
  path: string;
  wanted: "list" | "map" | "value";
}

function misfitInList(items: unknown[], shape: Shape): Misfit | undefined {
  for (const [index, item] of items.entries()) {
    const misfit = item == null ? { path: "", wanted: "list" as const } : misfitOf(item, shape);
    if (misfit) return { ...misfit, path: `[${index}]${misfit.path}` };
  }
  return undefined;
}

function misfitInMap(map: Record<string, unknown>, fields: Record<string, Shape>): Misfit | undefined {
  for (const field in fields) {
    const shape = fields[field] ?? {};
    const misfit = map[field] == null && shape !== "required" ? undefined : misfitOf(map[field], shape);
    if (misfit) return { ...misfit, path: `.${field}${misfit.path}` };
  }
  return undefined;
}

function misfitOf(value: unknown, shape: Shape): Misfit | undefined {
  if (Array.isArray(shape)) return Array.isArray(value) ? misfitInList(value, shape[0]) : { path: "", wanted: "list" };
  if (typeof shape === "object") return isRecord(value) ? misfitInMap(value, shape) : { path: "", wanted: "map" };
  const fits = shape === "scalar" ? typeof value !== "object" : typeof value === "string";
  return fits ? undefined : { path: "", wanted: "value" };
}

/** The first field of the wrong type, as in "a list is malformed (spec.taints)". Kinds that we never read pass. */
export function malformedField(kind: string, object: Record<string, unknown>): string | undefined {
  const shape = SHAPES.get(kind);
  const misfit = shape && (misfitInMap(object, { metadata: METADATA }) ?? misfitOf(object, shape));
  return misfit && `a ${misfit.wanted} is malformed (${misfit.path.slice(1)})`;
}
