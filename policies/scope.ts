import type { LabelSelector } from "../model/kubernetes/objects.ts";
import { exemptNamespaces } from "../model/stack/exemptions.ts";
import type { Stack } from "../model/stack/stack.ts";
import { LABEL } from "../model/well-known.ts";

type Requirement = NonNullable<LabelSelector["matchExpressions"]>[number];

/** Exempt by name: a label would let whoever can edit a namespace exempt it. */
export function outsideExemptNamespaces(stack: Stack, ...further: Requirement[]): LabelSelector {
  const values = exemptNamespaces(stack);
  return { matchExpressions: [{ key: LABEL.namespaceName, operator: "NotIn", values }, ...further] };
}
