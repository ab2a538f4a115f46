// The node labels by which a pod can name a pool, or imply one.

import { commonNodeLabels } from "../azure/aks-node.ts";
import { unique } from "../collections.ts";
import { LABEL } from "../well-known.ts";
import type { Pool } from "./pool.ts";
import { isSpot } from "./roles.ts";
import type { Stack } from "./stack.ts";

/** The node labels by which a pod names a pool. */
export function namingKeys(poolLabel: string): string[] {
  return unique([poolLabel, LABEL.nodeType, LABEL.agentPool, LABEL.legacyAgentPool, LABEL.napPool]);
}

/** No label can have this value, so it stands for a missing one. */
export const NO_VALUE = "/";

const OLD_ZONE = "failure-domain.beta.kubernetes.io/zone";

export const ZONE_KEYS = [LABEL.zone, OLD_ZONE, LABEL.diskZone];

/** What a node outside any zone has under each key. */
export const NO_ZONE = { [LABEL.zone]: "0", [LABEL.diskZone]: "" };

/** Keys that always have the value of another. */
const ALIASES: Record<string, string> = {
  accelerator: LABEL.accelerator,
  "beta.kubernetes.io/arch": LABEL.arch,
  "beta.kubernetes.io/instance-type": LABEL.instanceType,
  "beta.kubernetes.io/os": LABEL.os,
  "metadata.name": LABEL.hostname,
  [OLD_ZONE]: LABEL.zone,
};

const DISTINGUISHING_KEYS = [
  ...[LABEL.mode, LABEL.spot, LABEL.priority, LABEL.capacityType, LABEL.accelerator, LABEL.hostname],
  ...Object.keys(NO_ZONE),
  ...[LABEL.instanceType, LABEL.napSize, LABEL.cpuCount, LABEL.os, LABEL.arch, LABEL.osSku],
];

/** Every node of a cluster has these, with one value. */
export const CLUSTER_WIDE_KEYS = [
  "failure-domain.beta.kubernetes.io/region",
  "kubernetes.azure.com/cluster",
  "kubernetes.azure.com/role",
  "topology.kubernetes.io/region",
];

/** Each key whose values the stack file decides, with the key under which `possibleLabels` lists them. */
export function knownKeys({ poolLabel, pools }: Stack): Record<string, string> {
  const own = [
    ...namingKeys(poolLabel),
    ...DISTINGUISHING_KEYS,
    ...pools.flatMap((pool) => Object.keys(pool.nodeLabels)),
  ];
  return { ...Object.fromEntries(own.map((key) => [key, key])), ...ALIASES };
}

export const zonesOfRegion = ({ location }: Stack): string[] => [1, 2, 3].map((zone) => `${location}-${zone}`);

function possibleZones(stack: Stack, { zones, provisioner }: Pool, none: string): string[] {
  if (zones.length > 0) return zones.map((zone) => `${stack.location}-${zone}`);
  return provisioner === "nap" ? [none, ...zonesOfRegion(stack)] : [none];
}

function osSkus({ cluster }: Stack, { osSku }: Pool): string[] {
  if (osSku) return unique([osSku.replace(/\d+$/, ""), osSku]);
  return cluster.adopted ? ["Ubuntu", "AzureLinux"] : ["Ubuntu"];
}

/** The values that a node of the pool may have, for each known key that it has at all. */
export function possibleLabels(stack: Stack, pool: Pool): Record<string, string[]> {
  const known = knownKeys(stack);
  const common = Object.entries(commonNodeLabels(pool)).filter(([key]) => known[key] === key);
  const { name: size } = pool.vmSize;
  return {
    ...Object.fromEntries(common.map(([key, value]) => [key, [value]])),
    ...Object.fromEntries(Object.entries(NO_ZONE).map(([key, none]) => [key, possibleZones(stack, pool, none)])),
    [LABEL.osSku]: osSkus(stack, pool),
    // Azure documents this label for regular nodes, and older ones lack it.
    ...(!isSpot(pool) && { [LABEL.priority]: ["regular", NO_VALUE] }),
    // A pool that was made by hand has its size as it was typed.
    ...(stack.cluster.adopted && { [LABEL.instanceType]: [size, size.toLowerCase()] }),
  };
}
