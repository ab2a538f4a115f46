// CRDs for the kinds that charts and AKS's add-ons bring. They take any field, and check only what is spelled out here.
import type { KubeClient } from "../../kube/client.ts";
import { KIND, type Kind, pluralOf } from "../../kube/paths.ts";
import { unless } from "../../kube/transport.ts";
import { waitFor } from "../../kube/wait.ts";
import type { Manifest } from "../../model/kubernetes/objects.ts";
import { minorOf } from "../../model/version.ts";

const CRD = { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition" };

interface Brought extends Kind {
  scope: "Cluster" | "Namespaced";
  shortNames?: string[];
  properties?: object;
}

const kinds = (apiVersion: string, scope: Brought["scope"], names: Record<string, string[]>): Brought[] =>
  Object.entries(names).map(([kind, shortNames]) => ({ apiVersion, kind, scope, shortNames }));

const openObject = (properties?: object): object => ({
  type: "object",
  "x-kubernetes-preserve-unknown-fields": true,
  properties,
});

const FIRST_MODES = ["Off", "Initial", "Recreate", "Auto"];
const NEWEST_MODES = [...FIRST_MODES, "InPlaceOrRecreate"];

function vpaWith(modes: string[]): Brought {
  // On AKS it is VPA's webhook that demands a mode.
  const updatePolicy = { ...openObject({ updateMode: { type: "string", enum: modes } }), required: ["updateMode"] };
  return { ...KIND.vpa, scope: "Namespaced", shortNames: ["vpa"], properties: { spec: openObject({ updatePolicy }) } };
}

export const BROUGHT_BY = {
  kyverno: kinds("policies.kyverno.io/v1", "Cluster", {
    ValidatingPolicy: ["vpol"],
    MutatingPolicy: ["mpol"],
    GeneratingPolicy: ["gpol"],
  }),
  vpa: [vpaWith(NEWEST_MODES)],
  nap: [
    ...kinds("karpenter.sh/v1", "Cluster", { NodePool: [], NodeClaim: [] }),
    ...kinds("karpenter.azure.com/v1beta1", "Cluster", { AKSNodeClass: [] }),
  ],
  keyVault: kinds("secrets-store.csi.x-k8s.io/v1", "Namespaced", { SecretProviderClass: [] }),
  azureMetrics: kinds("azmonitoring.coreos.com/v1", "Namespaced", { ServiceMonitor: [] }),
  prometheusOperator: kinds("monitoring.coreos.com/v1", "Namespaced", { ServiceMonitor: [], PrometheusRule: [] }),
};

const STAND_IN = { key: "api-approved.kubernetes.io", value: "unapproved, a stand-in" };

function crdOf({ apiVersion, kind, scope, shortNames, properties }: Brought): Manifest {
  const [group, name] = apiVersion.split("/");
  return {
    ...CRD,
    metadata: { name: `${pluralOf(kind)}.${group}`, annotations: { [STAND_IN.key]: STAND_IN.value } },
    spec: {
      group,
      scope,
      names: { kind, plural: pluralOf(kind), shortNames },
      versions: [{ name, served: true, storage: true, schema: { openAPIV3Schema: openObject(properties) } }],
    },
  };
}

/** A CRD that is there already stays, so that a real one can be put in a stand-in's place. */
export async function installCrds(client: KubeClient, brought: readonly Brought[]): Promise<void> {
  for (const kind of brought) await unless([409], client.create(crdOf(kind)));
  const served = (kind: Kind): Promise<unknown> => unless([404, 429, 503], client.withoutRetries().list(kind));
  await Promise.all(brought.map((kind) => waitFor(`the API to serve ${kind.kind}`, () => served(kind))));
}

/** The VPA add-on of an AKS version. A stand-in that is there already is upgraded; a real CRD stays. */
export async function installVpaCrd(client: KubeClient, kubernetesVersion: string): Promise<void> {
  const vpa = vpaWith(minorOf(kubernetesVersion) >= 34 ? NEWEST_MODES : FIRST_MODES);
  const crd = crdOf(vpa);
  const present = await client.get(crd);
  if (present?.metadata.annotations?.[STAND_IN.key] === STAND_IN.value) await client.patch(crd, { spec: crd.spec });
  await installCrds(client, [vpa]);
}
