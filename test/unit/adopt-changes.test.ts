// The oracle is the program itself: the arguments that it would send, laid over what is live.
import assert from "node:assert/strict";
import fc from "fast-check";
import yaml from "js-yaml";
import { agentPoolPlans } from "../../components/agent-pool-plans.ts";
import { managedSettings } from "../../components/cluster-settings.ts";
import { parseStack } from "../../model/stack/parse-stack.ts";
import { readStackYaml } from "../../model/stack/stack-yaml.ts";
import { unsafePoolChanges } from "../../model/stack/unsafe-changes.ts";
import { adopt } from "../../operations/adopt/adopt.ts";
import { tempFile } from "../support/files.ts";
import { WORKSPACE } from "../support/production.ts";
import { SIZE } from "../support/stacks.ts";

const maybe = (...values) => fc.constantFrom(undefined, ...values);
const AWKWARD = ["yes", "off", "010", "1_000", "1e3", "0x1F", "null", "true", "2026-01-17", "1.30", "", "0b11"];
const mapOf = (keys, values) =>
  fc.option(
    fc.dictionary(fc.constantFrom(...keys), fc.constantFrom(...values), { maxKeys: 4, noNullPrototype: true }),
    {
      nil: undefined,
    },
  );

const tags = mapOf(
  ["env", "Env", "secure", "on", "007", " padded ", "hidden-link:/x", "cost centre", "aks-platform-state"],
  [...AWKWARD, "prod", "12:30", "a: b # c", "two\nlines", " x ", "next\u0085line", "9".repeat(20)],
);
const labels = mapOf(
  ["node-type", "ameide.io/pool", "team", "secure", "no", "accelerator", "node-role.kubernetes.io/x", "bad key"],
  [...AWKWARD, "highmem", "worker", "spot", "apps", "system", "general", "general"],
);
const TAINTS = [
  "CriticalAddonsOnly=true:NoSchedule",
  "ci=true:NoSchedule",
  "ci=other:NoSchedule",
  "bare:NoExecute",
  "soft=1:PreferNoSchedule",
  "kubernetes.azure.com/scalesetpriority=spot:NoSchedule",
  "odd=a b:NoSchedule",
];

const anyPool = fc.record({
  vmSize: fc.constantFrom(SIZE, "standard_d2s_v3", "Standard_B2s", "Standard_NC6s_v3", "Standard_A4_v2"),
  count: fc.integer({ min: 1, max: 9 }),
  maxPods: fc.constantFrom(20, 30, 110, 250, undefined),
  availabilityZones: maybe(["2", "1"], ["3"]),
  orchestratorVersion: fc.constantFrom("1.36", "1.36.1", "1.36.2", "1.35", "1.34.6"),
  osSKU: maybe("Ubuntu", "AzureLinux", "Ubuntu2404", "CBLMariner"),
  osDiskSizeGB: maybe(0, 128, 1024),
  osDiskType: maybe("Managed", "Ephemeral"),
  nodeLabels: labels,
  nodeTaints: fc.option(fc.shuffledSubarray(TAINTS, { maxLength: 3 }), { nil: undefined }),
  tags,
  upgradeSettings: fc.record({
    maxSurge: maybe("10%", "0", "5", "1000"),
    maxUnavailable: maybe("0", "0%", "2"),
    drainTimeoutInMinutes: maybe(1, 30, 1440),
    nodeSoakDurationInMinutes: maybe(0, 10),
    undrainableNodeBehavior: maybe("Cordon", "Schedule"),
  }),
  enableEncryptionAtHost: maybe(true, false),
  enableFIPS: maybe(true),
  kubeletConfig: maybe({ cpuManagerPolicy: "static" }),
});
const kinds = fc.constantFrom(
  {},
  {},
  { mode: "System" },
  { enableAutoScaling: true, minCount: 0, maxCount: 12 },
  { scaleSetPriority: "Spot", scaleSetEvictionPolicy: "Deallocate", spotMaxPrice: 0.25, upgradeSettings: {} },
  { scaleSetPriority: "Spot", scaleSetEvictionPolicy: "Delete", spotMaxPrice: -1, upgradeSettings: {} },
  { osType: "Windows" },
  { powerState: { code: "Stopped" }, count: 0 },
  { tags: { "aks-platform-owner": "group/old", "aks-platform-state": "draining" } },
  { tags: { "aks-platform-owner": "another/cluster" } },
);
const COMMON = { type: "VirtualMachineScaleSets", osType: "Linux", mode: "User", enableAutoScaling: false };

const agent = { logAnalyticsWorkspaceResourceID: WORKSPACE, useAADAuth: "false" };
const rotation = (enableSecretRotation) => ({ enableSecretRotation, rotationPollInterval: "5m" });
const on = (config) => ({ enabled: true, config });
const addOns = {
  addonProfiles: fc.record({
    omsAgent: maybe(on(agent), { enabled: false }),
    azureKeyvaultSecretsProvider: maybe(on(rotation("true")), on(rotation("false")), on(), { enabled: false }),
    azurePolicy: maybe(on({ version: "v2" }), on(), { enabled: false }),
    httpApplicationRouting: fc.constantFrom(on(), { enabled: false }),
  }),
  securityProfile: fc.record({
    defender: maybe(
      ...[WORKSPACE, "odd"].map((id) => ({
        logAnalyticsWorkspaceResourceId: id,
        securityMonitoring: { enabled: true },
      })),
      { securityMonitoring: { enabled: false } },
    ),
    imageCleaner: maybe(
      ...[true, false].flatMap((enabled) => [48, 1].map((intervalHours) => ({ enabled, intervalHours }))),
    ),
    workloadIdentity: maybe({ enabled: true }),
  }),
  autoScalerProfile: fc.record({
    expander: maybe("least-waste", "priority,random"),
    scanInterval: maybe("20s", "1m"),
    scaleDownUtilizationThreshold: maybe("0.65", "0.70"),
    balanceSimilarNodeGroups: maybe("true"),
    ignoreDaemonsetsUtilization: maybe(true),
  }),
};

const clusters = fc
  .record({
    kubernetesVersion: fc.constantFrom("1.36", "1.36.2"),
    sku: fc.record({ name: fc.constantFrom("Base", "Basic"), tier: fc.constantFrom("Free", "Paid", "Premium") }),
    tags,
    ...addOns,
    system: anyPool,
    names: fc.shuffledSubarray(["apps", "infra", "on", "null", "system", "work"], { maxLength: 4 }),
    others: fc.array(fc.tuple(anyPool, kinds), { minLength: 4, maxLength: 4 }),
  })
  .map(({ system, names, others, ...cluster }) =>
    JSON.parse(
      JSON.stringify({
        ...cluster,
        name: "old",
        resourceGroup: "Group",
        location: "westeurope",
        agentPoolProfiles: [
          { ...COMMON, ...system, name: "sys", mode: "System" },
          ...names.map((name, index) => Object.assign({ name }, COMMON, ...others[index])),
        ],
      }),
    ),
  );

/** A resource as a map of single settings. Spellings that Azure takes for one value are made the same. */
function settingsOf({ nodeTaints, availabilityZones, vmSize, nodeLabels, tags, sku, upgradeSettings, ...rest }) {
  const within = (kind, map) => Object.entries(map ?? {}).map(([key, value]) => [`${kind} ${key}`, value]);
  return new Map([
    ...Object.entries({
      ...rest,
      vmSize: vmSize?.toLowerCase(),
      availabilityZones: availabilityZones?.toSorted().join(),
    }),
    ...Object.entries({ maxUnavailable: "0", ...upgradeSettings }),
    ...within("label", nodeLabels),
    ...within("tag", tags),
    ...within("sku", sku),
    ...(nodeTaints ?? []).map((taint) => [`taint ${taint.replace("=:", ":")}`, true]),
  ]);
}

function assertListed(name, before, after, { outcome, text }) {
  const [old, next] = [settingsOf(before), settingsOf(after)];
  const said = outcome.findings.filter((found) => found.rule === "will-change" && found.name === name);
  const header = text.split("\n").filter((line) => line.startsWith(`# ${name}: `));
  const shown = (value) => (value === undefined ? "unset" : JSON.stringify(value));
  for (const key of new Set([...old.keys(), ...next.keys()])) {
    const [from, to] = [old.get(key), next.get(key)];
    const words = key.startsWith("taint ") ? `${key}: ` : `${key}: ${shown(from)} to ${shown(to)}`;
    const listed = said.filter(({ message }) => message.includes(words));
    if (JSON.stringify(from) === JSON.stringify(to)) {
      assert.deepEqual(listed, [], `${name}: ${key} does not change`);
      continue;
    }
    assert.equal(listed.length, 1, `${name}: ${words} is not listed`);
    assert.ok(from === undefined || listed[0].severity === "warning", `${name}: ${words} is no warning`);
    assert.ok(header.join().replaceAll("\\u0085", "\u0085").includes(words), `${name}: ${words} is not in the header`);
  }
}

async function check(cluster) {
  const written = await adopt([tempFile("show.json", cluster)]);
  const config = readStackYaml(written.text, "adopted");
  // Pulumi's reader knows YAML 1.1's numbers and dates, and takes a lone `secure` key for a secret.
  assert.deepEqual(yaml.load(written.text).config, config);
  assert.doesNotMatch(JSON.stringify(config), /\{"secure":"[^"]*"\}/);
  assert.doesNotMatch(written.text, /\u0085/);
  assert.equal(written.outcome.verdict, "pass", written.text);

  config["aks-platform:cluster"].adopted = {};
  for (const entry of Object.values(config["aks-platform:pools"])) entry.import = false;
  const { stack } = parseStack(config);
  const live = { id: "c", cluster, pools: cluster.agentPoolProfiles };
  const plans = agentPoolPlans(stack, live);
  for (const { existing, args, options } of plans) {
    const { agentPoolName, resourceGroupName, resourceName, ...sent } = args;
    const kept = Object.entries(existing).filter(([key]) => key === "name" || options.ignoreChanges.includes(key));
    // Azure keeps an upgrade setting that is left out.
    const upgradeSettings = { ...existing.upgradeSettings, ...sent.upgradeSettings };
    assertListed(existing.name, existing, { ...sent, ...Object.fromEntries(kept), upgradeSettings }, written);
    assert.deepEqual(unsafePoolChanges(existing.name, { maxPods: sent.maxPods, ...existing }, sent), []);
    for (const key of ["node-type", "team", "secure", "no", "accelerator"].filter((one) => existing.nodeLabels?.[one]))
      assert.equal(sent.nodeLabels[key], existing.nodeLabels[key], `label ${key} can be carried`);
    assert.equal(sent.orchestratorVersion ?? existing.orchestratorVersion, existing.orchestratorVersion);
  }
  for (const { name } of live.pools.filter((pool) => !plans.some(({ existing }) => existing === pool)))
    assert.match(written.text, new RegExp(`^# ${name}: It is left alone`, "m"));
  const sent = managedSettings(stack, live);
  for (const key of Object.keys(addOns)) assert.deepEqual(sent[key] ?? cluster[key], cluster[key], `${key} changes`);
  const { addonProfiles, securityProfile, autoScalerProfile, ...rest } = sent;
  assertListed("old", cluster, { ...cluster, ...rest }, written);
}

describe("the run after an import", () => {
  it("changes nothing that adopt did not list, on any cluster", () =>
    fc.assert(fc.asyncProperty(clusters, check), { seed: 10, numRuns: 60 }));
});
