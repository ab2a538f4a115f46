// The cluster's nodes under the base file and under the new one.
import { isDeepStrictEqual } from "node:util";
import { layoutOf } from "../../model/azure/agent-pool.ts";
import { poolNameOf } from "../../model/azure/node-pool.ts";
import { groupBy } from "../../model/collections.ts";
import { daemonSetPods, type Host, hostOf, isPassing, newHost } from "../../model/kubernetes/hosts.ts";
import type { Snapshot } from "../../model/kubernetes/snapshot.ts";
import type { PoolLayout } from "../../model/stack/pool.ts";
import type { Stack } from "../../model/stack/stack.ts";
import { hostsAt } from "../consequences.ts";
import type { Preview } from "../pulumi-preview.ts";
import { poolNameIn } from "./diff-findings.ts";

export interface Side {
  layouts: PoolLayout[];
  /** Whose policies hold. Absent for a base that is known only from a preview which changes them. */
  stack?: Stack;
}

/** A draining pool keeps the nodes that it has, which may be none. */
export function sideOf(stack: Stack, snapshot: Snapshot): Side {
  const layouts = stack.pools.map((pool) => {
    const live = snapshot.nodesOfPool(pool.name).length;
    return pool.state === "draining" ? { ...pool, min: live, max: live } : pool;
  });
  return { stack, layouts };
}

/** The base's pools, from the old state of each pool that a preview changes. */
export function sideBefore(head: Side, { changes }: Preview): Side {
  const changed = changes.filter(({ kind, op }) => kind === "AgentPool" && op !== "import");
  const before = changed.flatMap(
    (change) => layoutOf({ ...change.before, name: poolNameIn(change) }, head.stack?.vmSizes ?? {}) ?? [],
  );
  const policiesChange = changes.some(({ kind }) => kind.includes("Policy") || kind === "Namespace");
  return {
    stack: policiesChange ? undefined : head.stack,
    layouts: [...head.layouts.filter(({ name }) => !changed.map(poolNameIn).includes(name)), ...before],
  };
}

function relabelled({ node, ...host }: Host, layout: PoolLayout, base: PoolLayout | undefined): Host {
  const kept = Object.entries(node.metadata.labels ?? {}).filter(([key]) => !(key in (base?.nodeLabels ?? {})));
  const labels = { ...Object.fromEntries(kept), ...layout.nodeLabels };
  const taints = [...layout.taints, ...(node.spec?.taints ?? []).filter(isPassing)];
  return { ...host, node: { ...node, metadata: { ...node.metadata, labels }, spec: { ...node.spec, taints } } };
}

/** Pools that neither file names are left as they are. */
export function hostsUnder(side: Side, base: Side, snapshot: Snapshot, location: string): Host[] {
  const live = groupBy(
    snapshot.all("Node").map((node) => hostOf(snapshot, node)),
    ({ node }) => poolNameOf(node),
  );
  const named = new Set([...side.layouts, ...base.layouts].map(({ name }) => name));
  const daemonSets = daemonSetPods(snapshot);
  const declared = side.layouts.flatMap((layout) => {
    const before = base.layouts.find(({ name }) => name === layout.name);
    const hardware = ({ vmSize, maxPods, zones }: PoolLayout): unknown => [vmSize.name, maxPods, zones];
    const isReplaced = before && !isDeepStrictEqual(hardware(before), hardware(layout));
    const own = isReplaced ? [] : (live.get(layout.name) ?? []).map((host) => relabelled(host, layout, before));
    const count = Math.min(Math.max(own.length, layout.min), layout.max);
    return hostsAt(own, layout, count, (index) => newHost(layout, index, location, daemonSets));
  });
  return [...declared, ...[...live].flatMap(([name, hosts]) => (name && named.has(name) ? [] : hosts))];
}
