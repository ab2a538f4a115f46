import assert from "node:assert/strict";
import { dryRun } from "../../kube/dry-run.ts";
import { kyvernoValues } from "../../manifests/kyverno-values.ts";
import { schedulingPolicies } from "../../policies/scheduling/index.ts";
import { namespace, pod } from "../support/objects.ts";
import { apiServer, withPolicies } from "../support/plane.ts";
import { MINIMAL, stackOf } from "../support/stacks.ts";

const EXTENSIONS = `acstor aks-periscope applink-system azappconfig-system azure-extensions-usage-system azureml
  azuresecuritylinuxagent dapr-system dataprotection-microsoft fleet-system flux-system sc-system tigera-system`.split(
  /\s+/,
);

describe("the namespaces of AKS's extensions", () => {
  it("may use the system pool, and Kyverno's webhooks pass them by", async () => {
    const [{ client }, stack] = [await apiServer(), stackOf(MINIMAL)];
    const refused = [];
    await withPolicies(client, schedulingPolicies(stack), async () => {
      for (const name of [...EXTENSIONS, "shop"]) {
        await client.apply(namespace(name));
        const agent = pod("agent", { namespace: name, nodeSelector: { "kubernetes.azure.com/mode": "system" } });
        if ((await dryRun(client, agent)).refusal) refused.push(name);
      }
    });
    const [{ values }] = kyvernoValues(stack).config.webhooks.namespaceSelector.matchExpressions;
    assert.deepEqual([refused, EXTENSIONS.filter((name) => !values.includes(name))], [["shop"], []]);
  });

  it("can be taken back, unlike those that recovery needs", () => {
    const removing = (name) => () => stackOf(MINIMAL, { policy: { exemptNamespaces: { remove: [name] } } });
    removing("gatekeeper-system")();
    for (const name of ["kube-system", "kyverno", "shop"])
      assert.throws(removing(name), /exemptNamespaces.remove\[0\]/);
  });
});
