import type { NodeTemplate } from "../azure/aks-node.ts";
import { findVmSize, type VmSize } from "../azure/vm-sizes.ts";
import { sortBy } from "../collections.ts";
import type { Labels } from "../kubernetes/objects.ts";
import { GPU_TAINT, includesTaint, SPOT_TAINT, SYSTEM_TAINT, type Taint } from "../kubernetes/taints.ts";
import { LABEL } from "../well-known.ts";
import type { StackFile } from "./schema/stack-file.ts";

export type PoolEntry = StackFile["pools"][string];
export type Role = PoolEntry["role"];

/** A pool's nodes and how many of them there may be. */
export interface PoolLayout extends NodeTemplate {
  min: number;
  max: number;
}

/** A pool with every default filled in. */
export interface Pool extends PoolLayout, Omit<PoolEntry, keyof PoolLayout | "nodes" | "labels"> {
  label: string;
  autoscaled: boolean;
  kubernetesVersion: string;
  managedBy: NonNullable<PoolEntry["managedBy"]>;
}

/** The value of `node-type` on a pool's nodes, which is also how `workload-type` names the pool. */
export const NODE_TYPE: Partial<Record<Role, string>> = { apps: "worker", spot: "spot", gpu: "gpu" };

const ROLE_ORDER: Role[] = ["system", "platform", "apps", "spot", "gpu", "exclusive"];

function taintsOf(entry: PoolEntry, ownLabel: Taint): Taint[] {
  const defaults: Partial<Record<Role, Taint[]>> = { system: [SYSTEM_TAINT], gpu: [GPU_TAINT], exclusive: [ownLabel] };
  const declared = entry.taints ?? defaults[entry.role] ?? [];
  // Azure writes this taint into a spot pool, and refuses an update that leaves it out.
  return entry.role === "spot" && !includesTaint(declared, SPOT_TAINT) ? [SPOT_TAINT, ...declared] : declared;
}

/** The labels that the stack itself puts on a pool's nodes. */
export function ownLabels(entry: PoolEntry, poolLabel: string): Labels {
  // A value of the file's own wins, since an adopted cluster's workloads may select it.
  const nodeType = entry.labels[LABEL.nodeType] ?? NODE_TYPE[entry.role];
  return {
    ...(nodeType === undefined ? {} : { [LABEL.nodeType]: nodeType }),
    ...(entry.role === "spot" ? { [LABEL.spot]: "spot" } : {}),
    [poolLabel]: entry.label ?? entry.role,
  };
}

/** An unknown size is reported by the rules; this keeps them running meanwhile. */
function sizeOf(entry: PoolEntry, file: StackFile): VmSize {
  const gpus = entry.role === "gpu" ? 1 : 0;
  const assumed: VmSize = { name: entry.vmSize, cpu: 8, memoryGiB: 32, gpus, arch: "amd64", maxDataDisks: 8 };
  return findVmSize(entry.vmSize, file.vmSizes) ?? assumed;
}

function resolvePool(name: string, entry: PoolEntry, file: StackFile): Pool {
  const { nodes, labels, ...rest } = entry;
  const label = entry.label ?? entry.role;
  return {
    ...rest,
    ...(typeof nodes === "number" ? { min: nodes, max: nodes } : nodes),
    name,
    label,
    autoscaled: typeof nodes !== "number",
    mode: entry.role === "system" ? "System" : "User",
    vmSize: sizeOf(entry, file),
    zones: entry.zones.toSorted(),
    nodeLabels: { ...labels, ...ownLabels(entry, file.poolLabel) },
    taints: taintsOf(entry, { key: file.poolLabel, value: label, effect: "NoSchedule" }),
    kubernetesVersion: entry.kubernetesVersion ?? file.cluster.kubernetesVersion,
    subnetId: entry.subnetId ?? file.cluster.network.subnetId,
    managedBy: entry.managedBy ?? (entry.provisioner === "nap" ? "nap" : "vpa"),
  };
}

/** In the order of creation and upgrade. Pulumi sorts a file's keys, so the file's own order cannot count. */
export function resolvePools(file: StackFile): Pool[] {
  const pools = Object.entries(file.pools).map(([name, entry]) => resolvePool(name, entry, file));
  return sortBy(pools, (pool) => `${ROLE_ORDER.indexOf(pool.role)} ${pool.state} ${pool.name}`);
}

/** The label that stands for a role: the role's own name where a pool has it, else the first pool's. */
export function labelOfRole(pools: readonly Pool[], role: Role): string | undefined {
  const candidates = pools.filter((pool) => pool.role === role);
  const active = candidates.filter((pool) => pool.state === "active");
  return (active.find((pool) => pool.label === role) ?? active[0] ?? candidates[0])?.label;
}
