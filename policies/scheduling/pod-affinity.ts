// Whether a pod's affinity is to its own replicas: a term must select both their labels and their namespace.
import { type Cel, selectorMatches } from "../cel.ts";
import { NAMESPACE } from "../namespace-table.ts";

export function podAffinityTerms(pod: Cel, which: "required" | "preferred"): Cel {
  const terms = `${pod}.spec.?affinity.?podAffinity.?${which}DuringSchedulingIgnoredDuringExecution.orValue([])`;
  return which === "required" ? terms : `${terms}.map(weighted, weighted.podAffinityTerm)`;
}

export function selectsOwnLabels(pod: Cel, term: Cel): Cel {
  const labels = `${pod}.?metadata.?labels.orValue({})`;
  return `(has(${term}.labelSelector) && ${selectorMatches(`${term}.labelSelector`, labels)} &&
    !${term}.?mismatchLabelKeys.orValue([]).exists(key, key in ${labels}))`;
}

/** A term that names and selects no namespace means the pod's own. Reads `namespaceObject`. */
export function selectsOwnNamespace(term: Cel): Cel {
  const names = `${term}.?namespaces.orValue([])`;
  return `(${NAMESPACE} in ${names} || (!has(${term}.namespaceSelector) ? ${names}.size() == 0 :
    ${selectorMatches(`${term}.namespaceSelector`, "namespaceObject.?metadata.?labels.orValue({})")}))`;
}
