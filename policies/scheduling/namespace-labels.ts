import { policyModeOf, poolsByWorkloadType } from "../../model/stack/namespaces.ts";
import type { Stack } from "../../model/stack/stack.ts";
import { BREAK_GLASS_LABEL, LABEL } from "../../model/well-known.ts";
import { labelOf, literal, sentence } from "../cel.ts";
import { byNamespace } from "../namespace-table.ts";
import { resourceRule, type Validation } from "../policy.ts";

const NAMESPACES = [resourceRule("v1", ["namespaces"], "CREATE", "UPDATE")];

const isNewlySet = (key: string): string =>
  `${labelOf("object", key)} != "" && (request.operation != "UPDATE" || ${labelOf("object", key)} != ${labelOf("oldObject", key)})`;

export function workloadTypeCheck(stack: Stack, mode: "audit" | "enforce"): Validation {
  const valid = [...poolsByWorkloadType(stack).keys()];
  const value = labelOf("object", LABEL.workloadType);
  return {
    type: "validation",
    name: `check-workload-type${mode === "audit" ? "-audit" : ""}`,
    description: "Catches a workload-type label that names no pool.",
    action: mode === "enforce" ? "deny" : "warn",
    background: true,
    resources: NAMESPACES,
    conditions: {
      [mode]: byNamespace(stack, (entry) => policyModeOf(stack, entry) === mode, "object.metadata.name"),
      "label-changes": isNewlySet(LABEL.workloadType),
    },
    checks: [
      {
        holds: `${value} in ${literal(valid)}`,
        message: sentence`Namespace ${"object.metadata.name"} has workload-type ${value}. Valid values: ${literal(valid.join(", ") || "none in this cluster")}. Other pools are granted only in the stack file.`,
      },
    ],
  };
}

/** Without this, whoever may label a namespace could lift the guard there. */
export function breakGlassGuard(): Validation {
  return {
    type: "validation",
    only: "native",
    name: "guard-break-glass",
    description: "Lets only those who could remove the policies anyway set the break-glass label.",
    action: "deny",
    // A namespace's status and finalize subresources can carry label changes too.
    resources: [resourceRule("v1", ["namespaces", "namespaces/status", "namespaces/finalize"], "CREATE", "UPDATE")],
    conditions: { "label-changes": isNewlySet(BREAK_GLASS_LABEL) },
    checks: [
      {
        holds:
          'authorizer.group("admissionregistration.k8s.io").resource("validatingadmissionpolicybindings").check("delete").allowed()',
        message: literal(`Only a cluster admin may set ${BREAK_GLASS_LABEL}. Ask the platform team.`),
      },
    ],
  };
}
