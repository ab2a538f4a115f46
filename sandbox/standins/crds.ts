// Schemaless CRDs for the kinds that charts and AKS's add-ons bring.
import type { KubeClient } from "../../kube/client.ts";
import { type Kind, pluralOf } from "../../kube/paths.ts";
import { unless } from "../../kube/transport.ts";
import { waitFor } from "../../kube/wait.ts";

const CRD = { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition" };

interface Brought extends Kind {
  scope: "Cluster" | "Namespaced";
  shortNames?: string[];
}

const kinds = (apiVersion: string, scope: Brought["scope"], names: Record<string, string[]>): Brought[] =>
  Object.entries(names).map(([kind, shortNames]) => ({ apiVersion, kind, scope, shortNames }));

export const BROUGHT_BY = {
  kyverno: kinds("policies.kyverno.io/v1", "Cluster", {
    ValidatingPolicy: ["vpol"],
    MutatingPolicy: ["mpol"],
    GeneratingPolicy: ["gpol"],
  }),
  vpa: kinds("autoscaling.k8s.io/v1", "Namespaced", { VerticalPodAutoscaler: ["vpa"] }),
  nap: [
    ...kinds("karpenter.sh/v1", "Cluster", { NodePool: [], NodeClaim: [] }),
    ...kinds("karpenter.azure.com/v1beta1", "Cluster", { AKSNodeClass: [] }),
  ],
  azureMetrics: kinds("azmonitoring.coreos.com/v1", "Namespaced", { ServiceMonitor: [] }),
  prometheusOperator: kinds("monitoring.coreos.com/v1", "Namespaced", { ServiceMonitor: [], PrometheusRule: [] }),
};

/** A CRD that is there already stays, so that a real one can be put in a stand-in's place. */
export async function installCrds(client: KubeClient, brought: readonly Brought[]): Promise<void> {
  for (const { apiVersion, kind, scope, shortNames } of brought) {
    const [group, name] = apiVersion.split("/");
    const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
    const spec = {
      group,
      scope,
      names: { kind, plural: pluralOf(kind), shortNames },
      versions: [{ name, served: true, storage: true, schema }],
    };
    const annotations = { "api-approved.kubernetes.io": "unapproved, a stand-in" };
    await unless([409], client.create({ ...CRD, metadata: { name: `${pluralOf(kind)}.${group}`, annotations }, spec }));
  }
  await Promise.all(
    brought.map((kind) => waitFor(`the API to serve ${kind.kind}`, () => unless([404, 429, 503], client.list(kind)))),
  );
}
