// Queries that alerts, gates and the dashboard share. `max by` keeps them right when a metric is scraped twice.
import type { Stack } from "../../model/stack/stack.ts";
import { COORDINATOR_METRIC } from "../../model/vpa/control.ts";
import { stackPolicies } from "../../policies/index.ts";
import { KYVERNO_METRIC, STATE_METRIC } from "./metrics.ts";
import { countOver, exportedLabel, oneOf, type PromQl } from "./promql.ts";

export const ACTIVE_PODS = `max by (namespace, pod) (${STATE_METRIC.podPhase}{phase=~"Pending|Running"} == 1)`;

export const PENDING_PODS = `max by (namespace, pod) (${STATE_METRIC.podPhase}{phase="Pending"}) == 1`;

export const CONTAINER_REQUESTS = `(max by (namespace, pod, container, node, resource) (${STATE_METRIC.requests}{resource=~"cpu|memory"}) and on (namespace, pod) ${ACTIVE_PODS})`;

export const NODE_ALLOCATABLE = `max by (node, resource) (${STATE_METRIC.allocatable}{resource=~"cpu|memory"})`;

/** 1 for each node with a pool label, as `{node, pool}`; of the given pools only, if any are given. */
export function poolNodes({ poolLabel }: Stack, ...pools: string[]): PromQl {
  const label = exportedLabel(poolLabel);
  const matcher = pools.length > 0 ? oneOf(label, pools) : `${label}!=""`;
  return `max by (node, pool) (label_replace(${STATE_METRIC.nodeLabels}{${matcher}}, "pool", "$1", "${label}", "(.*)"))`;
}

export function byPool(aggregate: "sum" | "max", perNode: PromQl, nodes: PromQl): PromQl {
  return `${aggregate} by (pool, resource) (${perNode} * on (node) group_left (pool) ${nodes})`;
}

/** Requests that broke a rule, as Kyverno counts them. One that a native policy denies never gets that far. */
export function violations(stack: Stack, window: string): PromQl {
  const rules = stackPolicies(stack).filter(({ type, only }) => type === "validation" && only !== "native");
  const names = rules.map(({ name }) => name);
  const failed = `${KYVERNO_METRIC.validating}{${oneOf("policy_name", names)}, result="fail", execution_cause="admission_request"}`;
  return `(max(sum by (job) (${countOver(failed, window)})) or vector(0))`;
}

export const conflicts = (window: string): PromQl =>
  `sum by (pool) (increase(${COORDINATOR_METRIC.conflicts}[${window}]))`;

export const evictions = (window: string): PromQl => `sum(increase(${COORDINATOR_METRIC.evictions}[${window}]))`;

export const NODE_CHANGES_PER_HOUR = `sum by (reason) (increase(${COORDINATOR_METRIC.nodeChanges}[1h]))`;
export const MOST_NODE_CHANGES_PER_HOUR = 5;
export const MOST_VIOLATIONS_PER_DAY = 5;
