// What one node costs in a month: its VM and its OS disk.
import type { Provisioner } from "../azure/allocatable.ts";
import { refusesPremiumDisks } from "../azure/disks.ts";
import { ephemeralDiskGiB } from "../azure/local-disk.ts";
import type { VmSize } from "../azure/vm-sizes.ts";
import { monthlyRate, type Prices } from "./prices.ts";

/** A stack's `Pool` is one, with `spot: isSpot(pool)` added. */
export interface BilledNode {
  vmSize: VmSize;
  spot?: boolean;
  osDiskType?: "Managed" | "Ephemeral";
  osDiskSizeGB?: number;
  provisioner?: Provisioner;
}

export interface OsDisk {
  /** `Ephemeral`, a premium tier such as `P10`, or `Standard` for a size that takes no premium disk. */
  type: string;
  /** We do not know the size's local disk. If that holds the OS, AKS bills no disk. */
  mayBeEphemeral: boolean;
}

/** An amount is `undefined` where there is no price. */
export interface NodeCost {
  compute: number | undefined;
  disk: number | undefined;
  osDisk: OsDisk;
}

const TIER_BY_GIB = { P4: 32, P6: 64, P10: 128, P15: 256, P20: 512, P30: 1024, P40: 2048 };
const SMALLEST_DEFAULT_GIB = 128;

// https://learn.microsoft.com/azure/aks/concepts-storage#default-os-disk-sizing
function defaultGiB({ vmSize: { cpu }, provisioner }: BilledNode): number {
  if (provisioner === "nap" || cpu < 8) return SMALLEST_DEFAULT_GIB;
  if (cpu < 16) return 256;
  return cpu < 64 ? 512 : 1024;
}

/** Left to choose, AKS takes an ephemeral disk wherever the size has room for it. */
function osDiskOf(node: BilledNode): OsDisk {
  const { vmSize, osDiskType, osDiskSizeGB } = node;
  const room = ephemeralDiskGiB(vmSize);
  const fits = (room ?? 0) >= (osDiskSizeGB ?? SMALLEST_DEFAULT_GIB);
  if (osDiskType ? osDiskType === "Ephemeral" : fits) return { type: "Ephemeral", mayBeEphemeral: false };
  const gib = osDiskSizeGB ?? defaultGiB(node);
  const [tier = "P40"] = Object.entries(TIER_BY_GIB).find(([, most]) => gib <= most) ?? [];
  return {
    type: refusesPremiumDisks(vmSize.name) ? "Standard" : tier,
    mayBeEphemeral: !osDiskType && room === undefined,
  };
}

export function nodeCost(prices: Prices, node: BilledNode): NodeCost {
  const osDisk = osDiskOf(node);
  return {
    compute: monthlyRate(prices, node.spot ? "spot" : "vm", node.vmSize.name),
    disk: osDisk.type === "Ephemeral" ? 0 : monthlyRate(prices, "disk", osDisk.type),
    osDisk,
  };
}
