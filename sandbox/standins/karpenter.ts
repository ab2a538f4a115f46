// Gives a Karpenter NodePool a few nodes, and drains them when it goes.
import type { KubeClient } from "../../kube/client.ts";
import { KIND, ref } from "../../kube/paths.ts";
import { workloadPodsOn } from "../../kube/pool-pods.ts";
import { unless } from "../../kube/transport.ts";
import { waitFor } from "../../kube/wait.ts";
import { findVmSize } from "../../model/azure/vm-sizes.ts";
import { type KubeObject, type Labels, type Node, qualifiedName } from "../../model/kubernetes/objects.ts";
import type { Taint } from "../../model/kubernetes/taints.ts";
import type { PoolLayout } from "../../model/stack/pool.ts";
import { LABEL } from "../../model/well-known.ts";
import type { AzureState } from "./azure-state.ts";
import { removeNodes, startingCount, syncNodes } from "./simulated-nodes.ts";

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

/** As Karpenter ends a node: no new pods, then evictions, which a budget can hold for good. */
export async function deprovision(client: KubeClient, pool: string): Promise<void> {
  const nodes = await client.list<Node>(KIND.node, { labelSelector: `${LABEL.napPool}=${pool}` });
  for (const node of nodes) await client.patch(node, { spec: { unschedulable: true } });
  let left: string[] = [];
  const isEmpty = async (): Promise<boolean> => {
    const pods = await workloadPodsOn(client, nodes);
    for (const pod of pods) await unless([404, 409, 429], client.evict(pod));
    left = pods.map(qualifiedName);
    return pods.length === 0;
  };
  await waitFor(() => `the budgets of ${left.join(", ")} to let them leave pool ${pool}`, isEmpty);
  await removeNodes(client, pool);
}
