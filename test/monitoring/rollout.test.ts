import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { rolloutCheck } from "../../operations/rollout/rollout.ts";
import { cliJson, namesWithRule } from "../support/cli.ts";
import { seriesOf, startPrometheus } from "../support/prometheus.ts";
import { shipped, stackOf } from "../support/stacks.ts";

const STACK = stackOf(shipped("prod"));
const STEPS = 32 * 24 * 15;

/** 32 good days, a sample every four minutes. */
const HEALTHY = {
  'up{job="vpa-coordinator"}': 1,
  'up{job="kyverno-svc-metrics"}': 1,
  vpa_nap_circuit_breaker_open: 0,
  'vpa_nap_conflict_detected{pool="apps"}': 0,
  'vpa_nap_evictions_total{pool="apps"}': (step) => Math.floor(step / 15),
  'vpa_nap_node_changes_total{pool="apps",reason="scaling"}': (step) => Math.floor(step / 100),
  'vpa_nap_vpas{mode="Off",recommending="true"}': 4,
  'vpa_nap_recommendation{namespace="a",container="main",resource="cpu"}': (step) => 1 + (step % 2) / 10,
  // Two API server replicas, each with a count that stands still, answer in turn.
  'apiserver_validating_admission_policy_check_total{policy="guard-pod-pools",enforcement_action="deny"}': (step) =>
    1 + (step % 2),
  'kube_deployment_spec_replicas{namespace="a",deployment="web"}': 2,
  'kube_deployment_status_replicas_available{namespace="a",deployment="web"}': 2,
};

const TROUBLED = {
  ...HEALTHY,
  'up{job="vpa-coordinator"}': (step) => Number(step > STEPS - 3000),
  vpa_nap_circuit_breaker_open: (step) => Number(step === STEPS - 200),
  'vpa_nap_conflict_detected{pool="apps"}': (step) => Number(step > STEPS - 1000),
  'vpa_nap_evictions_total{pool="apps"}': (step) => Math.floor(step / 15) + Math.max(0, step - STEPS + 100),
  'vpa_nap_node_changes_total{pool="apps",reason="scaling"}': (step) => (step > STEPS - 500 ? 9 : 0),
  'vpa_nap_vpas{mode="Off",recommending="true"}': (step) => Number(step > STEPS - 1000),
  'vpa_nap_recommendation{namespace="a",container="main",resource="cpu"}': (step) => 1 + (step % 2) * 2,
  'kube_deployment_status_replicas_available{namespace="a",deployment="web"}': (step) => Number(step % 100 > 1),
  'kyverno_validating_policy_results_total{policy_name="guard-pod-pools",result="fail",execution_cause="admission_request"}':
    (step) => Math.floor(step / 15),
};

describe("rollout check", () => {
  async function missedByPhase(definitions, values) {
    const prometheus = await startPrometheus();
    try {
      if (definitions)
        await prometheus.write(seriesOf(definitions, { end: Date.now(), steps: STEPS, stepMs: 240_000 }));
      const results = await Promise.all(
        [0, 1, 2, 3].map((phase) => rolloutCheck(STACK, { url: prometheus.url, phase, values, queries: {} })),
      );
      return results.map((result) => namesWithRule(result, "no-go"));
    } finally {
      await prometheus.stop();
    }
  }

  it("says go in every phase after a good month", async () => {
    assert.deepEqual(await missedByPhase(HEALTHY, { cost: 4 }), [[], [], [], []]);
  });

  it("names each criterion that a bad month misses", async () => {
    assert.deepEqual(await missedByPhase(TROUBLED, { cost: -12 }), [
      ["baseline", "churn"],
      ["completeness", "recommendations", "volatility"],
      ["availability-week", "conflicts-week", "cost", "evictions"],
      ["availability-month", "conflicts-month", "stable", "violations"],
    ]);
  });

  it("takes missing data as no-go", async () => {
    assert.deepEqual(
      (await missedByPhase(undefined, {})).map((missed) => missed.length),
      [3, 4, 5, 5],
    );
  });

  it("sends its bearer token, and says so when it is refused", async () => {
    const tokens = new Set();
    const server = createServer(({ headers }, response) =>
      response.writeHead(tokens.add(headers.authorization) && 401).end(),
    ).listen(0, "127.0.0.1");
    await once(server, "listening");
    const result = await cliJson(
      "rollout",
      "check",
      "--prometheus",
      `http://127.0.0.1:${server.address().port}`,
      "--token",
      "s3cret",
    );
    server.close();
    assert.deepEqual([result.exitCode, [...tokens]], [2, ["Bearer s3cret"]]);
    assert.match(result.summary, /answered 401.*PROMETHEUS_TOKEN/);
  });
});
