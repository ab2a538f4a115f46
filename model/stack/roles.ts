// What each pool role means. Code asks this table and compares no role's name, so a new role is one row.
import type { Labels } from "../kubernetes/objects.ts";
import { GPU_TAINT, SPOT_TAINT, SYSTEM_TAINT, type Taint } from "../kubernetes/taints.ts";
import { LABEL } from "../well-known.ts";

interface RoleMeaning {
  mode: "System" | "User";
  priority: "Regular" | "Spot";
  /** Node labels besides the pool label and `node-type`. */
  labels?: Labels;
  /** Used when the pool lists no `taints`. "own label" is the pool's label as a NoSchedule taint. */
  defaultTaint?: Taint | "own label";
  /** Azure writes this taint into the pool, and refuses an update that leaves it out. */
  forcedTaint?: Taint;
  /**
   * The nodes' `node-type`, and the `workload-type` by which a namespace picks the pool for itself.
   * A role without one is granted only in the stack file.
   */
  nodeType?: string;
  needsGpus?: boolean;
  /** Kyverno and the stack's other pods go to the role with the lowest rank that has a pool. */
  stackPodsRank?: number;
}

/** Pools are created and upgraded in the order of these rows. */
const MEANINGS = {
  system: { mode: "System", priority: "Regular", defaultTaint: SYSTEM_TAINT, stackPodsRank: 3 },
  platform: { mode: "User", priority: "Regular", stackPodsRank: 1 },
  apps: { mode: "User", priority: "Regular", nodeType: "worker", stackPodsRank: 2 },
  spot: { mode: "User", priority: "Spot", nodeType: "spot", labels: { [LABEL.spot]: "spot" }, forcedTaint: SPOT_TAINT },
  gpu: { mode: "User", priority: "Regular", nodeType: "gpu", defaultTaint: GPU_TAINT, needsGpus: true },
  exclusive: { mode: "User", priority: "Regular", defaultTaint: "own label" },
} satisfies Record<string, RoleMeaning>;

export type Role = keyof typeof MEANINGS;

export const ROLES: Readonly<Record<Role, RoleMeaning>> = MEANINGS;
export const ROLE_NAMES = Object.keys(ROLES) as [Role, ...Role[]];

/** Takes the pods of a namespace that picks no pool, and those that fall back from spot. */
export const DEFAULT_ROLE: Role = "apps";

export const isSystem = ({ role }: { role: Role }): boolean => ROLES[role].mode === "System";
export const isSpot = ({ role }: { role: Role }): boolean => ROLES[role].priority === "Spot";

export function roleOfNodeType(nodeType: string): Role | undefined {
  return ROLE_NAMES.find((role) => ROLES[role].nodeType === nodeType);
}

/** The roles that may run the stack's own pods, the preferred one first. */
export const STACK_POD_ROLES: readonly Role[] = ROLE_NAMES.filter((role) => ROLES[role].stackPodsRank).sort(
  (a, b) => (ROLES[a].stackPodsRank ?? 0) - (ROLES[b].stackPodsRank ?? 0),
);
