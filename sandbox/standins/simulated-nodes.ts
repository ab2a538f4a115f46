import type { KubeClient } from "../../kube/client.ts";
import { KIND } from "../../kube/paths.ts";
import { aksNode, type NodeTemplate } from "../../model/azure/aks-node.ts";
import { AZURE_DISK_DRIVER, csiNode } from "../../model/azure/disks.ts";
import { poolNameOf } from "../../model/azure/node-pool.ts";
import type { Node, Pod } from "../../model/kubernetes/objects.ts";
import type { Taint } from "../../model/kubernetes/taints.ts";
import type { PoolLayout } from "../../model/stack/pool.ts";

/** On a node that came from a snapshot. */
export const COPIED = "sandbox.aks-platform/copied";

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

export async function copiedNodes(client: KubeClient, pool: string): Promise<Node[]> {
  return (await client.list<Node>(KIND.node)).filter(
    (node) => poolNameOf(node) === pool && node.metadata.annotations?.[COPIED],
  );
}

/** Gives a snapshot's nodes their pool's labels and taints. They keep any that the pool never had. */
export async function retemplate(
  client: KubeClient,
  nodes: readonly Node[],
  pool: NodeTemplate,
  before?: NodeTemplate,
): Promise<void> {
  const dropped = Object.keys(before?.nodeLabels ?? {}).map((key) => [key, null]);
  const labels = { ...Object.fromEntries(dropped), ...pool.nodeLabels };
  const isPools = ({ key, effect }: Taint): boolean =>
    [...pool.taints, ...(before?.taints ?? [])].some((taint) => taint.key === key && taint.effect === effect);
  for (const node of nodes) {
    const taints = [...(node.spec?.taints ?? []).filter((taint) => !isPools(taint)), ...pool.taints];
    await client.patch(node, { metadata: { labels }, spec: { taints } });
  }
}

/** A snapshot's nodes count first, and go only in a cut. */
export async function syncNodes(
  client: KubeClient,
  pool: NodeTemplate,
  count: number,
  location: string,
  isCut = false,
): Promise<void> {
  const copied = (await copiedNodes(client, pool.name)).map(({ metadata }) => metadata.name);
  const nodes = Array.from({ length: count + copied.length }, (_, index) =>
    aksNode(pool, copied.length + index, location),
  )
    .filter(({ metadata }) => !copied.includes(metadata.name))
    .slice(0, Math.max(0, count - copied.length));
  for (const { status, ...node } of nodes) {
    await client.apply(csiNode(node.metadata.name, { [AZURE_DISK_DRIVER]: pool.vmSize.maxDataDisks }), OWNER);
    await client.apply(node, OWNER);
    await client.patch(node, { status }, "status");
  }
  await removeNodes(client, pool.name, [
    ...(isCut ? copied.slice(0, count) : copied),
    ...nodes.map(({ metadata }) => metadata.name),
  ]);
}
