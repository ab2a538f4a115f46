import assert from "node:assert/strict";
import { waitFor } from "../../kube/wait.ts";
import { prometheusRuleGroups } from "../../manifests/monitoring/alerts.ts";
import { PRODUCERS } from "../../manifests/monitoring/metrics.ts";
import { cliJson, namesWithRule } from "../support/cli.ts";
import { attempt, churn, fromCoordinator, SWITCHES, updaterOf, workloadsIn } from "../support/coordinator.ts";
import { startPrometheus } from "../support/prometheus.ts";
import { clearOut, prodSandbox } from "../support/sandbox.ts";

describe("a real Prometheus that scrapes a sandbox", () => {
  let sandbox;
  let client;
  let file;
  let prometheus;

  const alertIs = (name, ...states) =>
    waitFor(
      `${name} to be ${states}`,
      async () =>
        (await prometheus.api("alerts")).alerts.some(
          ({ labels, state }) => labels.alertname === name && states.includes(state),
        ),
      { timeoutMs: 30_000 },
    );

  before(async () => {
    ({ sandbox, client, file } = await prodSandbox());
    const target = `127.0.0.1:${sandbox.record.coordinator.metrics}`;
    const scrape_configs = [{ job_name: "vpa-coordinator", static_configs: [{ targets: [target] }] }];
    // The breaker's alert waits a minute, which alerts.test.ts checks on recorded series.
    const groups = prometheusRuleGroups(file.stack).map((group) => ({
      ...group,
      rules: group.rules.map((rule) => (rule.alert === "VpaBreakerOpen" ? { ...rule, for: "1s" } : rule)),
    }));
    prometheus = await startPrometheus(
      { global: { scrape_interval: "500ms", evaluation_interval: "500ms" }, scrape_configs },
      groups,
    );
    await waitFor(
      "the target",
      async () => (await prometheus.api("query", { query: "sum(up)" })).result[0]?.value[1] === "1",
    );
  });
  after(async () => {
    await prometheus?.stop();
    await client.patch(SWITCHES, { data: { circuitBreakerActive: "false" } });
    await clearOut(client, "watched");
  });

  it("finds every metric that the coordinator is said to produce", async () => {
    const exported = await (await fromCoordinator(sandbox, "/metrics")).text();
    for (const name of PRODUCERS.coordinator) assert.ok(exported.includes(`# TYPE ${name} `), name);
  });

  it("raises the alerts for a conflict and an open breaker, and `rollout check` says no-go", async () => {
    const [victim] = await workloadsIn(client, "watched", 1);
    const updater = await updaterOf(sandbox);
    await waitFor("the eviction", async () => (await attempt(updater.evict(victim))) === "allowed");
    await churn(sandbox, "apps");
    await client.patch(SWITCHES, { data: { circuitBreakerActive: "true" } });
    for (const name of ["VpaNapConflict", "VpaBreakerOpen"]) await alertIs(name, "firing");

    const result = await cliJson(
      "rollout",
      "check",
      "--config",
      file.path,
      "--prometheus",
      prometheus.url,
      "--phase",
      "2",
      "--query",
      "cost=3",
    );
    assert.deepEqual(
      [result.exitCode, namesWithRule(result, "no-go")],
      [1, ["availability-week", "breaker", "conflicts-week", "evictions"]],
    );
    assert.match(result.summary, /^No-go for phase 2: circuit breaker open now \(1\); conflicts in 7 days \([\d.]+\)/);
    const { groups } = await prometheus.api("rules");
    assert.deepEqual(
      groups.flatMap(({ rules }) => rules).filter(({ health }) => health === "err"),
      [],
    );
    assert.match(result.notChecked.join(), /never reach Kyverno/);
  });
});
