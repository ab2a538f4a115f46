// How many nodes Azure must find room for: in quota, in the pod range, and within AKS's limits.
import { agentPoolProperties } from "../azure/agent-pool.ts";
import { sum } from "../collections.ts";
import type { Pool } from "./pool.ts";
import type { Stack } from "./stack.ts";

export interface Demand {
  start: number;
  maximum: number;
  /** At the maximum, during an upgrade. */
  withSurge: number;
}

/** A share is rounded up, and no surge is larger than its pool. */
function surgeOf(stack: Stack, pool: Pool): number {
  const surge = agentPoolProperties(stack, pool).upgradeSettings?.maxSurge ?? "0";
  const amount = Number.parseInt(surge, 10);
  return Math.min(pool.max, surge.endsWith("%") ? Math.ceil((pool.max * amount) / 100) : amount);
}

export function nodesOf(stack: Stack, pool: Pool): Demand {
  if (pool.provisioner === "nap") return { start: 0, maximum: pool.max, withSurge: pool.max };
  return { start: pool.min, maximum: pool.max, withSurge: pool.max + surgeOf(stack, pool) };
}

/** Sums over the pools, each node counting as `weight`. Draining pools are left out: they are never created. */
export function demandOf(stack: Stack, pools = stack.pools, weight = (_: Pool): number => 1): Demand {
  const active = pools.filter(({ state }) => state === "active");
  const total = (key: keyof Demand): number => sum(active.map((pool) => nodesOf(stack, pool)[key] * weight(pool)));
  return { start: total("start"), maximum: total("maximum"), withSurge: total("withSurge") };
}
