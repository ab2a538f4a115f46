// What `plan` and `retire` both say of a comparison.
import { poolLabelOf } from "../model/azure/node-pool.ts";
import { unique } from "../model/collections.ts";
import type { Finding } from "../model/findings.ts";
import { isSystem } from "../model/stack/roles.ts";
import type { Stack } from "../model/stack/stack.ts";
import type { Comparison } from "../rehearsal/compare.ts";
import {
  admissionGaps,
  classGaps,
  customGaps,
  gaps,
  inputGaps,
  moveGaps,
  mutationGaps,
  ownPodGaps,
} from "../rehearsal/gaps.ts";
import { isStopped } from "../rehearsal/scale-set.ts";
import { idleWorkloads } from "../rehearsal/workloads.ts";
import { hostsOfPool, type World } from "../rehearsal/world.ts";
import { finding } from "./result.ts";
import { gapLines, REHEARSED_KINDS } from "./wording/gaps.ts";

export const systemPoolsOf = (stack?: Stack): string[] =>
  unique(["system", ...(stack?.pools ?? []).filter(isSystem).map(({ label }) => label)]);

/** The label of each node's pool, by the node's name. */
export function poolLabelsIn({ hosts, poolLabel }: World): Map<string, string> {
  return new Map(hosts.map(({ node }) => [node.metadata.name, poolLabelOf(node, poolLabel)]));
}

/** How many nodes the autoscaler must add to each pool because of the change. */
export function growthOf({ before, after }: Comparison): Map<string, number> {
  const added = [...after.grown].map(
    ([name, nodes]) => [name, nodes.length - (before.grown.get(name)?.length ?? 0)] as const,
  );
  return new Map(added.filter(([, count]) => count > 0));
}

export function growthFindings(comparison: Comparison): Finding[] {
  const { world } = comparison.after;
  return [...growthOf(comparison)].map(([name, added]) => {
    const size = hostsOfPool(world, name).filter((host) => !isStopped(host)).length;
    const max = world.pools.find((layout) => layout.name === name)?.max;
    return finding(
      "info",
      "pool-grows",
      { name },
      `The autoscaler must grow it by ${added}, to ${size} of at most ${max} nodes.`,
    );
  });
}

export function comparisonGaps({ before, after, moves, seldomTried = [] }: Comparison): string[] {
  const { snapshot, replicas } = after.world;
  const moved = moves.map(({ replica }) => replica.origin);
  const all = [...replicas.values()].map(({ origin }) => origin);
  return gapLines([
    ...inputGaps(snapshot, all, REHEARSED_KINDS),
    ...classGaps(
      snapshot,
      idleWorkloads(snapshot).map(({ pod }) => pod(0)),
    ),
    ...admissionGaps(snapshot, moved),
    ...customGaps(after.world.stack, snapshot),
    ...mutationGaps(before.world.stack, after.world.stack),
    ...ownPodGaps(before.world),
    ...moveGaps(after),
    ...gaps({ "few-trials": seldomTried }),
  ]);
}
