import assert from "node:assert/strict";
import { dryRun } from "../../kube/dry-run.ts";
import { kyvernoForm } from "../../policies/forms.ts";
import { schedulingPolicies } from "../../policies/scheduling/index.ts";
import { kyverno } from "../support/kyverno.ts";
import { HOST, namespace, POOL, pod, ZONE } from "../support/objects.ts";
import { apiServer, withPolicies } from "../support/plane.ts";
import { MINIMAL, SIZE, stackOf } from "../support/stacks.ts";
import { scheduling } from "./fixture.ts";

const NAP = { vmSize: SIZE, nodes: { min: 0, max: 9 }, provisioner: "nap" };
const POLICIES = schedulingPolicies(
  stackOf(MINIMAL, {
    pools: { apps: { ...NAP, role: "apps" }, cheap: { ...NAP, role: "spot" } },
    namespaces: { elastic: { pool: "apps", allow: ["platform", "spot"] }, fixed: { pool: "platform" } },
  }),
);
const NAMESPACES = [namespace("elastic"), namespace("fixed")];
const MACHINE = "aks-aksmanagedap-apps-x7k2p-12345678-vm";

/** A pod's options, the pool that it is given, and the keys over which it is spread. */
const CASES = {
  "at-home": [{}, "apps", [ZONE]],
  "on-an-agent-pool": [{ nodeSelector: { [POOL]: "platform" } }, "platform", [ZONE, HOST]],
  "in-another-namespace": [{ namespace: "fixed" }, "platform", [ZONE, HOST]],
  "by-capacity-type": [{ nodeSelector: { "karpenter.sh/capacity-type": "spot" } }, "spot", [ZONE]],
  "by-machine-host": [{ nodeSelector: { [HOST]: MACHINE.replace("apps", "cheap") } }, "spot", [ZONE]],
  "on-a-vm": [{ nodeName: "aks-apps-x7k2p" }, undefined, []],
  "on-a-machine": [{ nodeName: MACHINE }, undefined, []],
};
const PODS = Object.entries(CASES).map(([name, [options]]) => pod(name, { namespace: "elastic", ...options }));

describe("pods that NAP may make a node for", () => {
  it("get no host spread, which would cost a node each, and are placed by either form of a node's name", async () => {
    const { client } = await apiServer();
    for (const one of NAMESPACES) await client.apply(one);
    const onPods = POLICIES.filter(({ resources }) => resources[0].resources.includes("pods"));
    const run = await kyverno(
      onPods.flatMap((policy) => kyvernoForm(policy, "Ignore")),
      PODS,
      { namespaces: NAMESPACES },
    );
    await withPolicies(client, POLICIES, async () => {
      for (const written of PODS) {
        const { name } = written.metadata;
        const { admitted, refusal } = await dryRun(client, written);
        assert.deepEqual([refusal, run.refusals(name)], [undefined, []], name);
        const { nodeSelector, constraints } = scheduling(admitted);
        assert.deepEqual(
          [nodeSelector[POOL], constraints.map(({ topologyKey }) => topologyKey)],
          CASES[name].slice(1),
          name,
        );
        assert.deepEqual(scheduling(run.mutated.get(name) ?? written), scheduling(admitted), name);
      }
      const trespasser = pod("trespasser", { namespace: "fixed", nodeName: MACHINE });
      assert.match((await dryRun(client, trespasser)).refusal, /may not use pool apps/);
    });
  });
});
