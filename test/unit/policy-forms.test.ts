import assert from "node:assert/strict";
import { alertGroups } from "../../manifests/monitoring/alerts.ts";
import { dashboardJson } from "../../manifests/monitoring/dashboard.ts";
import { rolloutCriteria } from "../../manifests/monitoring/gates.ts";
import { PRODUCERS } from "../../manifests/monitoring/metrics.ts";
import { monitoringObjects } from "../../manifests/monitoring/objects.ts";
import { exportedLabel, oneOf } from "../../manifests/monitoring/promql.ts";
import { isNative, policyManifests } from "../../policies/forms.ts";
import { stackPolicies } from "../../policies/index.ts";
import { shipped, stackOf } from "../support/stacks.ts";

const PROD = stackOf(shipped("prod"));
const manifestsFor = (version) => policyManifests(stackPolicies(PROD), version);
const KYVERNO = manifestsFor("1.36").filter((manifest) => !isNative(manifest));
const rulesOf = ({ spec }) => spec.matchConstraints.resourceRules;
const onPods = (manifest) => rulesOf(manifest).some(({ resources }) => resources.includes("pods"));

describe("the policies' forms", () => {
  it("match pods on CREATE only, and mutate no workload", () => {
    for (const policy of KYVERNO.filter(onPods))
      assert.deepEqual(
        rulesOf(policy).flatMap(({ operations }) => operations),
        ["CREATE"],
      );
    const mutated = KYVERNO.filter(({ kind }) => kind === "MutatingPolicy")
      .flatMap(rulesOf)
      .flatMap(({ resources }) => resources);
    assert.deepEqual([...new Set(mutated)], ["pods", "verticalpodautoscalers"]);
    for (const { spec } of KYVERNO.filter(({ kind }) => kind !== "GeneratingPolicy"))
      assert.deepEqual(spec.autogen, { podControllers: { controllers: [] } });
  });

  it("fail open with native mutation, and otherwise closed only on pods outside recovery", () => {
    assert.deepEqual(
      KYVERNO.filter(({ spec }) => spec.failurePolicy === "Fail"),
      [],
    );
    const older = manifestsFor("1.35");
    const closed = older.filter((manifest) => !isNative(manifest) && manifest.spec.failurePolicy === "Fail");
    assert.deepEqual(
      closed.map(({ metadata }) => metadata.name),
      ["place-pods", "spread-pods", "guard-pod-pools", "check-pod-spread"],
    );
    for (const { spec } of closed) {
      const [exempt, breakGlass] = spec.matchConstraints.namespaceSelector.matchExpressions;
      assert.ok(
        ["kube-system", "kyverno"].every((name) => exempt.values.includes(name)) &&
          breakGlass.key === "aks-platform/break-glass",
      );
    }
    assert.ok(!older.some(({ kind }) => kind === "MutatingAdmissionPolicy"));
    assert.doesNotMatch(
      JSON.stringify(KYVERNO.flatMap(rulesOf).map(({ resources, apiGroups }) => [resources, apiGroups])),
      /\*|nodes|certificatesigning/,
    );
  });

  it("each get a webhook of their own, and keep to what both Kyverno versions run", () => {
    for (const { kind, spec } of KYVERNO) {
      assert.ok(spec.webhookConfiguration.timeoutSeconds > 0);
      if (kind !== "MutatingPolicy") continue;
      assert.doesNotMatch(JSON.stringify([spec.matchConditions, spec.variables]), /namespaceObject|request\./);
      assert.deepEqual(
        spec.mutations.map(({ patchType }) => patchType),
        ["JSONPatch"],
      );
      assert.doesNotMatch(spec.mutations[0].jsonPatch.expression, /\bObject[.{]/);
    }
  });

  it("spare Kyverno a call, and the API server a second evaluation, by where a pod mutation has its conditions", () => {
    const withConditions = (mode) =>
      policyManifests(
        stackPolicies(stackOf(shipped("prod"), { policy: { mode }, namespaces: { a: { mode: "enforce" } } })),
        "1.36",
      )
        .filter(({ metadata, spec }) => metadata.name === "place-pods" && spec.matchConditions)
        .map(({ kind }) => kind);
    assert.deepEqual(withConditions("enforce"), ["MutatingPolicy"]);
    assert.deepEqual(withConditions("audit"), ["MutatingPolicy", "MutatingAdmissionPolicy"]);
  });

  it("warn once for each rule, whichever engines run it", () => {
    const audited = stackPolicies(stackOf(shipped("prod"), { policy: { mode: "audit" } }));
    const rules = audited.filter(({ action }) => action === "warn").map(({ name }) => name);
    assert.ok(rules.length > 3);
    for (const version of ["1.29", "1.33", "1.36"]) {
      const warners = policyManifests(audited, version).filter(({ spec }) => spec.validationActions?.includes("Warn"));
      assert.deepEqual(
        warners.map(({ metadata }) => metadata.name),
        rules,
      );
    }
  });

  it("keep Kyverno from scanning stored objects with a mutation", () => {
    const scans = KYVERNO.filter(({ kind }) => kind === "MutatingPolicy").map(
      ({ spec }) => spec.evaluation?.background,
    );
    assert.deepEqual(scans, Array(3).fill({ enabled: false }));
  });

  it("give a generator no empty object selector, with which Kyverno finds no existing workload", () => {
    const generators = KYVERNO.filter(({ kind }) => kind === "GeneratingPolicy");
    assert.deepEqual(
      generators.map(({ spec }) => spec.matchConstraints.objectSelector),
      Array(3).fill(undefined),
    );
  });

  it("generate from the workload itself, with no synchronisation", () => {
    const generators = KYVERNO.filter(({ kind }) => kind === "GeneratingPolicy");
    assert.deepEqual(
      generators.flatMap(rulesOf).map(({ resources, operations }) => `${resources} ${operations}`),
      ["deployments CREATE,UPDATE", "deployments CREATE,UPDATE", "namespaces CREATE,UPDATE"],
    );
    for (const { spec, metadata } of generators)
      assert.deepEqual(
        [spec.evaluation.synchronize.enabled, spec.evaluation.generateExisting.enabled, metadata.labels.category],
        [false, true, "VPA-NAP"],
      );
  });
});

describe("the monitoring rules", () => {
  const stack = stackOf(shipped("examples/nap/Pulumi.nap.yaml"));

  it("read only metrics that have a producer", () => {
    const criteria = [0, 1, 2, 3].flatMap((phase) => Object.values(rolloutCriteria(stack, phase)).flat());
    const queries = [
      ...alertGroups(stack)
        .flatMap(({ alerts }) => alerts)
        .map(({ expression }) => expression),
      ...criteria.map(({ query }) => query),
      dashboardJson(stack),
    ];
    const used = new Set(queries.join().match(/\b(kube|kyverno|apiserver|vpa|karpenter|node|container)_\w+/g));
    assert.deepEqual([...used].sort(), Object.values(PRODUCERS).flat().sort());
  });

  it("have each producer turned on, with either backend", () => {
    const turnedOn = (one) => {
      const objects = monitoringObjects(one, one.monitoring);
      return {
        monitors: objects
          .filter(({ kind }) => kind === "ServiceMonitor")
          .map(({ apiVersion, metadata }) => `${apiVersion.split(".")[0]} ${metadata.name}`),
        text: JSON.stringify(
          objects.filter(({ kind, metadata }) => kind !== "PrometheusRule" && !metadata.name.endsWith("dashboard")),
        ),
      };
    };
    assert.deepEqual(turnedOn(PROD).monitors, ["azmonitoring kyverno", "azmonitoring vpa-coordinator"]);
    assert.deepEqual(turnedOn(stack).monitors, [
      "monitoring state-metrics",
      "monitoring kyverno",
      "monitoring vpa-coordinator",
    ]);
    for (const one of [PROD, stack])
      for (const metric of PRODUCERS["kube-state-metrics"]) assert.ok(turnedOn(one).text.includes(metric), metric);
    assert.ok(alertGroups(stack).every(({ alerts }) => alerts.length <= 20));
  });

  it("keep a user's text as text", () => {
    assert.deepEqual(
      [oneOf("pool", ["a.b", 'c"|d']), exportedLabel("my.co/nodePool")],
      [String.raw`pool=~"a\\.b|c\"\\|d"`, "label_my_co_node_pool"],
    );
  });
});
