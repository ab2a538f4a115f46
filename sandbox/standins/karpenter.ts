// Gives a Karpenter NodePool a few nodes.
import type { KubeClient } from "../../kube/client.ts";
import { ref } from "../../kube/paths.ts";
import { findVmSize } from "../../model/azure/vm-sizes.ts";
import type { KubeObject, Labels } from "../../model/kubernetes/objects.ts";
import type { Taint } from "../../model/kubernetes/taints.ts";
import type { PoolLayout } from "../../model/stack/pool.ts";
import { LABEL } from "../../model/well-known.ts";
import type { AzureState } from "./azure-state.ts";
import { startingCount, syncNodes } from "./simulated-nodes.ts";

export interface NodePool extends KubeObject {
  spec: {
    limits: { cpu: string };
    template: {
      metadata: { labels: Labels };
      spec: { taints?: Taint[]; nodeClassRef: { name: string }; requirements: { key: string; values: string[] }[] };
    };
  };
}

export async function provision(
  client: KubeClient,
  { metadata, spec }: NodePool,
  { cluster, subscription }: AzureState,
): Promise<void> {
  const { requirements, taints = [], nodeClassRef } = spec.template.spec;
  const required = (key: string): string[] => requirements.find((requirement) => requirement.key === key)?.values ?? [];
  const vmSize = findVmSize(required("karpenter.azure.com/sku-name")[0] ?? "", subscription.vmSizes);
  // A limit of zero stops new nodes, and takes none away.
  if (!vmSize || spec.limits.cpu === "0") return;
  const nodeClass = ref({ apiVersion: "karpenter.azure.com/v1beta1", kind: "AKSNodeClass" }, nodeClassRef.name);
  const layout: PoolLayout = {
    name: metadata.name,
    provisioner: "nap",
    mode: "User",
    vmSize,
    maxPods: (await client.get<KubeObject & { spec: { maxPods?: number } }>(nodeClass))?.spec.maxPods ?? 250,
    zones: required(LABEL.zone).map((zone) => zone.slice(-1)),
    nodeLabels: spec.template.metadata.labels,
    taints,
    min: 0,
    max: Math.floor(Number(spec.limits.cpu) / vmSize.cpu),
  };
  await syncNodes(client, layout, startingCount(layout), cluster?.location ?? "");
}
