import type { LabelSelector, Labels, PodSpec } from "./objects.ts";

type Requirement = NonNullable<LabelSelector["matchExpressions"]>[number];

function meets(labels: Labels, { key, operator, values = [] }: Requirement): boolean {
  const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
  switch (operator) {
    case "In":
      return value !== undefined && values.includes(value);
    case "NotIn":
      return value === undefined || !values.includes(value);
    case "Exists":
      return value !== undefined;
    case "Gt":
      return Number(value) > Number(values[0]);
    case "Lt":
      return Number(value) < Number(values[0]);
    default:
      return value === undefined;
  }
}

/** As in Kubernetes, a missing selector matches nothing and an empty one everything. */
export function selects(selector: LabelSelector | null | undefined, labels: Labels = {}): boolean {
  if (!selector) return false;
  for (const key in selector.matchLabels) if (labels[key] !== selector.matchLabels[key]) return false;
  return (selector.matchExpressions ?? []).every((requirement) => meets(labels, requirement));
}

type NodeTerm = LabelSelector & { matchFields?: LabelSelector["matchExpressions"] };

export function requiredTerms(spec: PodSpec): NodeTerm[] {
  return spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
}

/** The node that a pod's affinity names, as that of a DaemonSet's pod does. */
export function onlyNodeOf(spec: PodSpec): string | undefined {
  const terms = requiredTerms(spec);
  return terms.length === 1 ? terms[0]?.matchFields?.find(({ operator }) => operator === "In")?.values?.[0] : undefined;
}

/**
 * Whether a pod's selector and required affinity accept a node with these labels, on the keys that `counts` picks.
 * This says what a pod asks for. Where it lands is always left to the scheduler.
 */
export function asksFor(spec: PodSpec, labels: Labels = {}, counts = (_key: string): boolean => true): boolean {
  for (const key in spec.nodeSelector) if (counts(key) && labels[key] !== spec.nodeSelector[key]) return false;
  const terms = requiredTerms(spec);
  const accepts = (term: LabelSelector): boolean =>
    (term.matchExpressions ?? []).every((requirement) => !counts(requirement.key) || meets(labels, requirement));
  return terms.length === 0 || terms.some(accepts);
}
