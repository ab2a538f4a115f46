// Which requests the scheduling rules look at.

import type { LabelSelector } from "../../model/kubernetes/objects.ts";
import { type ExceptedRule, exceptionsTo } from "../../model/stack/exceptions.ts";
import { policyModeOf } from "../../model/stack/namespaces.ts";
import type { PolicyMode, Stack } from "../../model/stack/stack.ts";
import { BREAK_GLASS_LABEL } from "../../model/well-known.ts";
import { anyOf, type Cel, literal } from "../cel.ts";
import { byNamespace, NAMESPACE } from "../namespace-table.ts";
import { type ResourceRule, resourceRule } from "../policy.ts";
import { outsideExemptNamespaces } from "../scope.ts";

/** A pod, or the pod template of a workload. */
export interface Subject {
  isTemplate: boolean;
  /** Has `metadata` and `spec`. */
  pod: Cel;
  resources: ResourceRule[];
  conditions: Record<string, Cel>;
  ownedBy(...kinds: string[]): Cel;
}

export const PODS: Subject = {
  isTemplate: false,
  pod: "object",
  // Never UPDATE: the fields are immutable, so a patch or a refusal would block labels and finalizers.
  resources: [resourceRule("v1", ["pods"], "CREATE")],
  conditions: {},
  ownedBy: (...kinds) => `object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind in ${literal(kinds)})`,
};

const templateOf = (workload: Cel): Cel => `dyn(${workload}).spec.?jobTemplate.orValue(dyn(${workload})).spec.template`;

export const TEMPLATES: Subject = {
  isTemplate: true,
  pod: templateOf("object"),
  resources: [
    resourceRule("apps/v1", ["deployments", "statefulsets"], "CREATE", "UPDATE"),
    resourceRule("batch/v1", ["jobs", "cronjobs"], "CREATE", "UPDATE"),
  ],
  conditions: {
    "template-changes": `request.operation != "UPDATE" || ${templateOf("object")} != ${templateOf("oldObject")}`,
  },
  ownedBy: (...kinds) => `object.kind in ${literal(kinds)}`,
};

export function governedNamespaces(stack: Stack): LabelSelector {
  return outsideExemptNamespaces(stack, { key: BREAK_GLASS_LABEL, operator: "NotIn", values: ["true"] });
}

export function modesInUse(stack: Stack): Set<PolicyMode> {
  return new Set([undefined, ...Object.values(stack.namespaces)].map((entry) => policyModeOf(stack, entry)));
}

export function inMode(stack: Stack, ...modes: PolicyMode[]): Cel {
  return byNamespace(stack, (entry) => modes.includes(policyModeOf(stack, entry)));
}

export function notExcepted(stack: Stack, rule: ExceptedRule, { pod }: Subject): Cel {
  const matches = exceptionsTo(stack, rule).map(({ namespace, labels }) => {
    const hasLabels = Object.entries(labels).map(
      ([key, value]) => `${pod}.?metadata.?labels[?${literal(key)}].orValue("/") == ${literal(value)}`,
    );
    return [`${NAMESPACE} == ${literal(namespace)}`, ...hasLabels].join(" && ");
  });
  return matches.length === 0 ? "true" : `!${anyOf(matches)}`;
}
