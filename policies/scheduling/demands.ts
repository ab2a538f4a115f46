// What a pod asks of a node, read into variables that depend on the pod alone.

import { CLUSTER_WIDE_KEYS, knownKeys, namingKeys, ZONE_KEYS } from "../../model/stack/pool-keys.ts";
import type { Stack } from "../../model/stack/stack.ts";
import { LABEL } from "../../model/well-known.ts";
import { type Cel, literal, mixed, selectorMatches } from "../cel.ts";
import type { Subject } from "./subject.ts";

/** NVIDIA's device plugin and its feature discovery name everything under this prefix. */
export const isNvidia = (name: Cel): Cel => `${name}.startsWith("nvidia.com/")`;

/** Whether a requirement on a node is met only if the node has the label. */
export const needsLabel = (requirement: Cel): Cel => `!(${requirement}.operator in ["NotIn", "DoesNotExist"])`;

/** Whether a key of a node selector asks only for Linux, which every pool runs. */
export const asksForLinux = (selector: Cel, key: Cel): Cel =>
  `(${key} == ${literal(LABEL.os)} && ${selector}[${key}] == "linux")`;

export function podAffinityTerms(pod: Cel, which: "required" | "preferred"): Cel {
  const terms = `${pod}.spec.?affinity.?podAffinity.?${which}DuringSchedulingIgnoredDuringExecution.orValue([])`;
  return which === "required" ? terms : `${terms}.map(weighted, weighted.podAffinityTerm)`;
}

/** Whether a pod affinity term is about the pod's own replicas. */
export const selectsItself = (pod: Cel, term: Cel): Cel =>
  `(has(${term}.labelSelector) && ${selectorMatches(`${term}.labelSelector`, `${pod}.?metadata.?labels.orValue({})`)})`;

function extendedResources(containers: Cel): Cel {
  const named = (container: Cel, list: string): Cel =>
    `${container}.?resources.?${list}.orValue({}).filter(r,
      (r.contains("/") || r.startsWith("hugepages-")) && string(${container}.resources.${list}[r]) != "0")`;
  const isOrdinary = (container: Cel, list: string): Cel =>
    `${container}.?resources.?${list}.orValue({}).all(r, r in ["cpu", "memory"])`;
  // Joined and split again, since neither engine can flatten a list.
  return `${containers}.all(c, ${isOrdinary("c", "limits")} && ${isOrdinary("c", "requests")}) ? [] :
    ${containers}.map(c, (${named("c", "limits")} +
      ${named("c", "requests")}).map(r, string(r)).join(" "))
    .join(" ").split(" ").filter(r, r != "")`;
}

/** `gpus`: the NVIDIA resources that the pod requests. `needsDevice`: it requests some other device. */
export function deviceVariables({ pod }: Subject): Record<string, Cel> {
  return {
    containers: `${pod}.spec.?containers.orValue([]) + ${pod}.spec.?initContainers.orValue([])`,
    extended: extendedResources("variables.containers"),
    gpus: `variables.extended.filter(r, ${isNvidia("r")})`,
    needsDevice: `variables.extended.size() > variables.gpus.size() || ${pod}.spec.?resourceClaims.orValue([]).size() > 0`,
  };
}

/**
 * - `selects`: it asks for more than Linux. If not, most other variables are never evaluated.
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
    selects: `variables.terms.size() > 0 || variables.selector.exists(key, !${asksForLinux("variables.selector", "key")})`,
    fromSelector: `variables.selector.map(key, dyn(${fromSelector}))`,
    alternatives: `variables.terms.size() == 0 ? [variables.fromSelector] :
      variables.terms.map(term, variables.fromSelector + term.?matchExpressions.orValue([]) + term.?matchFields.orValue([]))`,
    ...deviceVariables(subject),
    needsUnknown: `variables.needsDevice ||
      (variables.selects && variables.alternatives.exists(demands, demands.exists(e,
        ${needsLabel("e")} && !(e.key in variables.keys) && !(e.key in ${wideKeys})))) ||
      ${podAffinityTerms(pod, "required")}.exists(term, !(term.topologyKey in ${wideKeys}) && !${selectsItself(pod, "term")})`,
  };
}
