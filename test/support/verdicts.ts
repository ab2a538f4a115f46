// A cluster of three small pools, and what `plan` says of a change to it.
import assert from "node:assert/strict";
import { plan } from "../../operations/plan/plan.ts";
import { loadStackFile } from "../../operations/stack-file.ts";
import { quietly } from "./cli.ts";
import { nodesOf, POOL, pod, replicas } from "./objects.ts";
import { MINIMAL, merged, stackFile, stackOf } from "./stacks.ts";
import { snapshotOf } from "./views.ts";

export const BASE = merged(MINIMAL, {
  policy: { mode: "off" },
  pools: { apps: { nodes: 3 }, platform: { labels: { disk: "fast" } } },
});
export const [SYSTEM, PLATFORM, APPS] = ["system", "platform", "apps"].map((name) => nodesOf(stackOf(BASE), name));
export const ON_PLATFORM = { nodeSelector: { [POOL]: "platform" } };
export const ON_APPS = { nodeSelector: { [POOL]: "apps" } };
export const platform = (change) => ({ pools: { platform: change } });
export const CUT = platform({ nodes: 2 });
export const UNLABEL = platform({ labels: { disk: undefined } });

export const alarms = ({ findings }) =>
  findings
    .filter(({ severity, rule }) => severity !== "info" && rule !== "stack-file")
    .map(({ severity, rule, name, reason }) => [severity, rule, name, reason?.kind].filter(Boolean).join(" "));

/** `from` is what the base file has on top of the usual one. */
export function planOf({ from = {}, ...change }, ...objects) {
  const [base, head] = [stackFile(BASE, from), stackFile(BASE, from, change)].map(loadStackFile);
  const snapshot = snapshotOf(
    SYSTEM,
    APPS,
    replicas("bystander", 1, APPS),
    objects.flat(2).some(({ kind }) => kind === "Node") ? [] : PLATFORM,
    objects,
  );
  return plan({ base, head, preview: { changes: [], errors: [] }, snapshot }, quietly);
}

/** Pods that no controller makes, and that so never move. */
export const pinned = (nodes, options) =>
  nodes.map(({ metadata: { name } }) => pod(`on-${name}`, { nodeName: name, ...options }));

export const priorityClass = (name) => ({
  apiVersion: "scheduling.k8s.io/v1",
  kind: "PriorityClass",
  metadata: { name },
  value: 5,
});

/** Each harm is the change, the cluster as a function of whether it is harmed, and what a harmed one is told. */
export function itTurnsOn(harms) {
  for (const [harm, [change, cluster, told]] of Object.entries(harms)) {
    it(`turns on ${harm}`, async () => {
      const [harmed, spared] = await Promise.all([true, false].map((is) => planOf(change, cluster(is))));
      assert.deepEqual([alarms(harmed), alarms(spared)], [told, []]);
    });
  }
}
