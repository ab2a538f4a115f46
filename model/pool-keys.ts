import { unique } from "./collections.ts";
import { LABEL } from "./well-known.ts";

/** The node labels by which a pod names a pool. */
export function namingKeys(poolLabel: string): string[] {
  return unique([poolLabel, LABEL.nodeType, LABEL.agentPool, LABEL.legacyAgentPool, LABEL.napPool]);
}

/** Further labels of AKS's that differ from pool to pool, and so can rule a pool in or out. */
export const DISTINGUISHING_KEYS = [LABEL.mode, LABEL.spot, "kubernetes.azure.com/accelerator"];
