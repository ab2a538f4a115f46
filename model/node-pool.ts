import type { Node } from "./kubernetes.ts";
import { LABEL } from "./well-known.ts";

export const NO_POOL = "(none)";

/** The name of the agent pool or NAP pool that made a node. */
export function poolNameOf({ metadata: { labels = {} } }: Node): string | undefined {
  return labels[LABEL.napPool] || labels[LABEL.agentPool] || labels[LABEL.legacyAgentPool] || undefined;
}

/** A node's pool label, else its pool's name. */
export function poolLabelOf(node: Node, poolLabel: string): string {
  return node.metadata.labels?.[poolLabel] || poolNameOf(node) || NO_POOL;
}
