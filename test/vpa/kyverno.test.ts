import assert from "node:assert/strict";
import { dryRun } from "../../kube/dry-run.ts";
import { kyvernoForm } from "../../policies/forms.ts";
import { vpaPolicies } from "../../policies/vpa/index.ts";
import { kyverno } from "../support/kyverno.ts";
import { budget, deployment, hpa, namespace, vpa } from "../support/objects.ts";
import { apiServer, withPolicies } from "../support/plane.ts";
import { MINIMAL, merged, stackOf } from "../support/stacks.ts";

const STACK = stackOf(MINIMAL, { vpa: { phase: 3, rolloutPercent: 99 }, namespaces: { shop: { tier: "dev" } } });
const NAMESPACES = [namespace("shop"), namespace("plain"), namespace("tight", { "tenant-tier": "standard" })];

/** The CLI knows only built-in kinds, so in these copies a VPA goes by the name of a ReplicationController. */
function disguised(value) {
  const text = JSON.stringify(value)
    .replaceAll(
      '"apiGroups":["autoscaling.k8s.io"],"apiVersions":["v1"],"resources":["verticalpodautoscalers"]',
      '"apiGroups":[""],"apiVersions":["v1"],"resources":["replicationcontrollers"]',
    )
    .replaceAll('\\"autoscaling.k8s.io/v1\\", \\"verticalpodautoscalers\\"', '\\"v1\\", \\"replicationcontrollers\\"')
    .replaceAll(
      '"apiVersion":"autoscaling.k8s.io/v1","kind":"VerticalPodAutoscaler"',
      '"apiVersion":"v1","kind":"ReplicationController"',
    );
  return JSON.parse(text);
}

const switches = (data) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name: "vpa-rate-limiter-config", namespace: "kube-system" },
  data,
});
const quota = {
  apiVersion: "v1",
  kind: "ResourceQuota",
  metadata: { name: "quota", namespace: "tight" },
  spec: { hard: { "requests.cpu": "2", memory: "10Gi" } },
};
const onlyMemory = [{ containerName: "*", controlledResources: ["memory"] }];

const CONTEXT = [
  ...[hpa("on-cpu", "cpu"), hpa("by-default"), hpa("on-memory", "memory")],
  ...[
    vpa("taken", { mode: "Initial" }),
    vpa("memory-vpa", { mode: "Initial", policies: onlyMemory }),
    vpa("watching", { mode: "Off" }),
  ],
  ...[budget("budgeted", { minAvailable: 1 }), quota],
];

function run(names, resources, data = {}, edit = (policies) => policies) {
  const policies = vpaPolicies(STACK)
    .filter(({ name }) => names.includes(name))
    .flatMap((policy) => kyvernoForm(policy, "Ignore"));
  assert.equal(policies.length, names.length);
  return kyverno(edit(disguised(policies)), disguised(resources), {
    namespaces: NAMESPACES,
    context: disguised([...CONTEXT, switches(data)]),
  });
}

const outcomes = ({ results }) => Object.fromEntries(results.map(({ name, result }) => [name, result]));

function enabled(name, { labels, ...options } = {}) {
  return merged(deployment(name, { replicas: 3, ...options }), {
    metadata: { uid: `${name}-uid`, labels: { "vpa-enabled": "true", ...labels } },
  });
}

describe("the VPA policies in Kyverno", () => {
  it("default and judge a VPA as their native twins do", async () => {
    const vpas = [
      vpa("empty"),
      vpa("partial", { namespace: "tight", policies: [{ containerName: "app", maxAllowed: { cpu: 1 } }] }),
      vpa("too-eager", { namespace: "plain", mode: "Auto" }),
      vpa("too-large", { policies: [{ containerName: "*", maxAllowed: { memory: "5Gi" } }] }),
    ];
    const { mutated, refusals } = await run(["vpa-defaults", "vpa-tier-limits"], vpas);
    const { client } = await apiServer();
    for (const one of NAMESPACES) await client.apply(one);
    await withPolicies(client, vpaPolicies(STACK), async () => {
      for (const one of vpas) {
        const { admitted, refusal } = await dryRun(client, one);
        assert.equal(Boolean(refusal), one.metadata.name.startsWith("too-"), refusal);
        assert.deepEqual(refusals(one.metadata.name), refusal ? [refusal.replace("vpa-tier-limits: ", "")] : []);
        if (admitted) assert.deepEqual(mutated.get(one.metadata.name).spec, admitted.spec);
      }
    });
  });

  it("refuse a VPA that comes after an HPA on the same resource", async () => {
    const vpas = [
      vpa("both", { target: "on-cpu", mode: "Initial" }),
      vpa("implied", { target: "by-default", mode: "Initial" }),
      vpa("memory-only", { target: "on-cpu", mode: "Initial", policies: onlyMemory }),
      vpa("off", { target: "on-cpu", mode: "Off" }),
      vpa("no-workload-yet", { mode: "Initial" }),
    ];
    assert.deepEqual(outcomes(await run(["vpa-beside-hpa"], vpas)), {
      both: "fail",
      implied: "fail",
      "memory-only": "pass",
      off: "pass",
      "no-workload-yet": "pass",
    });
  });

  it("refuse an HPA that comes after a VPA on the same resource", async () => {
    const hpas = [hpa("taken", "cpu"), hpa("memory-vpa", "cpu"), hpa("watching", "cpu"), hpa("alone", "memory")];
    assert.deepEqual(outcomes(await run(["vpa-hpa-beside-vpa"], hpas)), {
      taken: "fail",
      "memory-vpa": "pass",
      watching: "pass",
      alone: "pass",
    });
  });

  it("refuse a second VPA for a workload", async () => {
    const vpas = [
      vpa("second", { target: "taken" }),
      vpa("taken"),
      vpa("other-kind", { target: "taken", kind: "CronJob" }),
    ];
    assert.deepEqual(outcomes(await run(["vpa-one-per-workload"], vpas)), {
      second: "fail",
      taken: "pass",
      "other-kind": "pass",
    });
  });

  it("keep a ceiling within 80% of the quota", async () => {
    const upTo = (name, maxAllowed) =>
      vpa(name, { namespace: "tight", policies: [{ containerName: "*", maxAllowed }] });
    const result = await run(
      ["vpa-within-quota"],
      [upTo("fits", { cpu: "1600m", memory: "8Gi" }), upTo("cpu", { cpu: "1601m" }), upTo("memory", { memory: "9Gi" })],
    );
    assert.deepEqual(outcomes(result), { fits: "pass", cpu: "fail", memory: "fail" });
    assert.match(result.refusals("cpu")[0], /Set it to 1600m or less/);
  });

  it("hold modes while the breaker is open", async () => {
    // The CLI only ever creates, so these copies read the old object from a field of the new one.
    const asUpdate = (policies) =>
      JSON.parse(
        JSON.stringify(policies).replaceAll("oldObject", "object.before").replaceAll("request.operation", "'UPDATE'"),
      );
    const edits = [
      { ...vpa("raised", { mode: "Recreate" }), before: vpa("raised", { mode: "Off" }) },
      { ...vpa("lowered", { mode: "Off" }), before: vpa("lowered", { mode: "Auto" }) },
    ];
    assert.deepEqual(outcomes(await run(["vpa-hold-modes"], edits, { circuitBreakerActive: "True" }, asUpdate)), {
      raised: "fail",
      lowered: "skip",
    });
    assert.equal(outcomes(await run(["vpa-hold-modes"], edits, {}, asUpdate)).raised, "pass");
  });

  it("generate a VPA that the API server accepts, for each enabled tenant Deployment without one", async () => {
    const deployments = [
      ...[
        enabled("web"),
        enabled("single", { replicas: 1 }),
        enabled("scaled-to-zero", { replicas: 0 }),
        enabled("on-cpu"),
        enabled("capped", { namespace: "tight" }),
      ],
      ...[
        enabled("db", { labels: { "workload-class": "database" } }),
        enabled("taken"),
        enabled("untiered", { namespace: "plain" }),
        deployment("unlabelled"),
      ],
    ];
    const { generated } = await run(["vpa-generate"], deployments);
    const summary = ({
      metadata,
      spec: {
        updatePolicy,
        resourcePolicy: {
          containerPolicies: [policy],
        },
      },
    }) => [metadata.name, `${updatePolicy.updateMode} ${policy.controlledResources} ${policy.maxAllowed.cpu}`];
    assert.deepEqual(Object.fromEntries(generated.map(summary)), {
      web: "InPlaceOrRecreate cpu,memory 2",
      single: "Initial cpu,memory 2",
      "scaled-to-zero": "Initial cpu,memory 2",
      "on-cpu": "InPlaceOrRecreate memory 2",
      capped: "Initial cpu,memory 1600m",
      db: "Off cpu,memory 2",
    });
    const { client } = await apiServer();
    await withPolicies(client, vpaPolicies(STACK), async () => {
      for (const one of generated) {
        assert.deepEqual(
          one.metadata.ownerReferences.map(({ uid }) => uid),
          [`${one.metadata.name}-uid`],
        );
        await client.apply(one, { dryRun: "All" });
      }
    });
  });

  it("generate no VPA during a rollback", async () => {
    const { generated, results } = await run(["vpa-generate"], [enabled("web")], { rollbackLevel: "3" });
    assert.deepEqual([generated, results.length], [[], 1]);
  });

  it("generate a budget where there are several replicas and none yet", async () => {
    const { generated } = await run(
      ["vpa-generate-pdb"],
      [enabled("web"), enabled("single", { replicas: 1 }), enabled("budgeted"), enabled("on-cpu", { replicas: 1 })],
    );
    assert.deepEqual(
      generated.map(({ metadata, spec }) => [metadata.name, spec.maxUnavailable, spec.selector.matchLabels.app]).sort(),
      [
        ["on-cpu", 1, "on-cpu"],
        ["web", 1, "web"],
      ],
    );
  });

  it("generate a role in each tenant namespace", async () => {
    const { generated } = await run(["vpa-generate-role"], NAMESPACES);
    assert.deepEqual(
      generated.map(({ kind, metadata, rules }) => [kind, metadata.namespace, ...rules[0].resources]).sort(),
      [
        ["Role", "shop", "verticalpodautoscalers"],
        ["Role", "tight", "verticalpodautoscalers"],
      ],
    );
  });
});
