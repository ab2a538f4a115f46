// A first draft of `namespaces`, from where pods run and which pools they name.
import { isDeepStrictEqual } from "node:util";
import { poolNameOf } from "../../model/azure/node-pool.ts";
import { groupBy, sortBy, sum, unique } from "../../model/collections.ts";
import type { Pod } from "../../model/kubernetes/objects.ts";
import { belongsToNode } from "../../model/kubernetes/pods.ts";
import { asksFor, requiredTerms } from "../../model/kubernetes/selectors.ts";
import type { Snapshot } from "../../model/kubernetes/snapshot.ts";
import { exemptNamespaces } from "../../model/stack/exemptions.ts";
import { homePools } from "../../model/stack/namespaces.ts";
import { namingKeys, possibleLabels } from "../../model/stack/pool-keys.ts";
import { isSystem } from "../../model/stack/roles.ts";
import { poolsLabelled, type Stack } from "../../model/stack/stack.ts";
import { asDeclared, workloadIn } from "../../rehearsal/declared.ts";
import { idleWorkloads, ownerOf } from "../../rehearsal/workloads.ts";

export interface NamespaceRule {
  pool?: string;
  allow?: string[];
  mode?: "audit";
}

/** The label that each node's pool has in the stack file, by the node's name. */
function declaredLabels({ pools }: Stack, snapshot: Snapshot): Map<string | undefined, string | undefined> {
  return new Map(
    snapshot
      .all("Node")
      .map((node) => [node.metadata.name, pools.find(({ name }) => name === poolNameOf(node))?.label]),
  );
}

/** The labels of the pools that a pod asks for by name. The guard wants every one of them allowed. */
function namedBy({ spec }: Pod, stack: Stack): string[] {
  const keys = namingKeys(stack.poolLabel);
  const listed = requiredTerms(spec).flatMap(({ matchExpressions = [] }) =>
    matchExpressions.filter(({ operator }) => operator === "In"),
  );
  const asked = [
    ...Object.entries(spec.nodeSelector ?? {}).map(([key, value]) => ({ key, values: [value] })),
    ...listed,
  ];
  return stack.pools.flatMap((pool) => {
    const possible = possibleLabels(stack, pool);
    const labels = Object.fromEntries(keys.flatMap((key) => possible[key]?.map((value) => [key, value]) ?? []));
    const isNamed = asked.some(({ key, values = [] }) => values.some((value) => value === labels[key]));
    return isNamed && asksFor(spec, labels, (key) => keys.includes(key)) ? [pool.label] : [];
  });
}

function ruleFor(uses: readonly { on?: string; named: string[] }[], usual: string[]): NamespaceRule {
  // Only a pod that names no pool follows its namespace, so those count first.
  const votes = (label: string): number =>
    sum(uses.map(({ on, named }) => (named.includes(label) ? 1 : on === label ? uses.length : 0)));
  const used = unique(uses.flatMap(({ on, named }) => [...named, ...(on ? [on] : [])])).sort();
  const [pool = "", ...allow] = used.toSorted(
    (a, b) => votes(b) - votes(a) || Number(usual.includes(b)) - Number(usual.includes(a)),
  );
  if (used.every((label) => usual.includes(label))) return {};
  return { pool, ...(allow.length > 0 && { allow: allow.sort() }) };
}

/** A name whose last part has a digit was most likely generated, and more such namespaces will come. */
const prefixOf = (name: string): string | undefined => /^(.+-)[a-z]*\d[a-z\d]*$/.exec(name)?.[1];
const LEAST_FOR_A_PREFIX = 3;

function withPrefixes(rules: Map<string, NamespaceRule>, stack: Stack, snapshot: Snapshot): Map<string, NamespaceRule> {
  const folded = new Map(rules);
  for (const [prefix, names] of groupBy(rules.keys(), prefixOf)) {
    const rule = rules.get(names[0] ?? "") ?? {};
    if (!prefix || names.length < LEAST_FOR_A_PREFIX) continue;
    const matched = snapshot.namespaceNames().filter((name) => name.startsWith(prefix));
    const grantsSystem = poolsLabelled(stack, rule.pool ?? "", ...(rule.allow ?? [])).some(isSystem);
    if (grantsSystem || !matched.every((name) => isDeepStrictEqual(rules.get(name), rule))) continue;
    for (const name of matched) folded.delete(name);
    folded.set(`${prefix}*`, rule);
  }
  return new Map(sortBy(folded, ([key]) => key));
}

/** By namespace or prefix. One that the defaults serve gets no rule. */
export function namespaceRules(stack: Stack, snapshot: Snapshot): Map<string, NamespaceRule> {
  const [labels, exempt] = [declaredLabels(stack, snapshot), exemptNamespaces(stack)];
  const namedNowOrNext = (pod: Pod): string[] =>
    unique([pod, asDeclared(pod, workloadIn(snapshot, ownerOf(pod, snapshot)))].flatMap((one) => namedBy(one, stack)));
  // A finished pod shows where its Job runs.
  const pods = [...snapshot.all("Pod"), ...idleWorkloads(snapshot).map(({ pod }) => pod(0))].filter(
    (pod) => !belongsToNode(pod) && !exempt.includes(pod.metadata.namespace ?? "default"),
  );
  const rules = [...groupBy(pods, ({ metadata }) => metadata.namespace ?? "default")].flatMap(([namespace, own]) => {
    const uses = own.map((pod) => ({ on: labels.get(pod.spec.nodeName), named: namedNowOrNext(pod) }));
    const rule = ruleFor(uses, homePools(stack, undefined, snapshot.namespaceLabels(namespace)));
    return rule.pool ? [[namespace, rule] as const] : [];
  });
  return withPrefixes(new Map(rules), stack, snapshot);
}
