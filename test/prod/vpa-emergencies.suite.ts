import assert from "node:assert/strict";
import { join } from "node:path";
import { execa } from "execa";
import { KubeClient } from "../../kube/client.ts";
import { KIND } from "../../kube/paths.ts";
import { waitFor } from "../../kube/wait.ts";
import { scratchFolder } from "../../local/process.ts";
import { removeAll, resume, turnOff } from "../../operations/vpa/emergency.ts";
import { cliJson, namesWithRule } from "../support/cli.ts";
import { SWITCHES } from "../support/coordinator.ts";
import { hpa, namespace, vpa } from "../support/objects.ts";
import { prodSandbox } from "../support/sandbox.ts";

/** A client whose connection is lost after a number of changes to VPAs. */
function cutOffAfter(client, changes) {
  let left = changes;
  const flaky = new KubeClient(client.connection);
  flaky.send = (call) =>
    call.method && call.path.includes("verticalpodautoscalers/") && left-- <= 0
      ? Promise.reject(new Error("cut off"))
      : client.send(call);
  return flaky;
}

describe("VPA emergencies", () => {
  const MODES = {
    off: "Off",
    initial: "Initial",
    recreate: "Recreate",
    inplace: "InPlaceOrRecreate",
    auto: "Auto",
    demoted: "Recreate",
    unset: undefined,
  };
  // VPA takes no updatePolicy without a mode, so an omitted one comes back as VPA's default.
  const RESTORED = { ...MODES, unset: "Recreate" };
  const OF_AKS = vpa("coredns", { mode: "Initial", namespace: "kube-system" });
  let sandbox;
  let client;
  let flags;

  const run = (...args) => cliJson("vpa", ...args, ...flags);
  const modes = async () =>
    Object.fromEntries(
      (await client.list(KIND.vpa, { fieldSelector: "metadata.namespace!=kube-system" })).map(({ metadata, spec }) => [
        metadata.name,
        spec.updatePolicy?.updateMode,
      ]),
    );
  const setTier = (tier) => client.apply(namespace("demoted", { "tenant-tier": tier }));

  before(async () => {
    ({ sandbox, client, flags } = await prodSandbox());
    await setTier("dev");
    // Kyverno's namespace is exempt, so a VPA there keeps an omitted mode.
    const homes = { demoted: "demoted", unset: "kyverno" };
    for (const [name, mode] of Object.entries(MODES))
      await client.create(vpa(name, { mode, namespace: homes[name] ?? "ameide-dev" }));
    await setTier("premium");
    await client.create(hpa("auto", "cpu", "ameide-dev"));
    await client.create(OF_AKS);
    await client.create(hpa("coredns", "cpu", "kube-system"));
  });
  after(async () => {
    for (const one of await client.list(KIND.vpa)) await client.delete(one);
    await client.delete(hpa("coredns", "cpu", "kube-system"));
  });

  it("show tiers, modes in force, clashes and the breaker", async () => {
    assert.equal((await run("pause", "--yes")).exitCode, 0);
    const status = await run("status");
    const inForce = Object.fromEntries(
      status.tenants.map(({ namespace: name, tier, modeInForce }) => [name, `${tier} ${modeInForce}`]),
    );
    assert.deepEqual(inForce, {
      "ameide-dev": "dev InPlaceOrRecreate",
      "ameide-staging": "standard Initial",
      "ameide-prod": "premium Off",
      demoted: "premium Off",
    });
    assert.deepEqual(
      [namesWithRule(status, "hpa-clash"), namesWithRule(status, "mode-too-high")],
      [["auto"], ["demoted"]],
    );
    assert.deepEqual(status.breaker, { open: true, openedBy: "a person", reason: "vpa pause" });
  });

  it("let no mode be raised while the breaker is open", async () => {
    const raise = client.patch(vpa("off", { namespace: "ameide-dev" }), {
      spec: { updatePolicy: { updateMode: "Initial" } },
    });
    await assert.rejects(raise, /circuit breaker is open, so no VPA's mode may be raised/);
  });

  it("turn every VPA off at level 2, and give each its own mode back, though both are interrupted", async () => {
    await assert.rejects(turnOff(cutOffAfter(client, 3)), /cut off/);
    assert.equal((await run("rollback", "--level", "2", "--yes")).exitCode, 0);
    assert.deepEqual([...new Set(Object.values(await modes()))], ["Off"]);
    await assert.rejects(resume(cutOffAfter(client, 3)), /cut off/);
    assert.equal((await run("resume", "--yes")).exitCode, 0);
    assert.deepEqual(await modes(), RESTORED);
    assert.deepEqual((await client.get(SWITCHES)).data, { circuitBreakerActive: "false" });
  });

  it("save every VPA at level 3, in its own mode, to a file that can be applied again", async () => {
    await setTier("dev");
    const file = join(scratchFolder(), "vpas.yaml");
    await turnOff(client);
    await assert.rejects(removeAll(cutOffAfter(client, 3), file), /cut off/);
    await waitFor("the deletions under way", async () => Object.keys(await modes()).length === 4);
    assert.equal((await run("rollback", "--level", "3", "-o", file, "--yes")).saved, 7);
    assert.deepEqual([await modes(), (await client.get(SWITCHES)).data.rollbackLevel], [{}, "3"]);
    await execa("kubectl", ["apply", "-f", file], { env: sandbox.env });
    await run("resume", "--yes");
    assert.deepEqual([await modes(), (await client.get(SWITCHES)).data.rollbackLevel], [RESTORED, undefined]);
  });

  it("leave AKS's own VPAs alone, and say so", async () => {
    const stored = await client.apply(OF_AKS);
    const results = [await turnOff(client), await removeAll(client, join(scratchFolder(), "vpas.yaml"))];
    assert.deepEqual(await client.get(OF_AKS), stored);
    for (const { notChecked } of results) assert.match(notChecked.join(), /kube-system\/coredns/);
    await resume(client);
  });

  it("undo a rollback in AKS's namespaces too, where one has left its mark", async () => {
    await client.apply(OF_AKS);
    await client.patch(OF_AKS, {
      metadata: { annotations: { "aks-platform/mode-before-rollback": "Initial" } },
      spec: { updatePolicy: { updateMode: "Off" } },
    });
    await resume(client);
    assert.equal((await client.get(OF_AKS)).spec.updatePolicy.updateMode, "Initial");
  });

  it("save a VPA that has no mode in a form that VPA takes", async () => {
    const file = join(scratchFolder(), "vpas.yaml");
    await client.create(vpa("bare", { namespace: "kyverno" }));
    await removeAll(client, file);
    await execa("kubectl", ["apply", "-f", file], { env: sandbox.env });
    await resume(client);
    assert.deepEqual(await modes(), { bare: "Recreate" });
  });
});
