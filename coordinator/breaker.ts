// Conflicts, and when the breaker opens and closes. Pure.

import type { CoordinatorSettings } from "../model/vpa/control.ts";
import type { Action, CoordinatorState } from "../model/vpa/coordinator-state.ts";
import { MINUTE } from "./time.ts";

type Settings = CoordinatorSettings["breaker"];

export interface PoolNodes {
  digest: string;
  /** NAP is replacing drifted nodes, which has nothing to do with VPA. */
  drifting: boolean;
}

/** Notes the pools whose nodes changed, and makes conflicts of the evictions that came shortly before. */
export function withNodes(
  state: CoordinatorState,
  seen: ReadonlyMap<string, PoolNodes>,
  settings: Settings,
  now: number,
): CoordinatorState {
  const isFirstLook = Object.keys(state.pools).length === 0;
  const digestOf = (pool: string): string => seen.get(pool)?.digest ?? "";
  const changed = [...new Set([...Object.keys(state.pools), ...seen.keys()])].filter(
    (pool) => state.pools[pool]?.nodes !== digestOf(pool),
  );
  if (changed.length === 0) return state;
  const pools = { ...state.pools };
  for (const pool of changed) pools[pool] = { nodes: digestOf(pool), ...(!isFirstLook && { changedAt: now }) };
  const provoked = ({ kind, pool, at, conflictAt }: Action): boolean =>
    kind === "eviction" &&
    conflictAt === undefined &&
    now - at <= settings.conflictWithinMinutes * MINUTE &&
    changed.includes(pool) &&
    !seen.get(pool)?.drifting;
  return {
    ...state,
    pools,
    actions: state.actions.map((action) =>
      !isFirstLook && provoked(action) ? { ...action, conflictAt: now } : action,
    ),
  };
}

export const isConflict = (action: Action): boolean => action.confirmed && action.conflictAt !== undefined;

function evictionsOf({ actions }: CoordinatorState): Action[] {
  return actions.filter(({ kind, confirmed }) => kind === "eviction" && confirmed);
}

/** Why the breaker should be open, if it should. */
export function tripReason(state: CoordinatorState, settings: Settings, now: number): string | undefined {
  const within = (minutes: number, time: number | undefined): boolean =>
    time !== undefined && time > Math.max(now - minutes * MINUTE, state.closedAt ?? Number.NEGATIVE_INFINITY);
  const conflicts = evictionsOf(state).filter(({ conflictAt }) =>
    within(settings.conflictWindowMinutes, conflictAt),
  ).length;
  if (conflicts >= settings.conflicts)
    return `${conflicts} VPA evictions were followed by node changes within ${settings.conflictWindowMinutes} minutes`;
  const evictions = evictionsOf(state).filter(({ at }) => within(settings.evictionWindowMinutes, at)).length;
  return evictions >= settings.evictions
    ? `${evictions} VPA evictions in ${settings.evictionWindowMinutes} minutes`
    : undefined;
}

/** `autoOpenedAt` is absent when a person opened the breaker, and then only a person closes it. */
export function mayClose(
  state: CoordinatorState,
  autoOpenedAt: number | undefined,
  settings: Settings,
  now: number,
): boolean {
  if (autoOpenedAt === undefined) return false;
  const lastTrouble = Math.max(autoOpenedAt, ...evictionsOf(state).map(({ at, conflictAt }) => conflictAt ?? at));
  return now - lastTrouble >= settings.quietMinutes * MINUTE;
}

export function withBreaker(state: CoordinatorState, open: boolean, now: number): CoordinatorState {
  if (state.breakerOpen === open) return state;
  return { ...state, breakerOpen: open, ...(!open && { closedAt: now }) };
}
