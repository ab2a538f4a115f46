import type { LabelSelector } from "../model/kubernetes.ts";
import { EXEMPT_NAMESPACES, LABEL } from "../model/well-known.ts";

type Requirement = NonNullable<LabelSelector["matchExpressions"]>[number];

/** Exempt by name: a label would let whoever can edit a namespace exempt it. */
export function outsideExemptNamespaces(...further: Requirement[]): LabelSelector {
  return { matchExpressions: [{ key: LABEL.namespaceName, operator: "NotIn", values: EXEMPT_NAMESPACES }, ...further] };
}
