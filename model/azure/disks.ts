import type { Manifest } from "../kubernetes/objects.ts";

export const AZURE_DISK_DRIVER = "disk.csi.azure.com";

/** Tells the scheduler how many volumes of each driver a node can attach. */
export function csiNode(node: string, limits: Record<string, number> = {}): Manifest {
  const drivers = Object.entries(limits).map(([name, count]) => ({ name, nodeID: node, allocatable: { count } }));
  return { apiVersion: "storage.k8s.io/v1", kind: "CSINode", metadata: { name: node }, spec: { drivers } };
}

/** A size takes premium disks if its name has an `s` among its features, or its family is DS or GS. */
export function refusesPremiumDisks(vmSize: string): boolean {
  const [, family = "", features = ""] = /^standard_([a-z]+)[\d-]+([a-z]*)/.exec(vmSize.toLowerCase()) ?? [];
  return family !== "" && !features.includes("s") && !family.endsWith("s");
}
