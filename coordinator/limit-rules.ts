// Whether one eviction or resize may go ahead. Pure.

import { RESOURCES } from "../model/kubernetes/usage.ts";
import type { CoordinatorSettings } from "../model/vpa/control.ts";
import type { Action, CoordinatorState } from "../model/vpa/coordinator-state.ts";
import { tripReason } from "./breaker.ts";
import { HOUR, MINUTE } from "./time.ts";

export interface Refusal {
  rule: string;
  message: string;
  /** When asking again could succeed. */
  retryAt: number;
}

interface Question {
  state: CoordinatorState;
  action: Action;
  settings: CoordinatorSettings;
}

type Limit = (question: Question) => Refusal | undefined;

const breaker: Limit = ({ state, action, settings }) => {
  if (!state.breakerOpen && !tripReason(state, settings.breaker, action.at)) return undefined;
  return { rule: "breaker", message: "the VPA circuit breaker is open", retryAt: action.at + MINUTE };
};

const statefulSet: Limit = ({ action }) => {
  if (action.kind !== "eviction" || !action.workload.includes("/StatefulSet/")) return undefined;
  return {
    rule: "stateful-set",
    message: "VPA never evicts a StatefulSet's pods; use updateMode Initial",
    retryAt: action.at + HOUR,
  };
};

const nodeChange: Limit = ({ state, action, settings: { limits } }) => {
  const retryAt =
    (state.pools[action.pool]?.changedAt ?? Number.NEGATIVE_INFINITY) + limits.minutesAfterNodeChange * MINUTE;
  if (action.at >= retryAt) return undefined;
  return {
    rule: "node-change",
    message: `a node of pool ${action.pool} came or went in the last ${limits.minutesAfterNodeChange} minutes`,
    retryAt,
  };
};

function hourly(rule: string, where: string, limit: number, actions: Action[], now: number): Refusal | undefined {
  const recent = actions.filter(({ at }) => at > now - HOUR);
  if (recent.length < limit) return undefined;
  const retryAt = (recent[recent.length - limit]?.at ?? now) + HOUR;
  return { rule, message: `${where} has reached its limit of ${limit} VPA evictions and resizes an hour`, retryAt };
}

const perNamespace: Limit = ({ state, action: { namespace, at }, settings }) => {
  const own = state.actions.filter((earlier) => earlier.namespace === namespace);
  return hourly("namespace-limit", `namespace ${namespace}`, settings.limits.perNamespacePerHour, own, at);
};

const perCluster: Limit = ({ state, action, settings }) =>
  hourly("cluster-limit", "the cluster", settings.limits.perClusterPerHour, state.actions, action.at);

const historyOf = ({ state, action }: Question): Action[] =>
  state.actions.filter(({ workload }) => workload === action.workload);

const rounds: Limit = (question) => {
  const { roundMinutes, minutesBetweenRounds } = question.settings.limits;
  const { at: now, workload } = question.action;
  const times = historyOf(question).map(({ at }) => at);
  const retryAt = (times.at(-1) ?? Number.NEGATIVE_INFINITY) + minutesBetweenRounds * MINUTE;
  const roundStart = times.findLast(
    (at, index) => at - (times[index - 1] ?? Number.NEGATIVE_INFINITY) >= minutesBetweenRounds * MINUTE,
  );
  if (now >= retryAt || now - (roundStart ?? now) < roundMinutes * MINUTE) return undefined;
  return {
    rule: "workload-rest",
    message: `${workload} rests for ${minutesBetweenRounds} minutes between rounds`,
    retryAt,
  };
};

const reversal: Limit = (question) => {
  const { action, settings } = question;
  const previous = historyOf(question).findLast(({ at }) => at > action.at - HOUR);
  const reversed = RESOURCES.find((resource) => {
    const step = action.to[resource] - action.from[resource];
    const opposite = previous !== undefined && step * (previous.to[resource] - previous.from[resource]) < 0;
    return opposite && Math.abs(step) * 100 > action.from[resource] * settings.limits.maxReversalPercent;
  });
  if (!previous || !reversed) return undefined;
  const message = `it would reverse the last change to the ${reversed} of ${action.workload} by more than ${settings.limits.maxReversalPercent}% within the hour`;
  return { rule: "reversal", message, retryAt: previous.at + HOUR };
};

export function refusalOf(state: CoordinatorState, action: Action, settings: CoordinatorSettings): Refusal | undefined {
  for (const limit of [breaker, statefulSet, nodeChange, rounds, reversal, perNamespace, perCluster]) {
    const refusal = limit({ state, action, settings });
    if (refusal) return refusal;
  }
  return undefined;
}

/** Two hours cover every window that the settings allow. */
export function withAction(state: CoordinatorState, action: Action): CoordinatorState {
  return { ...state, actions: [...state.actions.filter(({ at }) => at > action.at - 2 * HOUR), action] };
}
