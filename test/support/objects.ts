// Small Kubernetes objects for tests.
import { aksNode } from "../../model/azure/aks-node.ts";
import { merged } from "./stacks.ts";

export const POOL = "ameide.io/pool";
export const ZONE = "topology.kubernetes.io/zone";
export const HOST = "kubernetes.io/hostname";

export const ownedBy = (kind, name = "owner") => [
  { apiVersion: "apps/v1", kind, name, uid: `${name}-uid`, controller: true },
];
export const container = (requests, more = {}) => ({ name: "main", image: "pause", resources: { requests }, ...more });
export const namespace = (name, labels = {}) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name, labels } });

export function pod(
  name,
  { namespace = "shop", labels = { app: name }, owner, annotations, cpu, memory, phase, ...spec } = {},
) {
  const ownerReferences = owner && ownedBy(...[owner].flat());
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name, namespace, labels, annotations, ownerReferences },
    spec: { containers: [container({ cpu, memory })], ...spec },
    status: { phase: phase ?? (spec.nodeName ? "Running" : "Pending") },
  };
}

/** The running pods of a Deployment, dealt out over `nodes`. */
export function replicas(name, count, nodes, options = {}) {
  return Array.from({ length: count }, (_, index) =>
    pod(`${name}-abc-${index}`, {
      labels: { app: name, "pod-template-hash": "abc" },
      owner: ["ReplicaSet", `${name}-abc`],
      nodeName: nodes[index % nodes.length]?.metadata.name,
      ...options,
    }),
  );
}

export function workload(kind, name, { namespace = "shop", replicas = 1, labels = { app: name }, ...podOptions } = {}) {
  const template = { metadata: { labels }, spec: pod(name, podOptions).spec };
  const job = { template: merged(template, { spec: { restartPolicy: "Never" } }) };
  const selected = { selector: { matchLabels: labels }, template };
  const specs = { Job: job, CronJob: { schedule: "0 0 1 1 *", jobTemplate: { spec: job } }, DaemonSet: selected };
  return {
    apiVersion: kind.endsWith("Job") ? "batch/v1" : "apps/v1",
    kind,
    metadata: { name, namespace },
    spec: specs[kind] ?? { replicas, ...selected },
  };
}

export const deployment = (name, options) => workload("Deployment", name, options);

export function node(
  name,
  { pool = "platform", zone = "westeurope-1", cpu = "4", memory = "16Gi", pods = "110", labels, taints } = {},
) {
  return {
    apiVersion: "v1",
    kind: "Node",
    metadata: {
      name,
      labels: { [POOL]: pool, "kubernetes.azure.com/agentpool": pool, [ZONE]: zone, [HOST]: name, ...labels },
    },
    spec: { taints },
    status: { allocatable: { cpu, memory, pods } },
  };
}

export const nodes = (count, options = {}) =>
  Array.from({ length: count }, (_, index) =>
    node(`${options.pool ?? "node"}-${index}`, { zone: `westeurope-${(index % 3) + 1}`, ...options }),
  );

/** The nodes that a stack's pool starts with. */
export function nodesOf(stack, name, count) {
  const pool = stack.pools.find((candidate) => candidate.name === name);
  return Array.from({ length: count ?? pool.min }, (_, index) => aksNode(pool, index, stack.location));
}

export const budget = (name, spec, namespace = "shop") => ({
  apiVersion: "policy/v1",
  kind: "PodDisruptionBudget",
  metadata: { name, namespace },
  spec: { selector: { matchLabels: { app: name } }, ...spec },
});

export const anyOf = (...terms) => ({
  nodeAffinity: {
    requiredDuringSchedulingIgnoredDuringExecution: {
      nodeSelectorTerms: terms.map((matchExpressions) => ({ matchExpressions })),
    },
  },
});
export const is = (key, operator, ...values) => ({ key, operator, ...(values.length > 0 && { values }) });

export const apart = (app, topologyKey = HOST) => ({
  podAntiAffinity: {
    requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey, labelSelector: { matchLabels: { app } } }],
  },
});

export const mounting = (claimName) => ({ volumes: [{ name: "data", persistentVolumeClaim: { claimName } }] });

/** A bound claim and its Azure disk. */
export function disk(name, zone) {
  const nodeAffinity = zone && { required: { nodeSelectorTerms: [{ matchExpressions: [is(ZONE, "In", zone)] }] } };
  return [
    {
      apiVersion: "v1",
      kind: "PersistentVolumeClaim",
      metadata: { name, namespace: "shop" },
      spec: { volumeName: name },
    },
    {
      apiVersion: "v1",
      kind: "PersistentVolume",
      metadata: { name },
      spec: { csi: { driver: "disk.csi.azure.com", volumeHandle: name }, nodeAffinity },
    },
  ];
}

export function vpa(
  name,
  { namespace = "shop", kind = "Deployment", target = name, mode, labels, policies, minReplicas } = {},
) {
  const updatePolicy = mode || minReplicas ? { updateMode: mode, minReplicas } : undefined;
  return {
    apiVersion: "autoscaling.k8s.io/v1",
    kind: "VerticalPodAutoscaler",
    metadata: { name, namespace, labels },
    spec: {
      targetRef: { apiVersion: "apps/v1", kind, name: target },
      updatePolicy,
      resourcePolicy: policies && { containerPolicies: policies },
    },
  };
}

export function hpa(name, resource, namespace = "shop") {
  const metrics = resource && [
    { type: "Resource", resource: { name: resource, target: { type: "Utilization", averageUtilization: 70 } } },
  ];
  const spec = { scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name }, maxReplicas: 5, metrics };
  return { apiVersion: "autoscaling/v2", kind: "HorizontalPodAutoscaler", metadata: { name, namespace }, spec };
}
