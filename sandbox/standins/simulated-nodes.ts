import type { KubeClient } from "../../kube/client.ts";
import { KIND } from "../../kube/paths.ts";
import { aksNode, type NodeTemplate } from "../../model/azure/aks-node.ts";
import { AZURE_DISK_DRIVER, csiNode } from "../../model/azure/disks.ts";
import { poolNameOf } from "../../model/azure/node-pool.ts";
import type { Node, Pod } from "../../model/kubernetes/objects.ts";
import type { PoolLayout } from "../../model/stack/pool.ts";

const OWNER = { fieldManager: "sandbox-aks" };

/** No autoscaler runs here, so a pool that may be empty gets a node in each zone: something to try. */
export function startingCount({ min, max, zones }: PoolLayout): number {
  return min > 0 ? min : Math.min(max, Math.max(1, zones.length));
}

/** Deletes the pool's nodes but those named. Their pods go at once, as when a VM is deleted. */
export async function removeNodes(client: KubeClient, pool: string, kept: readonly string[] = []): Promise<void> {
  for (const node of await client.list<Node>(KIND.node)) {
    if (poolNameOf(node) !== pool || kept.includes(node.metadata.name)) continue;
    await client.delete(node);
    await client.delete(csiNode(node.metadata.name));
    for (const pod of await client.list<Pod>(KIND.pod, { fieldSelector: `spec.nodeName=${node.metadata.name}` })) {
      await client.delete(pod, { gracePeriodSeconds: 0 });
    }
  }
}

export async function syncNodes(
  client: KubeClient,
  pool: NodeTemplate,
  count: number,
  location: string,
): Promise<void> {
  const nodes = Array.from({ length: count }, (_, index) => aksNode(pool, index, location));
  for (const { status, ...node } of nodes) {
    await client.apply(csiNode(node.metadata.name, { [AZURE_DISK_DRIVER]: pool.vmSize.maxDataDisks }), OWNER);
    await client.apply(node, OWNER);
    await client.patch(node, { status }, "status");
  }
  await removeNodes(
    client,
    pool.name,
    nodes.map(({ metadata }) => metadata.name),
  );
}
