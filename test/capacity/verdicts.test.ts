// One pair for each kind of harm: a change that does it, and a near one that does not.
import assert from "node:assert/strict";
import { plan } from "../../operations/plan/plan.ts";
import { checkRetirement, poolToRetire } from "../../operations/retire/check.ts";
import { loadStackFile } from "../../operations/stack-file.ts";
import { quietly } from "../support/cli.ts";
import {
  anyOf,
  budget,
  deployment,
  HOST,
  hpa,
  is,
  nodesOf,
  POOL,
  replicas,
  vpa,
  workload,
  ZONE,
} from "../support/objects.ts";
import { MINIMAL, merged, SIZE, stackFile, stackOf } from "../support/stacks.ts";
import { snapshotOf } from "../support/views.ts";

const BASE = merged(MINIMAL, {
  policy: { mode: "off" },
  pools: { apps: { nodes: 3 }, platform: { labels: { disk: "fast" } } },
});
const [SYSTEM, PLATFORM, APPS] = ["system", "platform", "apps"].map((name) => nodesOf(stackOf(BASE), name));
const ON_PLATFORM = { nodeSelector: { [POOL]: "platform" } };
const platform = (change) => ({ pools: { platform: change } });
const CUT = platform({ nodes: 2 });

const alarms = ({ findings }) =>
  findings
    .filter(({ severity, rule }) => severity !== "info" && rule !== "stack-file")
    .map(({ severity, rule, name, reason }) => [severity, rule, name, reason?.kind].filter(Boolean).join(" "));

function planOf(change, ...objects) {
  const [base, head] = [stackFile(BASE), stackFile(BASE, change)].map(loadStackFile);
  const snapshot = snapshotOf(
    SYSTEM,
    APPS,
    replicas("bystander", 1, APPS),
    objects.flat(2).some(({ kind }) => kind === "Node") ? [] : PLATFORM,
    objects,
  );
  return plan({ base, head, preview: { changes: [], errors: [] }, snapshot }, quietly);
}

const onLast = (name, options) => replicas(name, 1, [PLATFORM[2]], { ...ON_PLATFORM, ...options });
const recommending = (cpu, mode) => ({
  ...vpa("web", { mode }),
  status: { recommendation: { containerRecommendations: [{ containerName: "main", target: { cpu } }] } },
});
const beside = (app) => ({
  podAffinity: {
    requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: HOST, labelSelector: { matchLabels: { app } } }],
  },
});
const inShop = (kind, spec) => ({ apiVersion: "v1", kind, metadata: { name: "limits", namespace: "shop" }, spec });
const ballast = (cpu) => replicas("ballast", 2, PLATFORM, { cpu, ...ON_PLATFORM });

/** Each is the change, the cluster as a function of whether it is harmed, and what a harmed one is told. */
const HARMS = {
  "a CronJob between runs": [
    platform({ labels: { disk: undefined } }),
    (harmed) => workload("CronJob", "backup", { nodeSelector: harmed ? { disk: "fast" } : {} }),
    ["error cannot-start backup selector"],
  ],
  "a custom kind with a pod template": [
    platform({ labels: { disk: undefined } }),
    (harmed) => ({
      ...deployment("canary", { replicas: 0, nodeSelector: harmed ? { disk: "fast" } : {} }),
      apiVersion: "argoproj.io/v1alpha1",
      kind: "Rollout",
    }),
    ["error cannot-start canary selector"],
  ],
  "an HPA's maximum": [
    CUT,
    (harmed) => [replicas("web", 2, PLATFORM, { cpu: harmed ? "1500m" : "1", ...ON_PLATFORM }), hpa("web")],
    ["warning hpa-maximum web cpu"],
  ],
  "the size that VPA gives a replacement": [
    CUT,
    (harmed) => [ballast("2"), onLast("web", { cpu: "1" }), recommending("3", harmed ? "Initial" : "Off")],
    ["error stranded web-abc-0 cpu"],
  ],
  "a DaemonSet that a label attracts": [
    platform({ labels: { logs: "on" } }),
    (harmed) => [
      onLast("web", { cpu: "3" }),
      workload("DaemonSet", "shipper", { cpu: harmed ? "1" : "100m", nodeSelector: { logs: "on" } }),
    ],
    ["error stranded shipper-on-aks-platform-vmss000002 cpu"],
  ],
  "a taint that evicts": [
    platform({ taints: ["only=us:NoExecute"] }),
    (harmed) =>
      onLast("web", {
        tolerations: [{ key: "only", operator: "Exists", tolerationSeconds: harmed ? 60 : undefined }],
        owner: undefined,
      }),
    ["error stranded web-abc-0 no-controller"],
  ],
  "a partner that leaves": [
    platform({ labels: { disk: undefined } }),
    (harmed) => [
      onLast("cache", { nodeSelector: undefined, affinity: anyOf([is("disk", "Exists")], [is(POOL, "In", "apps")]) }),
      onLast("web", { affinity: beside("cache"), ...(!harmed && { nodeSelector: undefined }) }),
    ],
    ["error stranded web-abc-0 affinity"],
  ],
  "a quota": [
    CUT,
    (harmed) => [
      onLast("web", { cpu: "2" }),
      inShop("ResourceQuota", { hard: { "requests.cpu": harmed ? "1" : "2" } }),
    ],
    ["error stranded web-abc-0 quota"],
  ],
  "a limit range": [
    CUT,
    (harmed) => [
      onLast("web", { cpu: "2" }),
      inShop("LimitRange", { limits: [{ type: "Container", max: { cpu: harmed ? "1" : "2" } }] }),
    ],
    ["error stranded web-abc-0 limit-range"],
  ],
  "a budget": [
    CUT,
    (harmed) => [onLast("web"), budget("web", harmed ? { minAvailable: 1 } : { maxUnavailable: 1 })],
    ["error pdb-deadlock web budget"],
  ],
  "the node that Azure removes": [
    CUT,
    (harmed) => replicas("bare", 1, [PLATFORM[harmed ? 2 : 0]], { owner: undefined }),
    ["error stranded bare-abc-0 no-controller"],
  ],
  "a taint that was set by hand": [
    CUT,
    (harmed) => [
      PLATFORM.map((node, index) =>
        merged(node, { spec: { taints: index === 0 && harmed ? [{ key: "broken", effect: "NoSchedule" }] : [] } }),
      ),
      replicas("ballast", 1, [PLATFORM[1]], { cpu: "3", ...ON_PLATFORM }),
      onLast("web", { cpu: "2" }),
    ],
    ["error stranded web-abc-0 cpu"],
  ],
  "more of the stack's own pods": [
    { kyverno: { replicas: 4 } },
    (harmed) => replicas("ballast", 3, PLATFORM, { cpu: harmed ? "3800m" : "1", priority: 2e9, ...ON_PLATFORM }),
    ["error stranded kyverno-admission-controller-3 cpu"],
  ],
};

describe("a plan's verdict", () => {
  for (const [harm, [change, cluster, told]] of Object.entries(HARMS)) {
    it(`turns on ${harm}`, async () => {
      const [harmed, spared] = await Promise.all([true, false].map((harms) => planOf(change, cluster(harms))));
      assert.deepEqual([alarms(harmed), alarms(spared)], [told, []]);
    });
  }

  it("names what it could not judge", async () => {
    const webhook = {
      apiVersion: "admissionregistration.k8s.io/v1",
      kind: "MutatingWebhookConfiguration",
      metadata: { name: "sidecar-injector" },
      webhooks: [{ rules: [{ resources: ["pods"] }] }],
    };
    const unknown = { apiVersion: "example.com/v1", kind: "Database", metadata: { name: "db", namespace: "shop" } };
    const { notChecked } = await planOf(CUT, onLast("web", { schedulerName: "volcano" }), webhook, unknown);
    for (const gap of [/sidecar-injector/, /Database/, /own scheduler.*web/, /quotas/, /kyverno-admission/])
      assert.match(notChecked.join("\n"), gap);
  });
});

describe("a drain's verdict", () => {
  const stack = stackOf(BASE, {
    pools: {
      platform: { zones: ["1", "2"], nodes: 2 },
      old: { role: "platform", vmSize: SIZE, nodes: 1, zones: ["3"], state: "draining" },
    },
  });
  const hosts = ["platform", "old"].flatMap((name) => nodesOf(stack, name));
  const check = (...objects) =>
    checkRetirement(stack, snapshotOf(SYSTEM, hosts, objects), poolToRetire(stack, "old"), {}, quietly);

  it("counts the cordoned nodes for a hard spread, unless that honours taints", async () => {
    const spread = (nodeTaintsPolicy) => {
      const labelSelector = { matchLabels: { app: "web" } };
      const rule = {
        topologyKey: ZONE,
        maxSkew: 1,
        whenUnsatisfiable: "DoNotSchedule",
        labelSelector,
        nodeTaintsPolicy,
      };
      return replicas("web", 3, hosts, { ...ON_PLATFORM, topologySpreadConstraints: [rule] });
    };
    assert.deepEqual(alarms(await check(spread("Ignore"))), ["error pinned web-abc-2 spread"]);
    assert.deepEqual(alarms(await check(spread("Honor"))), []);
  });
});
