import assert from "node:assert/strict";
import { dryRun } from "../../kube/dry-run.ts";
import { waitFor } from "../../kube/wait.ts";
import { installPolicies } from "../../local/admission.ts";
import { kyvernoForm, nativeForm } from "../../policies/forms.ts";
import { stackPolicies } from "../../policies/index.ts";
import { schedulingPolicies } from "../../policies/scheduling/index.ts";
import { kyverno } from "../support/kyverno.ts";
import { deployment, HOST, namespace, POOL, pod } from "../support/objects.ts";
import { actingAs, allow, apiServer, withPolicies } from "../support/plane.ts";
import { stackOf } from "../support/stacks.ts";
import { POLICIES, SETTINGS } from "./fixture.ts";

const ON_SYSTEM = { namespace: "older", nodeSelector: { [POOL]: "system" } };
const BREAK_GLASS = "aks-platform/break-glass";

describe("enforcing the policies on a cluster that is in use", () => {
  let plane;
  let client;
  let lift;

  before(async () => {
    plane = await apiServer();
    client = plane.client;
    await client.create(namespace("older", { "workload-type": "mistyped" }));
    await client.create({
      ...pod("old", ON_SYSTEM),
      metadata: { name: "old", namespace: "older", finalizers: ["example.com/keep"] },
    });
    await client.create(deployment("old", ON_SYSTEM));
    await allow(client, "tenant", [{ apiGroups: [""], resources: ["namespaces", "namespaces/status"], verbs: ["*"] }]);
    lift = await installPolicies(client, POLICIES.flatMap(nativeForm));
  });
  after(() => lift?.());

  it("lets an older pod be labelled and lose its finalizer", async () => {
    const updated = await client.patch(pod("old", ON_SYSTEM), {
      metadata: { labels: { new: "label" }, finalizers: null },
    });
    assert.deepEqual([updated.metadata.labels, updated.spec.nodeSelector], [{ new: "label" }, { [POOL]: "system" }]);
  });

  it("lets an older Deployment scale, and refuses it when its template changes", async () => {
    const old = deployment("old", ON_SYSTEM);
    assert.equal((await client.patch(old, { spec: { replicas: 3 } })).spec.replicas, 3);
    await assert.rejects(
      client.patch(old, { spec: { template: { metadata: { annotations: { a: "b" } } } } }),
      /may not use pool system/,
    );
  });

  it("names the valid values of a mistyped workload-type, in both engines", async () => {
    const mistyped = namespace("typo", { "workload-type": "sopt" });
    const expected = /workload-type sopt. Valid values: worker, spot, gpu/;
    assert.match((await dryRun(client, mistyped)).refusal, expected);
    const policies = POLICIES.filter(({ name }) => name === "check-workload-type").flatMap((policy) =>
      kyvernoForm(policy, "Ignore"),
    );
    assert.match((await kyverno(policies, [mistyped])).refusals("typo").join(), expected);
  });

  it("lets a namespace that was mistyped earlier be edited", async () => {
    assert.equal(
      (await client.patch(namespace("older"), { metadata: { labels: { team: "a" } } })).metadata.labels.team,
      "a",
    );
  });

  it("keeps the break-glass label from a tenant who may edit namespaces", async () => {
    const tenant = actingAs(plane, "tenant");
    const patch = { metadata: { labels: { [BREAK_GLASS]: "true" } } };
    await tenant.patch(namespace("older"), { metadata: { labels: { fine: "true" } } });
    await assert.rejects(tenant.patch(namespace("older"), patch), /Only a cluster admin/);
    await assert.rejects(tenant.patch(namespace("older"), patch, "status"), /Only a cluster admin/);
    await assert.rejects(tenant.create(namespace("new", patch.metadata.labels)), /Only a cluster admin/);
  });

  it("lifts placement and the guard with one label, and no Kyverno running", async () => {
    const setLabel = (value) => client.patch(namespace("older"), { metadata: { labels: { [BREAK_GLASS]: value } } });
    await setLabel("true");
    await waitFor("the guard to lift", async () => (await dryRun(client, pod("urgent", ON_SYSTEM))).admitted);
    assert.equal((await dryRun(client, pod("plain", { namespace: "older" }))).admitted.spec.nodeSelector, undefined);
    await setLabel(null);
    await waitFor("the guard to return", async () => (await dryRun(client, pod("urgent", ON_SYSTEM))).refusal);
  });
});

describe("the policies' settings", () => {
  it("take other spread keys, warn of conflicts on request, and keep a label's text as text", async () => {
    const { client } = await apiServer();
    await client.apply(namespace("shop"));
    const stack = stackOf(SETTINGS, {
      poolLabel: "example.com/my.pool",
      policy: { spread: { zoneKey: "zone", onConflict: "warn" } },
    });
    await withPolicies(client, schedulingPolicies(stack), async () => {
      const loose = { topologyKey: HOST, maxSkew: 4, whenUnsatisfiable: "ScheduleAnyway" };
      const { admitted, warnings } = await dryRun(
        client,
        pod("web", { nodeSelector: { a: "b" }, topologySpreadConstraints: [loose] }),
      );
      assert.deepEqual(admitted.spec.nodeSelector, { a: "b", "example.com/my.pool": "apps" });
      assert.deepEqual(
        admitted.spec.topologySpreadConstraints.map(({ topologyKey }) => topologyKey),
        [HOST, "zone"],
      );
      assert.match(warnings.join(), /looser than maxSkew 1/);
    });
  });

  // An empty table has no type for CEL to infer, so the smallest stack is the hardest to compile.
  it("compile, in both engines, for a stack with one untainted pool and nothing else", async () => {
    const { client } = await apiServer();
    const pools = { only: { ...SETTINGS.pools.system, taints: [] } };
    const policies = stackPolicies(stackOf({ cluster: SETTINGS.cluster, pools, vpa: { phase: 1 } }));
    await withPolicies(client, policies, async () => {
      assert.match((await dryRun(client, pod("web"))).refusal, /It may use: none/);
    });
    const manifests = policies.flatMap((policy) => kyvernoForm(policy, "Ignore"));
    assert.match(
      (await kyverno(manifests, [pod("web")], { namespaces: [namespace("shop")] })).refusals("web").join(),
      /It may use: none/,
    );
  });
});
