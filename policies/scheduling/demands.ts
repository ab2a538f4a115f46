// What a pod asks of a node, read into variables that depend on the pod alone.
import { CLUSTER_WIDE_KEYS, knownKeys, namingKeys, ZONE_KEYS } from "../../model/stack/pool-keys.ts";
import type { Stack } from "../../model/stack/stack.ts";
import { type Cel, literal, mixed, selectorMatches } from "../cel.ts";
import type { Subject } from "./subject.ts";

/** NVIDIA's device plugin and its feature discovery name everything under this prefix. */
export const isNvidia = (name: Cel): Cel => `${name}.startsWith("nvidia.com/")`;

/** Whether the requirement `e` needs its label to be there. */
export const NEEDS_LABEL = '!(e.operator in ["NotIn", "DoesNotExist"])';

export function podAffinityTerms(pod: Cel, which: "required" | "preferred"): Cel {
  const terms = `${pod}.spec.?affinity.?podAffinity.?${which}DuringSchedulingIgnoredDuringExecution.orValue([])`;
  return which === "required" ? terms : `${terms}.map(weighted, weighted.podAffinityTerm)`;
}

/** Whether the pod affinity `term` is about the pod's own replicas. */
export const selectsItself = (pod: Cel): Cel =>
  `(has(term.labelSelector) && ${selectorMatches("term.labelSelector", `${pod}.?metadata.?labels.orValue({})`)})`;

function extendedResources(pod: Cel): Cel {
  const named = (list: string): Cel =>
    `c.?resources.?${list}.orValue({}).filter(r, (r.contains("/") || r.startsWith("hugepages-")) && string(c.resources.${list}[r]) != "0")`;
  const containers = `(${pod}.spec.?containers.orValue([]) + ${pod}.spec.?initContainers.orValue([]))`;
  // Joined and split again, since neither engine can flatten a list.
  return `${containers}.map(c, (${named("limits")} + ${named("requests")}).map(r, string(r)).join(" "))
    .join(" ").split(" ").filter(r, r != "")`;
}

/** `gpus`: the NVIDIA resources that the pod requests. `needsDevice`: it requests some other device. */
export function deviceVariables({ pod }: Subject): Record<string, Cel> {
  return {
    extended: extendedResources(pod),
    gpus: `variables.extended.filter(r, ${isNvidia("r")})`,
    needsDevice: `variables.extended.size() > variables.gpus.size() || ${pod}.spec.?resourceClaims.orValue([]).size() > 0`,
  };
}

/**
 * - `alternatives`: lists of requirements on a node. It must meet all of one list.
 * - `needsUnknown`: it needs something that the stack file does not place in any one pool.
 */
export function demandVariables(stack: Stack, subject: Subject): Record<string, Cel> {
  const { pod } = subject;
  const fromSelector = mixed({ key: "key", operator: '"In"', values: "[variables.selector[key]]" });
  const wideKeys = literal([...CLUSTER_WIDE_KEYS, ...ZONE_KEYS]);
  return {
    keys: literal(knownKeys(stack)),
    naming: literal(namingKeys(stack.poolLabel)),
    selector: `${pod}.spec.?nodeSelector.orValue({})`,
    terms: `${pod}.spec.?affinity.?nodeAffinity.?requiredDuringSchedulingIgnoredDuringExecution.?nodeSelectorTerms.orValue([])`,
    selects: "variables.selector.size() + variables.terms.size() > 0",
    fromSelector: `variables.selector.map(key, dyn(${fromSelector}))`,
    alternatives: `variables.terms.size() == 0 ? [variables.fromSelector] :
      variables.terms.map(term, variables.fromSelector + term.?matchExpressions.orValue([]) + term.?matchFields.orValue([]))`,
    ...deviceVariables(subject),
    needsUnknown: `variables.needsDevice ||
      (variables.selects && variables.alternatives.exists(demands, demands.exists(e,
        ${NEEDS_LABEL} && !(e.key in variables.keys) && !(e.key in ${wideKeys})))) ||
      ${podAffinityTerms(pod, "required")}.exists(term, !(term.topologyKey in ${wideKeys}) && !${selectsItself(pod)})`,
  };
}
