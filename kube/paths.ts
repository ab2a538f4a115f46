export interface Kind {
  apiVersion: string;
  kind: string;
}

export interface Ref extends Kind {
  metadata: { name: string; namespace?: string };
}

const of = (apiVersion: string, kind: string): Kind => ({ apiVersion, kind });

export const KIND = {
  configMap: of("v1", "ConfigMap"),
  deployment: of("apps/v1", "Deployment"),
  event: of("v1", "Event"),
  hpa: of("autoscaling/v2", "HorizontalPodAutoscaler"),
  namespace: of("v1", "Namespace"),
  node: of("v1", "Node"),
  nodeClaim: of("karpenter.sh/v1", "NodeClaim"),
  pdb: of("policy/v1", "PodDisruptionBudget"),
  pod: of("v1", "Pod"),
  secret: of("v1", "Secret"),
  serviceAccount: of("v1", "ServiceAccount"),
  vpa: of("autoscaling.k8s.io/v1", "VerticalPodAutoscaler"),
} as const;

export function ref({ apiVersion, kind }: Kind, name: string, namespace?: string): Ref {
  return { apiVersion, kind, metadata: { name, namespace } };
}

const IRREGULAR = new Map(Object.entries({ Endpoints: "endpoints", NodeMetrics: "nodes", PodMetrics: "pods" }));

/** All but a few kinds follow English spelling, which spares a discovery request. */
export function pluralOf(kind: string): string {
  const irregular = IRREGULAR.get(kind);
  if (irregular) return irregular;
  return `${kind
    .toLowerCase()
    .replace(/(?<![aeiou])y$/, "ie")
    .replace(/s$/, "se")}s`;
}

export function collectionPath({ apiVersion, kind }: Kind, namespace?: string): string {
  const root = apiVersion.includes("/") ? "apis" : "api";
  const scope = namespace ? `/namespaces/${encodeURIComponent(namespace)}` : "";
  return `/${root}/${apiVersion}${scope}/${pluralOf(kind)}`;
}

export function objectPath(object: Ref, subresource?: string): string {
  const path = `${collectionPath(object, object.metadata.namespace)}/${encodeURIComponent(object.metadata.name)}`;
  return subresource ? `${path}/${subresource}` : path;
}
