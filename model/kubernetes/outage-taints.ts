import type { Taint } from "./taints.ts";

/** The node controller puts this on a node that has gone silent. A pod stays for as long as it tolerates it. */
export const UNREACHABLE: Taint = { key: "node.kubernetes.io/unreachable", effect: "NoExecute" };

/** Says that a silent node is off for certain, so that its pods are deleted and their disks detached. */
export const OUT_OF_SERVICE: Taint = {
  key: "node.kubernetes.io/out-of-service",
  value: "nodeshutdown",
  effect: "NoExecute",
};
