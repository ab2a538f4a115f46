import assert from "node:assert/strict";
import { alertGroups, prometheusRuleGroups } from "../../manifests/monitoring/alerts.ts";
import { dashboardJson } from "../../manifests/monitoring/dashboard.ts";
import { BREAKER_POLICY } from "../../policies/vpa/breaker.ts";
import { seriesOf, startPrometheus } from "../support/prometheus.ts";
import { shipped, stackOf } from "../support/stacks.ts";

const STACK = stackOf(shipped("examples/nap/Pulumi.nap.yaml"));
const ALERTS = alertGroups(STACK).flatMap(({ alerts }) => alerts);

// Each scenario lasts 120 minutes, and its series are functions of the minute.
const from = (start, after, before) => (minute) => (minute >= start ? after : before);
const rising = (start, perMinute) => (minute) => Math.max(0, minute - start) * perMinute;

const poolNode = (node, pool) => ({
  [`kube_node_info{node="${node}"}`]: 1,
  [`kube_node_labels{node="${node}",label_ameide_io_pool="${pool}"}`]: 1,
  [`kube_node_status_allocatable{node="${node}",resource="cpu"}`]: 4,
});
const podOn = (node, namespace, { kind = "ReplicaSet", phase = "Running", cpu = 1 } = {}) => ({
  [`kube_pod_info{node="${node}",namespace="${namespace}",pod="${node}-${kind}-${phase}",created_by_kind="${kind}"}`]: 1,
  [`kube_pod_status_phase{namespace="${namespace}",pod="${node}-${kind}-${phase}",phase="${phase}"}`]: 1,
  [`kube_pod_container_resource_requests{node="${node}",namespace="${namespace}",pod="${node}-${kind}-${phase}",container="main",resource="cpu"}`]:
    cpu,
});
const platform = (cpu) => ({
  ...poolNode("p1", "platform"),
  ...poolNode("p2", "platform"),
  ...podOn("p1", "a", { cpu }),
  ...podOn("p2", "a", { cpu }),
  ...podOn("p2", "a", { phase: "Succeeded" }),
});
/** The API server's address leads to another replica at each scrape, and each has its own count. */
const replicasInTurn = (labels) => ({
  [`apiserver_validating_admission_policy_check_total{job="apiserver",policy="guard-pod-pools",${labels}}`]: (minute) =>
    1 + (minute % 2),
});
const failures = (policy, count, { cause = "admission_request", job = "kyverno-svc-metrics" } = {}) => ({
  [`kyverno_validating_policy_results_total{job="${job}",policy_name="${policy}",result="fail",execution_cause="${cause}"}`]:
    from(100, count),
});
const quota = (used) => ({
  'kube_resourcequota{namespace="a",resource="cpu",type="hard"}': 100,
  'kube_resourcequota{namespace="a",resource="cpu",type="used"}': used,
});
const recommended = (cpu) => ({ 'vpa_nap_recommendation{namespace="a",container="main",resource="cpu"}': cpu });
const nodeChanges = (reason, value) => ({ [`vpa_nap_node_changes_total{pool="apps",reason="${reason}"}`]: value });
const swings = { vpa_nap_recommendation_oscillations_total: from(100, 1, 0) };

/** For each alert: series that must fire it, and series that must not. */
const SCENARIOS = {
  KyvernoDown: [
    [{ 'up{job="kyverno-svc-metrics"}': 0 }, { 'up{job="other"}': 1 }],
    [{ 'up{job="kyverno-svc-metrics",pod="a"}': 0, 'up{job="kyverno-svc-metrics",pod="b"}': 1 }],
  ],
  CoordinatorDown: [
    [{ 'up{job="vpa-coordinator"}': from(110, 0, 1) }],
    [{ 'up{job="vpa-coordinator"}': from(118, 0, 1) }],
  ],
  PolicyErrors: [
    [{ 'kyverno_mutating_policy_results_total{policy_name="place-pods",result="error"}': from(110, 1) }],
    [
      { 'kyverno_validating_policy_results_total{policy_name="x",result="fail"}': rising(0, 1) },
      replicasInTurn('error_type="out_of_budget"'),
    ],
  ],
  PolicyViolations: [
    [failures("guard-pod-pools", 5), { ...failures("guard-pod-pools", 3), ...failures("vpa-within-quota", 2) }],
    [
      replicasInTurn('enforcement_action="deny"'),
      { ...failures("guard-pod-pools", 4), ...failures("guard-pod-pools", 4, { job: "scraped-twice" }) },
      failures("guard-pod-pools", 9, { cause: "background_scan" }),
      { ...failures("someone-elses", 9), ...failures(BREAKER_POLICY, 9) },
    ],
  ],
  PodsPending: [
    [podOn("n", "a", { phase: "Pending" })],
    [{ 'kube_pod_status_phase{namespace="a",pod="p",phase="Pending"}': from(110, 1, 0) }],
  ],
  ForeignPodsOnSystemPool: [
    [{ ...poolNode("s", "system"), ...podOn("s", "argocd") }],
    [
      {
        ...poolNode("s", "system"),
        ...podOn("s", "kube-system"),
        ...podOn("s", "a", { kind: "DaemonSet" }),
        ...podOn("s", "a", { phase: "Succeeded" }),
        ...platform(1),
      },
    ],
  ],
  PlatformCannotLoseNode: [[platform(2.1)], [platform(1.9)]],
  UnlabelledNodes: [
    [{ 'kube_node_info{node="bare"}': 1, 'kube_node_labels{node="bare"}': 1 }],
    [poolNode("n", "apps")],
  ],
  VpaNapConflict: [
    [{ 'vpa_nap_conflict_detected{pool="apps"}': from(115, 1, 0) }],
    [{ 'vpa_nap_conflict_detected{pool="apps"}': from(60, 1, 0) }],
  ],
  VpaBreakerOpen: [
    [{ vpa_nap_circuit_breaker_open: from(118, 1, 0) }],
    [{ vpa_nap_circuit_breaker_open: from(118, 0, 1) }],
  ],
  VpaEvictionStorm: [
    [{ 'vpa_nap_evictions_total{pool="apps"}': rising(100, 3) }],
    [{ 'vpa_nap_evictions_total{pool="apps"}': rising(100, 1.5) }],
  ],
  NodeChurn: [
    [nodeChanges("scaling", from(100, 6, 0)), nodeChanges("drift", from(100, 6, 0))],
    [{ ...nodeChanges("scaling", from(100, 4, 0)), ...nodeChanges("drift", from(100, 4, 0)) }],
  ],
  QuotaNearlyFull: [[quota(96)], [quota(95)]],
  VpaOscillatesWhileNodesScale: [
    [{ ...swings, ...nodeChanges("scaling", from(100, 1, 0)) }],
    [{ ...swings, ...nodeChanges("scaling", 0), ...nodeChanges("drift", from(100, 1, 0)) }],
  ],
  VpaRequestsGrowing: [
    [{ ...podOn("n", "a", { cpu: from(100, 1.4, 1) }), ...recommended(1.4) }],
    [
      { ...podOn("n", "a", { cpu: from(100, 1.2, 1) }), ...recommended(1.2) },
      podOn("n", "a", { cpu: from(100, 2, 1) }),
    ],
  ],
  VpaDriftFromRecommendation: [
    [{ ...podOn("n", "a"), ...recommended(2) }],
    [{ ...podOn("n", "a"), ...recommended(1.1) }],
  ],
  NapConsolidationBlocked: [
    [{ vpa_nap_consolidation_blocked_nodes: 1 }],
    [{ vpa_nap_consolidation_blocked_nodes: from(115, 1, 0) }],
  ],
};

describe("each alert, in a real Prometheus", () => {
  let prometheus;
  let day = 0;

  before(async () => {
    prometheus = await startPrometheus({}, prometheusRuleGroups(STACK));
  });
  after(() => prometheus?.stop());

  /** Whether one series of the loaded rule held for the rule's whole waiting time. Scenarios lie days apart. */
  async function fires(name, definitions) {
    const rule = (await prometheus.api("rules")).groups.flatMap(({ rules }) => rules).find((one) => one.name === name);
    day += 3;
    const end = Date.UTC(2025, 0, day);
    await prometheus.write(seriesOf(definitions, { end, steps: 120, stepMs: 60_000 }));
    const { result } = await prometheus.api("query_range", {
      query: rule.query,
      start: end / 1000 - rule.duration,
      end: end / 1000,
      step: 60,
    });
    return result.some(({ values }) => values.length === rule.duration / 60 + 1);
  }

  for (const { name } of ALERTS) {
    it(`${name} fires when it must, and only then`, async () => {
      const [firing, quiet] = SCENARIOS[name];
      for (const series of quiet) assert.equal(await fires(name, series), false, Object.keys(series).join());
      for (const series of firing) assert.equal(await fires(name, series), true, Object.keys(series).join());
    });
  }

  it("and each of the dashboard's queries runs", async () => {
    const panels = JSON.parse(dashboardJson(STACK)).panels.filter(({ type }) => type !== "row");
    const end = Date.UTC(2026, 6, 1);
    await prometheus.write(seriesOf(platform(1), { end, steps: 5, stepMs: 60_000 }));
    const answers = await Promise.all(
      panels.map(({ targets }) => prometheus.api("query", { query: targets[0].expr, time: end / 1000 })),
    );
    assert.deepEqual([panels.length, answers[0].result[0].value[1], answers[1].result[0].value[1]], [11, "2", "0.25"]);
  });
});
