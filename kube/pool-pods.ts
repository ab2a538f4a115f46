import type { Node, Pod } from "../model/kubernetes/objects.ts";
import { isMovable } from "../model/kubernetes/pods.ts";
import { LABEL } from "../model/well-known.ts";
import type { KubeClient } from "./client.ts";
import { KIND } from "./paths.ts";

/** By agent pool name, never by label: a pool and its replacement share their label. */
export function nodesOfAgentPool(client: KubeClient, pool: string): Promise<Node[]> {
  return client.list<Node>(KIND.node, { labelSelector: `${LABEL.agentPool}=${pool}` });
}

/** The pods that would be lost with these nodes. */
export async function workloadPodsOn(client: KubeClient, nodes: readonly Node[]): Promise<Pod[]> {
  const pods: Pod[] = [];
  for (const { metadata } of nodes) {
    pods.push(...(await client.list<Pod>(KIND.pod, { fieldSelector: `spec.nodeName=${metadata.name}` })));
  }
  return pods.filter(isMovable);
}
