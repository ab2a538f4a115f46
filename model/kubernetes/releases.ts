// What puts a workload in the cluster, and so where an edit to it must be made to last.
import type { KubeObject, Labels } from "./objects.ts";

const HELM_RELEASE = "meta.helm.sh/release-name";
/** Written as `application:group/kind:namespace/name`. */
const ARGO_TRACKING = "argocd.argoproj.io/tracking-id";

export const RELEASE_ANNOTATIONS = [HELM_RELEASE, ARGO_TRACKING];

export interface Release {
  tool: "Argo CD application" | "Helm release" | "Helm release or Argo CD application";
  name: string;
}

type Marked = { labels?: Labels; annotations?: Labels };

/** Charts and Argo CD both write the instance label, and a chart that Argo CD renders has Helm's labels too. */
const SIGNS: [Release["tool"], (metadata: Marked) => string | undefined][] = [
  ["Argo CD application", ({ annotations }) => annotations?.[ARGO_TRACKING]?.split(":")[0]],
  ["Argo CD application", ({ labels }) => labels?.["argocd.argoproj.io/instance"]],
  ["Helm release", ({ annotations }) => annotations?.[HELM_RELEASE]],
  ["Helm release or Argo CD application", ({ labels }) => labels?.["app.kubernetes.io/instance"]],
  ["Helm release", ({ labels }) => (labels?.heritage === "Helm" ? labels.release : undefined)],
];

/** The surest sign on any of these objects: a workload and its pods. */
export function releaseOf(objects: readonly KubeObject[]): Release | undefined {
  return SIGNS.flatMap(([tool, nameIn]) =>
    objects.flatMap(({ metadata }) => nameIn(metadata) || []).map((name) => ({ tool, name })),
  )[0];
}
