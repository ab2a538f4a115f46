// What an import may do with the pools that a lost state left behind, and with no others.
import type { Finding } from "../model/findings.ts";
import type { Stack } from "../model/stack/stack.ts";
import { alreadyManaged, missingPool } from "../model/stack/unsafe-changes.ts";
import { reimportedPools } from "./agent-pool-plans.ts";
import type { LiveCluster } from "./live-cluster.ts";
import { missingFromFile, type OwnedPool } from "./owned-pools.ts";

/** For the state to remember from its first run: pools that bear the stack's mark by then are not of its making. */
export function inheritance(owned: readonly OwnedPool[]): Record<string, string> {
  const names = (kind: OwnedPool["provisioner"]): string =>
    owned.flatMap(({ name, provisioner }) => (provisioner === kind ? [name] : [])).join();
  return { imports: names("agentPool"), napPools: names("nap") };
}

/**
 * An inherited pool may be imported, or left out. If it has entered the state since, it has the id that an import
 * gives, and is retained while it is active.
 */
export function importFindings(
  stack: Stack,
  live: LiveCluster,
  owned: readonly OwnedPool[],
  remembered: Record<string, string> = {},
): Finding[] {
  if (!stack.cluster.adopted?.importing) return [];
  const inherited = { agentPool: remembered.imports?.split(",") ?? [], nap: remembered.napPools?.split(",") ?? [] };
  return [
    ...reimportedPools(stack, live)
      .filter((name) => !inherited.agentPool.includes(name))
      .map((name) => alreadyManaged(stack, name)),
    ...missingFromFile(stack, owned)
      .filter(({ name, provisioner, state }) => state === "active" && !inherited[provisioner].includes(name))
      .map((pool) => missingPool(stack, pool, "it is active")),
  ];
}
