// The go/no-go criteria for leaving each rollout phase.
import type { Stack } from "../../model/stack/stack.ts";
import { COORDINATOR_METRIC } from "../../model/vpa/control.ts";
import { JOB, STATE_METRIC } from "./metrics.ts";
import type { PromQl } from "./promql.ts";
import * as query from "./queries.ts";

export interface Criterion {
  id: string;
  title: string;
  /** Absent for a figure that Prometheus does not have. */
  query?: PromQl;
  comparison: "<" | "<=" | ">" | ">=";
  target: number;
  unit: string;
  /** What our query cannot see. */
  misses?: string;
}

const { conflicts, breakerOpen, recommendation, vpas, evictions } = COORDINATOR_METRIC;

/** Days, of the last 31, in which the expression had a value. Azure refuses a query that spans over 32. */
const daysWith = (expression: PromQl): PromQl => `count_over_time((${expression})[31d:1h]) / 24`;

/** Deployments that should have a ready pod, and the share of them that do. */
function availability(window: string): PromQl {
  const each = (metric: string): PromQl => `max by (namespace, deployment) (${metric})`;
  return `100 * avg_over_time(avg((${each(STATE_METRIC.availableReplicas)} > bool 0) and (${each(STATE_METRIC.replicas)} > 0))[${window}:5m])`;
}

function criteria(stack: Stack): Record<string, Omit<Criterion, "id">> {
  const coordinatorUp = `max(up{job="${JOB.coordinator}"}) == 1`;
  const conflictsIn = (window: string): PromQl => `sum(increase(${conflicts}[${window}]))`;
  const evictionsIn = (shift: string): PromQl => `sum(increase(${evictions}[7d]${shift}))`;
  const churning = `max(${query.NODE_CHANGES_PER_HOUR}) > bool ${query.MOST_NODE_CHANGES_PER_HOUR}`;
  const none = { comparison: "<=", target: 0, unit: "" } as const;
  const days = (title: string, expression: PromQl, target: number) =>
    ({ title, query: daysWith(expression), comparison: ">=", target, unit: " days" }) as const;
  const percent = (title: string, comparison: "<" | ">", target: number, expression?: PromQl) => ({
    title,
    query: expression,
    comparison,
    target,
    unit: "%",
  });
  return {
    breaker: { ...none, title: "Circuit breaker open now", query: `max(${breakerOpen})` },
    baseline: days("Baseline recorded", coordinatorUp, 30),
    churn: {
      ...none,
      title: "Critical node churn in 7 days",
      query: `5 * sum_over_time((${churning})[7d:5m])`,
      unit: " minutes",
    },
    recommendations: days("Recommendations recorded", `sum(${vpas}{recommending="true"}) > 0`, 14),
    volatility: percent(
      "Volatility of recommendations over 14 days",
      "<",
      30,
      `100 * avg(stddev_over_time(${recommendation}[14d]) / avg_over_time(${recommendation}[14d]))`,
    ),
    completeness: percent(
      "Data complete over 14 days",
      ">",
      95,
      `100 * count_over_time((${coordinatorUp})[14d:5m]) / ${14 * 24 * 12}`,
    ),
    "conflicts-week": { ...none, title: "Conflicts in 7 days", query: conflictsIn("7d") },
    "conflicts-month": { ...none, title: "Conflicts in 30 days", query: conflictsIn("30d") },
    "conflicts-day": { ...none, title: "Conflicts in 24 hours", query: conflictsIn("1d") },
    "availability-week": percent("Availability over 7 days", ">", 99.9, availability("7d")),
    "availability-month": percent("Availability over 30 days", ">", 99.95, availability("30d")),
    cost: percent("Cost variance", "<", 10),
    evictions: percent(
      "VPA evictions, growth on the week before",
      "<",
      20,
      `100 * (${evictionsIn("")} - ${evictionsIn(" offset 7d")}) / clamp_min(${evictionsIn(" offset 7d")}, 1)`,
    ),
    stable: {
      ...days("Stable (breaker never open), of the last 30", "", 30),
      query: `count_over_time((max(max_over_time(${breakerOpen}[1h])) == 0)[30d:1h]) / 24`,
    },
    violations: {
      title: "Policy violations in 24 hours",
      // The counters exist only after a first violation, so Kyverno's target shows that there is data at all.
      query: `${query.violations(stack, "1d")} and on () count(up{job="${JOB.kyverno}"} == 1)`,
      misses: "Requests that Kubernetes' own policies refused: they never reach Kyverno, which does the counting.",
      comparison: "<",
      target: query.MOST_VIOLATIONS_PER_DAY,
      unit: "",
    },
    velocity: {
      title: "Tenants that joined in 7 days",
      query: `100 * (count(count by (namespace) (${recommendation}) unless count by (namespace) (${recommendation} offset 7d)) or vector(0)) / count(count by (namespace) (${STATE_METRIC.replicas}))`,
      comparison: "<=",
      target: 20,
      unit: "%",
    },
  };
}

const TO_LEAVE_PHASE = [
  ["baseline", "churn"],
  ["recommendations", "volatility", "completeness"],
  ["conflicts-week", "availability-week", "cost", "evictions"],
  ["stable", "conflicts-month", "availability-month", "violations"],
];

const SUCCESS_METRICS = ["conflicts-day", "violations", "availability-month", "cost", "velocity"];

/** `gates` decide whether to leave the phase. `successMetrics` are shown beside them. */
export function rolloutCriteria(stack: Stack, phase: number): { gates: Criterion[]; successMetrics: Criterion[] } {
  const all = Object.entries(criteria(stack)).map(([id, criterion]) => ({ id, ...criterion }));
  const gates = ["breaker", ...(TO_LEAVE_PHASE[phase] ?? [])];
  return {
    gates: all.filter(({ id }) => gates.includes(id)),
    successMetrics: all.filter(({ id }) => SUCCESS_METRICS.includes(id) && !gates.includes(id)),
  };
}
