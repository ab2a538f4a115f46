// Works out which pools a pod asks for. Placement and the guard share it, so they cannot disagree.
import { commonNodeLabels } from "../../model/aks-node.ts";
import { unique } from "../../model/collections.ts";
import type { Pool } from "../../model/pool.ts";
import { DISTINGUISHING_KEYS, namingKeys } from "../../model/pool-keys.ts";
import type { Stack } from "../../model/stack.ts";
import { GPU_RESOURCE } from "../../model/well-known.ts";
import { type Cel, type Constant, firstOf, given, literal } from "../cel.ts";
import { listedPools } from "../namespace-pools.ts";
import type { Subject } from "./subject.ts";

export function byPool(stack: Stack, describe: (pool: Pool) => Constant): Cel {
  return literal(Object.fromEntries(stack.pools.map((pool) => [pool.name, describe(pool)])));
}

const expressionsOf = (term: Cel): Cel => `${term}.?matchExpressions.orValue([])`;

/** Whether the pool `p` meets a term, as far as the term is about pools. */
const MEETS_TERM = `${expressionsOf("term")}.all(e, !(e.key in variables.keys) || (
  e.key in variables.nodeLabels[p]
    ? e.operator != "DoesNotExist" && (!(e.operator in ["In", "NotIn"]) ||
      (variables.nodeLabels[p][e.key] in e.?values.orValue([])) == (e.operator == "In"))
    : e.operator in ["NotIn", "DoesNotExist"]))`;

const NAMES_POOLS = `e.operator == "In" && e.key in variables.naming`;

function constants(stack: Stack): Record<string, Cel> {
  const naming = namingKeys(stack.poolLabel);
  const keys = unique([
    ...naming,
    ...DISTINGUISHING_KEYS,
    ...stack.pools.flatMap((pool) => Object.keys(pool.nodeLabels)),
  ]);
  const labelsOf = (pool: Pool): Constant =>
    Object.fromEntries(Object.entries(commonNodeLabels(pool)).filter(([key]) => keys.includes(key)));
  return {
    pools: literal(stack.pools.map(({ name }) => name)),
    labelOf: byPool(stack, ({ label }) => label),
    hasGpu: byPool(stack, ({ vmSize }) => vmSize.gpus > 0),
    nodeLabels: byPool(stack, labelsOf),
    naming: literal(naming),
    keys: literal(keys),
  };
}

/**
 * Variables that depend on the pod alone. Pools are listed by name.
 * - `reach`: the pools that its selector and affinity leave open.
 * - `named`: those of them that it asks for by a naming key.
 * - `pinned`: it can land nowhere else, not even on a node that the stack does not know.
 */
export function choiceVariables(stack: Stack, { pod }: Subject): Record<string, Cel> {
  const gpus = (list: string): Cel => `string(c.?resources.?${list}[?${literal(GPU_RESOURCE)}].orValue("0")) != "0"`;
  const anyWantsGpu = (containers: Cel): Cel => `${containers}.exists(c, ${gpus("limits")} || ${gpus("requests")})`;
  return {
    ...constants(stack),
    ...listedPools(stack),
    selector: `${pod}.spec.?nodeSelector.orValue({})`,
    terms: `${pod}.spec.?affinity.?nodeAffinity.?requiredDuringSchedulingIgnoredDuringExecution.?nodeSelectorTerms.orValue([])`,
    asked: "variables.selector.filter(key, key in variables.keys)",
    selectorNames: "variables.asked.exists(key, key in variables.naming)",
    reach: `variables.asked.size() + variables.terms.size() == 0 ? variables.pools : variables.pools.filter(p,
      variables.asked.all(key, variables.nodeLabels[p][?key].orValue("/") == variables.selector[key]) &&
      (variables.terms.size() == 0 || variables.terms.exists(term, ${MEETS_TERM})))`,
    named: `variables.selectorNames ? variables.reach : variables.terms.size() == 0 ? [] : variables.reach.filter(p,
      variables.terms.exists(term, ${expressionsOf("term")}.exists(e, ${NAMES_POOLS}) && ${MEETS_TERM}))`,
    pinned: `variables.selectorNames || (variables.terms.size() > 0 && variables.terms.all(term,
      ${expressionsOf("term")}.exists(e, ${NAMES_POOLS} && e.?values.orValue([]).all(value,
        variables.pools.exists(p, variables.nodeLabels[p][?e.key].orValue("/") == value)))))`,
    wantsGpu: `${anyWantsGpu(`${pod}.spec.?containers.orValue([])`)} || ${anyWantsGpu(`${pod}.spec.?initContainers.orValue([])`)}`,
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
      ["variables.wantsGpu", `variables.reach.filter(p, variables.hasGpu[p] && ${isAllowed})`],
    ],
    given({ usual }, `usual.size() > 0 ? usual : ${instead}`),
  );
}

/** The distinct labels of a list of pools. */
export function labelsOf(stack: Stack, pools: Cel): Cel {
  const labels = literal(unique(stack.pools.map(({ label }) => label)));
  return `(${pools}.size() == 1 ? [variables.labelOf[${pools}[0]]] : ${labels}.filter(label, ${pools}.exists(p, variables.labelOf[p] == label)))`;
}
