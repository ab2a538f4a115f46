export const PROJECT = "aks-platform";
export const DEFAULT_POOL_LABEL = "ameide.io/pool";

export const LABEL = {
  agentPool: "kubernetes.azure.com/agentpool",
  legacyAgentPool: "agentpool",
  napPool: "karpenter.sh/nodepool",
  mode: "kubernetes.azure.com/mode",
  spot: "kubernetes.azure.com/scalesetpriority",
  nodeType: "node-type",
  zone: "topology.kubernetes.io/zone",
  hostname: "kubernetes.io/hostname",
  instanceType: "node.kubernetes.io/instance-type",
  namespaceName: "kubernetes.io/metadata.name",
  workloadType: "workload-type",
  tenantTier: "tenant-tier",
  managedBy: "app.kubernetes.io/managed-by",
} as const;

export const GPU_RESOURCE = "nvidia.com/gpu";

export const KYVERNO_NAMESPACE = "kyverno";
/** Holds what the stack runs besides Kyverno. */
export const STACK_NAMESPACE = "aks-platform-system";

/** Kubernetes' own namespaces and those of AKS's add-ons, whose pods may run on system nodes. */
export const SYSTEM_NAMESPACES = [
  "aks-command",
  "aks-istio-egress",
  "aks-istio-ingress",
  "aks-istio-system",
  "aks-static-egress-gateway",
  "app-routing-system",
  "calico-system",
  "gatekeeper-system",
  "kube-node-lease",
  "kube-public",
  "kube-system",
  "tigera-operator",
];

/** No policy applies in these: a guard over Kyverno's namespace could lock Kyverno out. */
export const EXEMPT_NAMESPACES = [...SYSTEM_NAMESPACES, KYVERNO_NAMESPACE, STACK_NAMESPACE];

/** A ConfigMap whose `cluster` key tells commands which stack's cluster they have reached. */
export const STACK_IDENTITY = { namespace: STACK_NAMESPACE, name: "aks-platform-stack" } as const;

/** On a namespace, lifts placement and spread there. Only a namespace selector holds while a webhook is down. */
export const BREAK_GLASS_LABEL = "aks-platform/break-glass";

/** Labels by which a pod leaves spread, or a StatefulSet's pod joins it. */
export const SPREAD_LABEL = { exclude: "exclude-policy", statefulSet: "aks-platform/spread" } as const;

/** On a node that `retire` cordoned, so that `--abort` leaves other people's cordons alone. */
export const CORDON_ANNOTATION = "aks-platform/cordoned-by-retire";

/** On a pod whose local data may be lost. The cluster autoscaler reads it the same way. */
export const SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict";
