import { unique } from "../../model/collections.ts";
import { exemptNamespaces, OWN_NAMESPACES } from "../../model/stack/exemptions.ts";
import { isSystem } from "../../model/stack/roles.ts";
import { napPools, platformLabel, type Stack, withoutReplacedPools } from "../../model/stack/stack.ts";
import { COORDINATOR_METRIC } from "../../model/vpa/control.ts";
import { JOB, KYVERNO_METRIC, STATE_METRIC } from "./metrics.ts";
import { countOver, oneOf, type PromQl } from "./promql.ts";
import * as query from "./queries.ts";

export interface Alert {
  name: string;
  severity: "warning" | "critical";
  expression: PromQl;
  /** How long the expression must hold first. */
  forMinutes: number;
  summary: string;
}

export interface AlertGroup {
  name: string;
  alerts: Alert[];
}

const down = (job: string): PromQl => `absent(up{job="${job}"} == 1)`;

function policyErrors(): PromQl {
  return Object.values(KYVERNO_METRIC)
    .map((metric) => `sum by (policy_name) (${countOver(`${metric}{result="error"}`, "15m")}) > 0`)
    .join(" or ");
}

function placementAlerts(stack: Stack): Alert[] {
  const systemNodes = query.poolNodes(stack, ...unique(stack.pools.filter(isSystem).map(({ label }) => label)));
  const welcome = exemptNamespaces(stack).filter((name) => !OWN_NAMESPACES.includes(name));
  const foreign = `${STATE_METRIC.podInfo}{${oneOf("namespace", welcome, "!~")}, created_by_kind!~"DaemonSet|Node"}`;
  const platform = query.poolNodes(stack, platformLabel(stack));
  const [allocatable, largestNode] = (["sum", "max"] as const).map((aggregate) =>
    query.byPool(aggregate, query.NODE_ALLOCATABLE, platform),
  );
  return [
    {
      name: "KyvernoDown",
      severity: "critical",
      forMinutes: 5,
      expression: down(JOB.kyverno),
      summary: "No Kyverno admission controller is up.",
    },
    {
      name: "PolicyErrors",
      severity: "warning",
      forMinutes: 5,
      expression: policyErrors(),
      summary: "An admission policy fails to evaluate.",
    },
    {
      name: "PolicyViolations",
      severity: "warning",
      forMinutes: 0,
      expression: `${query.violations(stack, "1d")} >= ${query.MOST_VIOLATIONS_PER_DAY}`,
      summary: "{{ $value }} requests broke a policy in the last day.",
    },
    {
      name: "PodsPending",
      severity: "warning",
      forMinutes: 15,
      expression: query.PENDING_PODS,
      summary: "Pod {{ $labels.namespace }}/{{ $labels.pod }} is Pending.",
    },
    {
      name: "ForeignPodsOnSystemPool",
      severity: "warning",
      forMinutes: 15,
      expression: `count by (namespace) (max by (namespace, pod, node) (${foreign}) and on (node) ${systemNodes} and on (namespace, pod) ${query.ACTIVE_PODS})`,
      summary: "Namespace {{ $labels.namespace }} has {{ $value }} pods on system nodes.",
    },
    {
      name: "PlatformCannotLoseNode",
      severity: "warning",
      forMinutes: 30,
      expression: `${query.byPool("sum", query.CONTAINER_REQUESTS, platform)} > ${allocatable} - ${largestNode}`,
      summary: "Pool {{ $labels.pool }} has too little {{ $labels.resource }} to lose a node.",
    },
    {
      name: "UnlabelledNodes",
      severity: "warning",
      forMinutes: 15,
      expression: `max by (node) (${STATE_METRIC.nodeInfo}) unless on (node) ${query.poolNodes(stack)}`,
      summary: "Node {{ $labels.node }} has no pool label.",
    },
  ];
}

function vpaAlerts(stack: Stack): Alert[] {
  const { oscillations, nodeChanges, recommendation, consolidationBlocked, breakerOpen } = COORDINATOR_METRIC;
  const requested = (shift: string): PromQl =>
    `avg by (namespace, container, resource) (${STATE_METRIC.requests}{resource=~"cpu|memory"}${shift})`;
  const recommended = `avg by (namespace, container, resource) (${recommendation})`;
  const quota = (type: string): PromQl =>
    `max by (namespace, resourcequota, resource) (${STATE_METRIC.quota}{type="${type}"})`;
  const container = "{{ $labels.resource }} requests of {{ $labels.namespace }}/{{ $labels.container }}";
  const blocked: Alert = {
    name: "NapConsolidationBlocked",
    severity: "warning",
    forMinutes: 10,
    expression: `max(${consolidationBlocked}) > 0`,
    summary: "NAP is kept from disrupting {{ $value }} nodes.",
  };
  return [
    {
      name: "CoordinatorDown",
      severity: "critical",
      forMinutes: 5,
      expression: down(JOB.coordinator),
      summary: "The coordinator is down, so VPA evicts nothing.",
    },
    {
      name: "VpaNapConflict",
      severity: "warning",
      forMinutes: 0,
      expression: `${query.conflicts("15m")} > 0`,
      summary: "Node changes followed VPA evictions in pool {{ $labels.pool }}.",
    },
    {
      name: "VpaBreakerOpen",
      severity: "critical",
      forMinutes: 1,
      expression: `max(${breakerOpen}) == 1`,
      summary: "The VPA circuit breaker is open.",
    },
    {
      name: "VpaEvictionStorm",
      severity: "critical",
      forMinutes: 2,
      expression: `${query.evictions("10m")} > 20`,
      summary: "VPA evicted {{ $value }} pods in 10 minutes.",
    },
    {
      name: "NodeChurn",
      severity: "critical",
      forMinutes: 5,
      expression: `${query.NODE_CHANGES_PER_HOUR} > ${query.MOST_NODE_CHANGES_PER_HOUR}`,
      summary: "{{ $value }} nodes came or went in an hour, by {{ $labels.reason }}.",
    },
    {
      name: "QuotaNearlyFull",
      severity: "critical",
      forMinutes: 5,
      expression: `${quota("used")} / (${quota("hard")} > 0) > 0.95`,
      summary: "Namespace {{ $labels.namespace }} has used over 95% of its {{ $labels.resource }} quota.",
    },
    {
      name: "VpaOscillatesWhileNodesScale",
      severity: "warning",
      forMinutes: 10,
      expression: `sum(increase(${oscillations}[30m])) > 0 and sum(increase(${nodeChanges}{reason="scaling"}[30m])) > 0`,
      summary: "VPA recommendations swing back and forth while nodes scale.",
    },
    {
      name: "VpaRequestsGrowing",
      severity: "warning",
      forMinutes: 15,
      expression: `${requested("")} > 1.3 * ${requested(" offset 1h")} and ${recommended}`,
      summary: `The ${container} grew over 30% in an hour.`,
    },
    {
      name: "VpaDriftFromRecommendation",
      severity: "warning",
      forMinutes: 30,
      expression: `abs(${requested("")} / ${recommended} - 1) > 0.2`,
      summary: `The ${container} are over 20% from the recommendation.`,
    },
    ...(napPools(stack).length > 0 ? [blocked] : []),
  ];
}

/** The one list of rules, for either backend. Azure takes at most 20 in a group. */
export function alertGroups(declared: Stack): AlertGroup[] {
  const stack = withoutReplacedPools(declared);
  return [
    { name: "placement", alerts: placementAlerts(stack) },
    ...(stack.vpa ? [{ name: "vpa-nap", alerts: vpaAlerts(stack) }] : []),
  ];
}

export function annotationsOf({ docsUrl }: Stack, { name, summary }: Alert): Record<string, string> {
  // Prometheus runs annotations as templates.
  const base = docsUrl.replaceAll("{", "%7B").replaceAll("}", "%7D");
  return { summary, runbook_url: `${base}/alerts.md#${name.toLowerCase()}` };
}

/** The groups of a Prometheus rule file, which are also those of a PrometheusRule. */
export function prometheusRuleGroups(stack: Stack): object[] {
  return alertGroups(stack).map(({ name, alerts }) => ({
    name: `aks-platform-${name}`,
    rules: alerts.map((alert) => ({
      alert: alert.name,
      expr: alert.expression,
      for: `${alert.forMinutes}m`,
      labels: { severity: alert.severity },
      annotations: annotationsOf(stack, alert),
    })),
  }));
}
