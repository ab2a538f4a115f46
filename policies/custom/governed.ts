// Puts a team's own policies under the stack's modes, exemptions and break-glass label.
import { UserError } from "../../model/errors.ts";
import { policyModeOf } from "../../model/stack/namespaces.ts";
import type { PolicyMode, Stack } from "../../model/stack/stack.ts";
import { LABEL, PROJECT } from "../../model/well-known.ts";
import type { Cel } from "../cel.ts";
import { byNamespace } from "../namespace-table.ts";
import type { Policy } from "../policy.ts";
import { governedNamespaces, modesInUse } from "../scheduling/subject.ts";

export const MODE_CONDITION = "aks-platform-mode";
export const AUDIT_SUFFIX = "-audit";

/** A custom policy may be about a namespace itself, or about a kind that has none. */
function namespaceFor({ resources }: Policy): Cel {
  const own = 'object.metadata.?namespace.orValue("")';
  const coversNamespaces = resources.some((rule) => rule.resources.some((one) => one.startsWith("namespaces")));
  return coversNamespaces ? `(object.kind == "Namespace" ? object.metadata.name : ${own})` : own;
}

function inModes(stack: Stack, policy: Policy, ...modes: PolicyMode[]): Policy[] {
  if (!modes.some((mode) => modesInUse(stack).has(mode))) return [];
  const { matchExpressions: own = [], ...selector } = policy.namespaceSelector ?? {};
  const isInMode = byNamespace(stack, (entry) => modes.includes(policyModeOf(stack, entry)), namespaceFor(policy));
  return [
    {
      ...policy,
      labels: { category: "Custom", ...policy.labels, [LABEL.managedBy]: PROJECT },
      namespaceSelector: {
        ...selector,
        matchExpressions: [...(governedNamespaces(stack).matchExpressions ?? []), ...own],
      },
      conditions: { [MODE_CONDITION]: isInMode, ...policy.conditions },
    },
  ];
}

/** As they are deployed. In `audit`, a policy that would refuse warns, and none changes or makes anything. */
export function customPolicies(stack: Stack): Policy[] {
  if (stack.policy.custom && !stack.customPolicies)
    throw new UserError(
      `The policies in ${stack.policy.custom} were not loaded. Pass the stack through \`withCustomPolicies(stack, folder)\`, or read it with \`readStackConfig\`.`,
    );
  return (stack.customPolicies ?? []).flatMap((policy) => {
    if (policy.type !== "validation") return inModes(stack, policy, "enforce");
    if (policy.action === "warn") return inModes(stack, policy, "enforce", "audit");
    const warning = { ...policy, name: policy.name + AUDIT_SUFFIX, action: "warn" } as const;
    return [...inModes(stack, policy, "enforce"), ...inModes(stack, warning, "audit")];
  });
}
