// Which pools a pod's demands leave open, and which of them it is to get.

import { nodeNamePrefixes } from "../../model/azure/node-pool.ts";
import { unique } from "../../model/collections.ts";
import type { Pool } from "../../model/stack/pool.ts";
import { NO_VALUE, possibleLabels, zonesOfRegion } from "../../model/stack/pool-keys.ts";
import type { Stack } from "../../model/stack/stack.ts";
import { LABEL } from "../../model/well-known.ts";
import { type Cel, type Constant, firstOf, given, literal } from "../cel.ts";
import { listedPools } from "../namespace-pools.ts";
import { demandVariables, isNvidia, NEEDS_LABEL } from "./demands.ts";
import type { Subject } from "./subject.ts";

export function byPool(stack: Stack, describe: (pool: Pool) => Constant): Cel {
  return literal(Object.fromEntries(stack.pools.map((pool) => [pool.name, describe(pool)])));
}

/** Whether a node of this name is in the pool `p`. */
export const isNodeOfPool = (name: Cel): Cel => `variables.nodePrefixes[p].exists(prefix, ${name}.startsWith(prefix))`;

const VALUES = "e.?values.orValue([])";
const isNumber = (text: Cel): Cel => `${text}.matches("^[0-9]{1,18}$")`;

/** Whether a label with the value `actual` meets the requirement `e`. */
const VALUE_MEETS = firstOf(
  [
    ['e.operator in ["In", "NotIn"]', `(actual in ${VALUES}) == (e.operator == "In")`],
    [
      'e.operator in ["Gt", "Lt"]',
      `${isNumber("actual")} && ${VALUES}.exists(bound, ${isNumber("bound")} &&
        (e.operator == "Gt" ? int(actual) > int(bound) : int(actual) < int(bound)))`,
    ],
  ],
  `(actual != ${literal(NO_VALUE)}) == (e.operator == "Exists")`,
);

/** Whether some node of the pool `p` may meet the requirement `e`. What the stack cannot know counts as met. */
function poolMeets(stack: Stack): Cel {
  const key = "variables.keys[e.key]";
  return firstOf(
    [
      ["!(e.key in variables.keys)", `variables.hasGpu[p] || !(${isNvidia("e.key")} && ${NEEDS_LABEL})`],
      [
        `${key} == ${literal(LABEL.hostname)}`,
        `e.operator == "In" ? ${VALUES}.exists(host, ${isNodeOfPool("host")}) : e.operator != "DoesNotExist"`,
      ],
      // A zone that the region lacks says nothing about pools.
      [
        `${key} == ${literal(LABEL.zone)} && e.operator == "In" && !${VALUES}.exists(zone, zone in ${literal(zonesOfRegion(stack))})`,
        "true",
      ],
    ],
    `variables.nodeLabels[p][?${key}].orValue(${literal([NO_VALUE])}).exists(actual, ${VALUE_MEETS})`,
  );
}

const NAMES_POOLS = `e.operator == "In" && e.key in variables.naming`;

/**
 * Variables that depend on the pod alone. Pools are listed by name.
 * - `open`: for each of the pod's alternatives, the pools that may meet it.
 * - `reach`: the pools that meet any.
 * - `named`: those of them that it asks for by a naming key.
 * - `pinned`: it can land nowhere else, not even on a node that the stack does not know.
 */
export function choiceVariables(stack: Stack, subject: Subject): Record<string, Cel> {
  return {
    pools: literal(stack.pools.map(({ name }) => name)),
    labelOf: byPool(stack, ({ label }) => label),
    hasGpu: byPool(stack, ({ vmSize }) => vmSize.gpus > 0),
    nodeLabels: byPool(stack, (pool) => possibleLabels(stack, pool)),
    nodePrefixes: byPool(stack, ({ name }) => nodeNamePrefixes(name)),
    ...listedPools(stack),
    ...demandVariables(stack, subject),
    open: `variables.alternatives.map(demands, variables.pools.filter(p, demands.all(e, ${poolMeets(stack)})))`,
    reach: "!variables.selects ? variables.pools : variables.pools.filter(p, variables.open.exists(pools, p in pools))",
    named: `!variables.selects ? [] : variables.reach.filter(p,
      variables.open.exists(i, pools, p in pools && variables.alternatives[i].exists(e, ${NAMES_POOLS})))`,
    pinned: `variables.selects && variables.alternatives.all(demands, demands.exists(e, ${NAMES_POOLS} &&
      ${VALUES}.all(value, variables.pools.exists(p, value in variables.nodeLabels[p][?e.key].orValue([])))))`,
  };
}

/** The pools where the pod is to run, given the labels of its namespace's home and allowed pools. */
export function targets(home: Cel, allowed: Cel): Cel {
  const isAllowed = `variables.labelOf[p] in ${allowed}`;
  const usual = `variables.reach.filter(p, variables.labelOf[p] in ${home} || p in variables.named)`;
  // A pod that rules out its home pool goes to the first other pool that it may use.
  const instead = given(
    { others: `variables.reach.filter(p, ${isAllowed})` },
    "others.filter(p, variables.labelOf[p] == variables.labelOf[others[0]])",
  );
  return firstOf(
    [
      [`!variables.named.all(p, ${isAllowed})`, "[]"],
      ["variables.pinned", "variables.reach"],
      ["variables.gpus.size() > 0", `variables.reach.filter(p, variables.hasGpu[p] && ${isAllowed})`],
      // Only the scheduler can tell which pool has what the pod needs.
      ["variables.needsUnknown", `variables.reach.filter(p, ${isAllowed})`],
    ],
    given({ usual }, `usual.size() > 0 ? usual : ${instead}`),
  );
}

/** The distinct labels of a list of pools. */
export function labelsOf(stack: Stack, pools: Cel): Cel {
  const labels = literal(unique(stack.pools.map(({ label }) => label)));
  return `(${pools}.size() == 1 ? [variables.labelOf[${pools}[0]]] : ${labels}.filter(label, ${pools}.exists(p, variables.labelOf[p] == label)))`;
}
