import type { Resources } from "../azure/allocatable.ts";
import { UserError } from "../errors.ts";
import type { ConfigMap } from "../kubernetes/objects.ts";

/** An eviction or resize that the rate limiter let through. Times are in milliseconds since 1970. */
export interface Action {
  at: number;
  kind: "eviction" | "resize";
  namespace: string;
  pod: string;
  uid: string;
  workload: string;
  pool: string;
  /** The pod's requests before, and what VPA was moving them to. */
  from: Resources;
  to: Resources;
  /** False until it is seen to have happened: a disruption budget may still refuse it. */
  confirmed: boolean;
  /** When a node change made a conflict of it. */
  conflictAt?: number;
}

/** What the coordinator must not forget in a restart. */
export interface CoordinatorState {
  version: 1;
  actions: Action[];
  /** By pool label. `nodes` is a digest of the pool's nodes, so that a change during a restart is noticed. */
  pools: Record<string, { nodes: string; changedAt?: number }>;
  breakerOpen: boolean;
  /** When the breaker last closed. What came before cannot open it again. */
  closedAt?: number;
}

export const STATE_KEY = "state.json";

export function readCoordinatorState(stored: ConfigMap | undefined): CoordinatorState {
  const text = stored?.data?.[STATE_KEY];
  if (text === undefined) return { version: 1, actions: [], pools: {}, breakerOpen: false };
  try {
    const state = JSON.parse(text) as CoordinatorState;
    if (state.version === 1 && Array.isArray(state.actions) && state.pools) return state;
  } catch {
    // Reported below, like any other content that is not ours.
  }
  // Starting afresh would hand out a second hour's worth of evictions.
  throw new UserError(
    `ConfigMap ${stored?.metadata.name} is damaged, or was written by a later release. Upgrade, or remove its key ${STATE_KEY} to reset the counts.`,
  );
}
