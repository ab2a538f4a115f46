import assert from "node:assert/strict";
import { dryRun } from "../../kube/dry-run.ts";
import { waitFor } from "../../kube/wait.ts";
import { installPolicies } from "../../local/admission.ts";
import { modeInForce } from "../../model/vpa/vpa.ts";
import { nativeForm } from "../../policies/forms.ts";
import { vpaPolicies } from "../../policies/vpa/index.ts";
import { namespace, vpa } from "../support/objects.ts";
import { apiServer, withPolicies } from "../support/plane.ts";
import { MINIMAL, merged, stackOf } from "../support/stacks.ts";

const MODES = ["Off", "Initial", "Recreate", "InPlaceOrRecreate", "Auto"];
const rank = (mode) => Math.min(MODES.indexOf(mode), 2);

const TENANTS = {
  dev: { tier: "dev" },
  standard: { tier: "standard" },
  opted: { tier: "standard", vpaOptIn: true },
  premium: { tier: "premium" },
  approved: { tier: "premium", vpaApproved: true },
};
const POOLS = { vpa: "InPlaceOrRecreate", hybrid: "Initial", nap: "Off" };

/** The design's table, written out by phase. */
const HIGHEST = [
  { dev: "Off", standard: "Off", opted: "Off", premium: "Off", approved: "Off" },
  { dev: "Off", standard: "Off", opted: "Off", premium: "Off", approved: "Off" },
  { dev: "Initial", standard: "Off", opted: "Initial", premium: "Off", approved: "Off" },
  { dev: "InPlaceOrRecreate", standard: "Initial", opted: "Initial", premium: "Off", approved: "Initial" },
];

const COMBINATIONS = Object.keys(TENANTS).flatMap((tenant) =>
  Object.keys(POOLS).map((pool) => ({ tenant, pool, name: `${tenant}-on-${pool}` })),
);

const SETTINGS = merged(MINIMAL, {
  pools: Object.fromEntries(
    Object.keys(POOLS).map((name) => [
      name,
      { role: "exclusive", label: name, managedBy: name, vmSize: "Standard_D64ds_v5", nodes: 1 },
    ]),
  ),
  namespaces: {
    ...Object.fromEntries(COMBINATIONS.map(({ tenant, pool, name }) => [name, { ...TENANTS[tenant], pool }])),
    small: { tier: "standard" },
  },
});

const stackIn = (phase, more = {}) => stackOf(SETTINGS, { vpa: { phase, ...more } });
const bounds = (containerName, min, max) => ({ containerName, minAllowed: min, maxAllowed: max });

describe("the VPA policies in the API server", () => {
  let client;

  before(async () => {
    ({ client } = await apiServer());
    for (const name of Object.keys(SETTINGS.namespaces)) await client.apply(namespace(name));
    await client.apply(namespace("tenant-dev-example", { "tenant-tier": "dev" }));
    await client.create(
      vpa("older", {
        namespace: "premium-on-vpa",
        mode: "Recreate",
        policies: [bounds("*", { cpu: "1m" }, { cpu: "60" })],
      }),
    );
  });

  async function assertHighest(name, highest) {
    for (const mode of MODES) {
      const { refusal = "admitted" } = await dryRun(client, vpa("app", { namespace: name, mode }));
      assert.match(
        refusal,
        rank(mode) <= rank(highest) ? /^admitted$/ : new RegExp(`is above ${highest}`),
        `${mode} in ${name}`,
      );
    }
  }

  for (const [phase, highest] of HIGHEST.entries()) {
    it(`allow, in phase ${phase}, the lowest of the tier's, the phase's and the pool's modes`, () =>
      withPolicies(client, vpaPolicies(stackIn(phase)), async () => {
        await waitFor("the API server to know VPAs", () =>
          dryRun(client, vpa("probe", { namespace: "small" })).catch(() => false),
        );
        for (const { tenant, pool, name } of COMBINATIONS) {
          const expected = rank(POOLS[pool]) < rank(highest[tenant]) ? POOLS[pool] : highest[tenant];
          const filled = await dryRun(client, vpa("app", { namespace: name }));
          assert.equal(filled.admitted?.spec.updatePolicy.updateMode, expected, `${name}: ${filled.refusal}`);
          assert.equal(modeInForce(stackIn(phase), stackIn(phase).vpa, name, {}), expected);
          await assertHighest(name, expected);
        }
      }));
  }

  it("take a stable share of tenants into phase 3", async () => {
    const stack = stackIn(3, { rolloutPercent: 40 });
    const names = Array.from({ length: 60 }, (_, index) => `share-${index}`);
    for (const name of names) await client.apply(namespace(name, { "tenant-tier": "standard" }));
    const inShare = (one) =>
      names.filter((name) => modeInForce(one, one.vpa, name, { "tenant-tier": "standard" }) === "Initial");
    await withPolicies(client, vpaPolicies(stack), async () => {
      const modes = await Promise.all(
        names.map(
          async (name) => (await dryRun(client, vpa("app", { namespace: name }))).admitted.spec.updatePolicy.updateMode,
        ),
      );
      assert.deepEqual(
        names.filter((_, index) => modes[index] === "Initial"),
        inShare(stack),
      );
    });
    assert.ok(Math.abs(inShare(stack).length - 24) <= 8, `${inShare(stack).length} of 60`);
    assert.ok(inShare(stack).every((name) => inShare(stackIn(3, { rolloutPercent: 60 })).includes(name)));
  });

  describe("in phase 3", () => {
    let lift;
    const inDev = (options) => dryRun(client, vpa("app", { namespace: "dev-on-vpa", ...options }));
    const policiesIn = async (name, options) =>
      (await dryRun(client, vpa("app", { namespace: name, ...options }))).admitted.spec.resourcePolicy
        .containerPolicies;

    before(async () => {
      lift = await installPolicies(client, vpaPolicies(stackIn(3)).flatMap(nativeForm));
    });
    after(() => lift?.());

    it("accept the requirement's sample, and fill in its defaults", async () => {
      const sample = vpa("sample-app-vpa", {
        namespace: "tenant-dev-example",
        target: "sample-app",
        mode: "Off",
        labels: { "vpa-enabled": "true", "tenant-tier": "dev" },
      });
      const { spec, metadata } = (await dryRun(client, sample)).admitted;
      assert.deepEqual(spec.updatePolicy, { updateMode: "Off", minReplicas: 2 });
      const filled = {
        ...bounds("*", { cpu: "50m", memory: "64Mi" }, { cpu: "2", memory: "4Gi" }),
        controlledValues: "RequestsAndLimits",
        controlledResources: ["cpu", "memory"],
      };
      assert.deepEqual(spec.resourcePolicy.containerPolicies, [filled]);
      assert.equal(metadata.annotations["aks-platform/emergency-procedure"], "docs/emergencies.md");
    });

    it("give each tier its bounds, and no more than a node holds less the buffer", async () => {
      const summary = async (name) =>
        (await policiesIn(name)).map(({ minAllowed, maxAllowed, controlledValues }) => [
          minAllowed.cpu,
          minAllowed.memory,
          maxAllowed.cpu,
          maxAllowed.memory,
          controlledValues,
        ]);
      assert.deepEqual(await summary("standard-on-vpa"), [["100m", "128Mi", "8", "16Gi", "RequestsOnly"]]);
      assert.deepEqual(await summary("premium-on-vpa"), [["500m", "512Mi", "16", "32Gi", "RequestsOnly"]]);
      // 80% of a D4ds_v5's 3860m and 13602Mi.
      assert.deepEqual(await summary("small"), [["100m", "128Mi", "3088m", "10881Mi", "RequestsOnly"]]);
    });

    it("keep an author's bounds and complete them", async () => {
      const policies = [
        { containerName: "app", maxAllowed: { cpu: 1 }, controlledResources: ["memory"] },
        { containerName: "proxy", mode: "Off" },
      ];
      const [app, proxy, rest] = await policiesIn("dev-on-vpa", { policies });
      assert.deepEqual(
        [app.maxAllowed, app.minAllowed, proxy],
        [{ cpu: 1, memory: "4Gi" }, { cpu: "50m", memory: "64Mi" }, policies[1]],
      );
      assert.deepEqual([rest.containerName, rest.controlledResources], ["*", ["memory"]]);
    });

    it("refuse bounds outside the tier, and limits where it controls only requests", async () => {
      assert.match(
        (await inDev({ policies: [bounds("*", { cpu: "10m" })] })).refusal,
        /for cpu must lie.*between 50m and 2 /,
      );
      assert.match(
        (await inDev({ policies: [bounds("*", {}, { memory: "4.5Gi" })] })).refusal,
        /for memory must lie.*64Mi and 4Gi/,
      );
      assert.match(
        (
          await dryRun(
            client,
            vpa("app", {
              namespace: "small",
              policies: [{ containerName: "*", controlledValues: "RequestsAndLimits" }],
            }),
          )
        ).refusal,
        /requests only/,
      );
    });

    it("take the tier from the namespace, and ask for premium's approval", async () => {
      const claimed = vpa("app", { namespace: "premium-on-vpa", mode: "Initial", labels: { "tenant-tier": "dev" } });
      assert.match((await dryRun(client, claimed)).refusal, /tier premium.*needs vpaApproved/);
    });

    it("never let a StatefulSet or a single replica be evicted, in place or not", async () => {
      assert.match((await inDev({ kind: "StatefulSet", mode: "InPlaceOrRecreate" })).refusal, /is above Initial/);
      assert.equal((await inDev({ kind: "StatefulSet" })).admitted.spec.updatePolicy.updateMode, "Initial");
      assert.match((await inDev({ mode: "InPlaceOrRecreate", minReplicas: 1 })).refusal, /only pod/);
    });

    it("apply the overrides of a workload class", async () => {
      const of = async (name) => (await inDev({ labels: { "workload-class": name } })).admitted.spec;
      assert.deepEqual(
        [(await of("database")).updatePolicy.updateMode, (await of("batch")).updatePolicy.updateMode],
        ["Off", "Initial"],
      );
      assert.deepEqual((await of("web")).resourcePolicy.containerPolicies[0].controlledResources, ["memory"]);
    });

    it("let a ceiling grow by half in one edit, and no more", async () => {
      const growing = await client.create(
        vpa("growing", { namespace: "dev-on-vpa", policies: [bounds("*", {}, { cpu: "400m" })] }),
      );
      const raise = (...containerPolicies) =>
        client.patch(growing, { spec: { resourcePolicy: { containerPolicies } } });
      await assert.rejects(raise(bounds("*", {}, { cpu: "601m" })), /at most 50%/);
      await assert.rejects(raise(bounds("*")), /at most 50%/);
      await assert.rejects(raise(bounds("*", {}, { cpu: "400m" }), bounds("main", {}, { cpu: "2" })), /at most 50%/);
      await raise(bounds("*", {}, { cpu: "600m" }));
    });

    it("always let a mode be lowered, even on a VPA that breaks every other rule", async () => {
      const older = vpa("older", { namespace: "premium-on-vpa" });
      const setMode = (updateMode, annotations) =>
        client.patch(older, { metadata: { annotations }, spec: { updatePolicy: { updateMode } } });
      assert.equal((await setMode("Initial")).spec.resourcePolicy.containerPolicies[0].maxAllowed.cpu, "60");
      await assert.rejects(
        setMode("Off", { "aks-platform/mode-before-rollback": "Recreate" }),
        /Only `aks-platform vpa rollback` sets/,
      );
      await setMode("Off");
      await assert.rejects(setMode("Initial"), /is above Off/);
    });
  });
});
