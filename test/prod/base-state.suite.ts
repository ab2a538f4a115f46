import assert from "node:assert/strict";
import { deployState } from "../../sandbox/deploy.ts";
import { withSandbox } from "../../sandbox/throwaway.ts";
import { quietly } from "../support/cli.ts";
import { namespace } from "../support/objects.ts";
import { preview, prodSandbox } from "../support/sandbox.ts";

/** What differs between any two sandboxes: keys, ports and random names. */
const PARTICULAR = /Provider|pulumi:providers|:Secret$|^tls:|WebhookConfiguration$/;

async function stateOf(sandbox) {
  const exported = await sandbox.pulumiOrThrow("stack", "export");
  const { resources } = JSON.parse(exported.replace(/[0-9a-f]{64}|[0-9a-f]{8}-[0-9a-f-]{27}/g, "random")).deployment;
  const stored = resources.map(({ urn, type, protect, inputs: { dnsPrefix, ...inputs } = {} }) => [
    urn,
    { protect, inputs: PARTICULAR.test(type) ? undefined : inputs },
  ]);
  return Object.fromEntries(stored);
}

describe("the base of a plan, made in one run", () => {
  it("has the state of a full deployment, on an API server that refuses what Kubernetes refuses", async () => {
    const { sandbox: full, file } = await prodSandbox();
    const check = async (sandbox) => {
      await deployState(sandbox, file, quietly);
      const [quick, whole] = [await stateOf(sandbox), await stateOf(full)];
      const draining = Object.keys(quick).filter((urn) => !(urn in whole));
      assert.match(draining.join(), /^[^,]*AgentPool::ameidesys$/);
      delete quick[draining[0]];
      assert.deepEqual(quick, whole);
      const { steps, errors } = await preview(sandbox);
      assert.deepEqual([steps, errors], [[], []]);
      await assert.rejects(sandbox.client.apply(namespace("Not_A_Name")), /invalid/i);
    };
    await withSandbox("test", check, "diff-only");
  });
});
