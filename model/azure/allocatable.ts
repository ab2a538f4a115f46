import { sum } from "../collections.ts";
import { MIB } from "../kubernetes/quantity.ts";
import type { VmSize } from "./vm-sizes.ts";

export type Provisioner = "agentPool" | "nap";

export interface NodeShape {
  vmSize: VmSize;
  maxPods: number;
  provisioner: Provisioner;
}

/** Millicores and bytes. */
export interface Resources {
  cpu: number;
  memory: number;
}

type Bands = readonly (readonly [upTo: number, rate: number])[];

// https://learn.microsoft.com/azure/aks/node-resource-reservations
const MILLICORES_PER_CORE: Bands = [
  [1, 60],
  [2, 40],
  [4, 20],
  [Number.POSITIVE_INFINITY, 10],
];
const NAP_SHARE_PER_GIB: Bands = [
  [4, 0.25],
  [8, 0.2],
  [16, 0.1],
  [128, 0.06],
  [Number.POSITIVE_INFINITY, 0.02],
];

function banded(amount: number, bands: Bands): number {
  return sum(
    bands.map(([upTo, rate], index) => Math.max(0, Math.min(amount, upTo) - (bands[index - 1]?.[0] ?? 0)) * rate),
  );
}

function agentPoolMiB({ vmSize, maxPods }: NodeShape): number {
  const nominal = vmSize.memoryGiB * 1024;
  // The kernel and firmware keep some memory. This line lies just under every real node that we have figures for.
  const reported = nominal - 120 - 19.5 * vmSize.memoryGiB;
  return reported - Math.min(20 * maxPods + 50, nominal / 4) - 100;
}

/** NAP still sizes nodes by the rule that agent pools left behind in 1.29, and ignores `maxPods`. */
function napMiB({ vmSize }: NodeShape): number {
  return vmSize.memoryGiB * 1024 * 0.925 - banded(vmSize.memoryGiB, NAP_SHARE_PER_GIB) * 1024 - 750;
}

/** What one node offers to pods, DaemonSets included. A snapshot's own figure is better where there is one. */
export function allocatable(shape: NodeShape): Resources {
  const mib = shape.provisioner === "nap" ? napMiB(shape) : agentPoolMiB(shape);
  return {
    cpu: shape.vmSize.cpu * 1000 - banded(shape.vmSize.cpu, MILLICORES_PER_CORE),
    memory: Math.max(0, Math.floor(mib)) * MIB,
  };
}
