// What a pod asks of a node, read into variables that depend on the pod alone.

import { CLUSTER_WIDE_KEYS, knownKeys, namingKeys, ZONE_KEYS } from "../../model/stack/pool-keys.ts";
import type { Stack } from "../../model/stack/stack.ts";
import { GPU_RESOURCE, LABEL } from "../../model/well-known.ts";
import { type Cel, literal, mixed } from "../cel.ts";
import { podAffinityTerms, selectsOwnLabels, selectsOwnNamespace } from "./pod-affinity.ts";
import type { Subject } from "./subject.ts";

/** A GPU, a share of one or a slice of one. NVIDIA's network cards have the same prefix. */
export const isGpu = (resource: Cel): Cel =>
  `(${resource}.startsWith(${literal(GPU_RESOURCE)}) || ${resource}.startsWith("nvidia.com/mig-"))`;

/** A node label from NVIDIA's GPU feature discovery. */
export const isGpuLabel = (key: Cel): Cel => `${key}.startsWith("nvidia.com/")`;

/** Whether a requirement on a node is met only if the node has the label. */
export const needsLabel = (requirement: Cel): Cel => `!(${requirement}.operator in ["NotIn", "DoesNotExist"])`;

/** Whether a key of a node selector asks only for Linux, which every pool runs. */
export const asksForLinux = (selector: Cel, key: Cel): Cel =>
  `(${key} == ${literal(LABEL.os)} && ${selector}[${key}] == "linux")`;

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

/** `gpus`: the GPU resources that the pod requests. `needsDevice`: it requests some other device. */
export function deviceVariables({ pod }: Subject): Record<string, Cel> {
  return {
    containers: `${pod}.spec.?containers.orValue([]) + ${pod}.spec.?initContainers.orValue([])`,
    extended: extendedResources("variables.containers"),
    gpus: `variables.extended.filter(r, ${isGpu("r")})`,
    needsDevice: `variables.extended.size() > variables.gpus.size() || ${pod}.spec.?resourceClaims.orValue([]).size() > 0`,
  };
}

/**
 * - `selects`: it asks for more than Linux. If not, most other variables are never evaluated.
 * - `alternatives`: lists of requirements on a node. It must meet all of one list.
 * - `narrowTerms`: its required pod affinity to something smaller than a zone.
 * - `needsUnlisted`: `NEEDS_UNKNOWN`, as far as the pod alone tells.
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
    narrowTerms: `${podAffinityTerms(pod, "required")}.filter(term, !(term.topologyKey in ${wideKeys}))`,
    needsUnlisted: `variables.needsDevice ||
      (variables.selects && variables.alternatives.exists(demands, demands.exists(e,
        ${needsLabel("e")} && !(e.key in variables.keys) && !(e.key in ${wideKeys})))) ||
      variables.narrowTerms.exists(term, !${selectsOwnLabels(pod, "term")})`,
  };
}

/** The pod needs something that the stack file does not place in any one pool. Reads `namespaceObject`. */
export const NEEDS_UNKNOWN: Cel = `variables.needsUnlisted ||
  variables.narrowTerms.exists(term, !${selectsOwnNamespace("term")})`;
