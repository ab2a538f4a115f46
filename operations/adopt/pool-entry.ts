// Guesses a stack file entry for a pool that exists.
import { type LivePool, TAG } from "../../model/agent-pool.ts";
import type { Role } from "../../model/pool.ts";
import { isReservedLabel } from "../../model/rules/pools.ts";
import { isHard, parseTaint } from "../../model/taints.ts";
import { compareVersions, minorOf } from "../../model/version.ts";
import { findVmSize } from "../../model/vm-sizes.ts";
import { LABEL } from "../../model/well-known.ts";

export function whyUnmanageable({ type, osType, mode, vmSize = "" }: LivePool): string | undefined {
  if (type && type !== "VirtualMachineScaleSets") return `it is of type ${type}, and only scale sets are managed`;
  if (osType === "Windows") return "it runs Windows";
  if (mode && mode !== "System" && mode !== "User") return `it is in ${mode} mode`;
  return findVmSize(vmSize)
    ? undefined
    : `its size ${vmSize} is unknown; describe that under aks-platform:vmSizes and add the pool by hand`;
}

export function guessRole(pool: LivePool, poolLabel: string, isFirst: boolean): { role: Role; because: string } {
  const hints = `${pool.name} ${pool.nodeLabels?.[poolLabel] ?? ""}`;
  if (pool.mode === "System") return { role: "system", because: "it is in System mode" };
  if (!pool.mode && isFirst) return { role: "system", because: "it is the first pool and states no mode" };
  if (pool.scaleSetPriority === "Spot") return { role: "spot", because: "it has spot priority" };
  if (findVmSize(pool.vmSize ?? "")?.gpus) return { role: "gpu", because: "its size has GPUs" };
  if (/plat|infra/.test(hints)) return { role: "platform", because: "of its name or label" };
  const isTainted = pool.nodeTaints?.flatMap((taint) => parseTaint(taint) ?? []).some(isHard);
  return isTainted
    ? { role: "exclusive", because: "it has a taint" }
    : { role: "apps", because: "it is an untainted user pool" };
}

const nonEmpty = <T extends object>(value: T | undefined): T | undefined =>
  value && Object.keys(value).length > 0 ? value : undefined;

function upgradeKeys({ upgradeSettings: { maxSurge, maxUnavailable } = {} }: LivePool, role: Role): object {
  const inPlace = role !== "system" && Number.parseInt(maxUnavailable ?? "0", 10) > 0;
  return { maxSurge: maxSurge || undefined, maxUnavailable: inPlace ? maxUnavailable : undefined };
}

/** Every create-only property is stated as it is live, so that nothing is replaced. */
export function poolEntry(
  pool: LivePool,
  role: Role,
  poolLabel: string,
  clusterVersion: string,
): Record<string, unknown> {
  const label = pool.nodeLabels?.[poolLabel] ?? (role === "exclusive" ? pool.name : role);
  const labels = Object.entries(pool.nodeLabels ?? {}).filter(
    ([key]) => key !== poolLabel && key !== LABEL.nodeType && !isReservedLabel(key),
  );
  const version = pool.orchestratorVersion ?? clusterVersion;
  const trails =
    minorOf(version) < minorOf(clusterVersion) ||
    (compareVersions(version, clusterVersion) < 0 && clusterVersion.split(".").length > 2);
  return {
    role,
    label: label === role ? undefined : label,
    vmSize: pool.vmSize,
    nodes: pool.enableAutoScaling ? { min: pool.minCount, max: pool.maxCount } : pool.count,
    zones: pool.availabilityZones?.toSorted() ?? [],
    maxPods: pool.maxPods,
    taints: pool.nodeTaints ?? [],
    labels: nonEmpty(Object.fromEntries(labels)),
    tags: nonEmpty(
      Object.fromEntries(Object.entries(pool.tags ?? {}).filter(([key]) => !Object.values<string>(TAG).includes(key))),
    ),
    // A pool that an earlier state owned would otherwise pass for one that is in this state.
    import: pool.tags?.[TAG.owner] ? true : undefined,
    kubernetesVersion: trails ? version : undefined,
    osDiskSizeGB: pool.osDiskSizeGB || undefined,
    osDiskType: pool.osDiskType,
    subnetId: pool.vnetSubnetID,
    ...(role === "spot" ? { spotMaxPrice: pool.spotMaxPrice } : upgradeKeys(pool, role)),
  };
}
