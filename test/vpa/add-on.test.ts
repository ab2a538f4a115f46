import assert from "node:assert/strict";
import { Metrics } from "../../coordinator/metrics.ts";
import { Recommendations } from "../../coordinator/recommendations.ts";
import { dryRun } from "../../kube/dry-run.ts";
import { waitFor } from "../../kube/wait.ts";
import { ControlPlane } from "../../local/control-plane.ts";
import { scratchFolder } from "../../local/process.ts";
import { resume, turnOff } from "../../operations/vpa/emergency.ts";
import { vpaDefaults } from "../../policies/vpa/defaults.ts";
import { vpaTierLimits } from "../../policies/vpa/tier-limits.ts";
import { installVpaCrd } from "../../sandbox/standins/crds.ts";
import { namespace, vpa } from "../support/objects.ts";
import { withPolicies } from "../support/plane.ts";
import { MINIMAL, stackOf } from "../support/stacks.ts";

const IN_PLACE = { maxMode: "InPlaceOrRecreate" };
const stackOn = (kubernetesVersion, settings = {}) =>
  stackOf(MINIMAL, { cluster: { kubernetesVersion }, vpa: { phase: 3, ...settings } });

describe("AKS's VPA add-on", () => {
  // The shared API server has the newest CRD, which other tests rely on.
  let plane;
  let client;

  const inDev = (settings) => dryRun(client, vpa("web", { namespace: "dev", ...settings }));
  const upgradeTo = async (version, hasInPlace) => {
    await installVpaCrd(client, version);
    await waitFor("the CRD's modes", async () => !(await inDev({ mode: "InPlaceOrRecreate" })).refusal === hasInPlace, {
      timeoutMs: 10_000,
    });
  };

  before(async () => {
    plane = await ControlPlane.start(scratchFolder());
    client = plane.client;
    await client.create(namespace("dev", { "tenant-tier": "dev" }));
  });
  after(() => plane?.stop());

  it("is given a mode that it has, before and after the upgrade that brings in-place resizes", async () => {
    for (const [version, mode] of [
      ["1.33", "Recreate"],
      ["1.34", "InPlaceOrRecreate"],
    ]) {
      const stack = stackOn(version);
      await upgradeTo(version, mode === "InPlaceOrRecreate");
      await withPolicies(client, [vpaDefaults(stack, stack.vpa)], async () => {
        const { admitted, refusal } = await inDev();
        assert.equal(refusal ?? admitted.spec.updatePolicy.updateMode, mode);
      });
    }
  });

  it("gets Recreate wherever a stack file for 1.33 spells out InPlaceOrRecreate", () => {
    const settings = {
      tiers: { standard: IN_PLACE, premium: { ...IN_PLACE, approvedMode: "InPlaceOrRecreate" } },
      classes: { batch: IN_PLACE },
    };
    const [old, newer] = ["1.33.5", "1.34"].map((version) => JSON.stringify(stackOn(version, settings).vpa));
    assert.equal(old, newer.replaceAll("InPlaceOrRecreate", "Recreate"));
    assert.notEqual(old, newer);
  });

  it("refuses an updatePolicy with no mode", async () => {
    await upgradeTo("1.34", true);
    assert.match((await inDev({ minReplicas: 2 })).refusal, /updateMode: Required value/);
  });

  it("takes back a VPA that had no mode before a rollback, though its tier allows less", async () => {
    await upgradeTo("1.34", true);
    const stack = stackOn("1.34");
    // Older than the policies, which would have given it a mode.
    const older = await client.create(vpa("older", { namespace: "default" }));
    try {
      await withPolicies(client, [vpaDefaults(stack, stack.vpa), vpaTierLimits(stack, stack.vpa)], async () => {
        assert.equal((await turnOff(client)).data.changed, 1);
        assert.deepEqual((await resume(client)).findings, []);
      });
      assert.equal((await client.get(older)).spec.updatePolicy.updateMode, "Recreate");
    } finally {
      await client.delete(older);
    }
  });

  it("keeps VPAs of its own, which are no part of the rollout's metrics", async () => {
    await upgradeTo("1.34", true);
    const status = { recommendation: { containerRecommendations: [{ containerName: "main", target: { cpu: "1" } }] } };
    for (const home of ["kube-system", "dev"])
      await client.create({ ...vpa("web", { namespace: home, mode: "Initial" }), status });
    const [metrics, stopping] = [new Metrics(), new AbortController()];
    const settings = stackOn("1.34").vpa;
    const watched = new Recommendations({ client, settings, metrics, clock: Date.now, signal: stopping.signal });
    await watched.vpas.ready;
    stopping.abort();
    watched.exportMetrics();
    const [vpas, recommended] = [await metrics.vpas.get(), await metrics.recommendation.get()];
    assert.deepEqual(
      [vpas.values.map(({ value }) => value), recommended.values.map(({ labels }) => labels.namespace)],
      [[1], ["dev"]],
    );
  });
});
