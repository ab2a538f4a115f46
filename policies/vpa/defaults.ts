import { RESOURCES } from "../../model/kubernetes/usage.ts";
import type { Stack, VpaSettings } from "../../model/stack/stack.ts";
import { STOP_COMMAND } from "../../model/vpa/control.ts";
import { add, addIf, type Cel, given, literal, mixed, table } from "../cel.ts";
import type { Mutation } from "../policy.ts";
import { outsideExemptNamespaces } from "../scope.ts";
import { changes, containerPoliciesOf, IS_NEW, targetKindOf, updateModeOf, VPAS } from "./fields.ts";
import { limits, limitTables, quantitiesOf } from "./limits.ts";

const POLICIES = "/spec/resourcePolicy/containerPolicies";

export function emergencyAnnotations({ docsUrl }: Stack): Record<string, string> {
  return {
    "aks-platform/emergency-procedure": `${docsUrl}/emergencies.md`,
    "aks-platform/emergency-stop": STOP_COMMAND,
  };
}

/** The policy for every container that has none of its own. */
export function catchAllPolicy(
  fields: Record<"minAllowed" | "maxAllowed" | "controlledValues" | "controlledResources", Cel>,
): Cel {
  return mixed({ containerName: '"*"', ...fields });
}

/** The fields of a container policy that get a default, each parent before its children. */
const DEFAULTED = [
  ...["minAllowed", "maxAllowed"].flatMap((bound) => [bound, ...RESOURCES.map((resource) => `${bound}/${resource}`)]),
  "controlledValues",
];

/** A `[path, field]` for each container policy that is not Off and lacks the field. */
function gapsIn(field: string): Cel {
  return `variables.policies.transformList(i, p, p.?mode.orValue("") != "Off" && !p.?${field.replace("/", ".?")}.hasValue(),
    ["${POLICIES}/" + string(i) + "/${field}", ${literal(field)}])`;
}

/** `minAllowed` and `maxAllowed` are maps of quantities. */
function boundsPatches(defaults: Record<"minAllowed" | "maxAllowed" | "controlledValues", Cel>): Cel[] {
  const bounds = (["minAllowed", "maxAllowed"] as const).flatMap((bound) => [
    [bound, "{}"],
    ...RESOURCES.map((resource) => [`${bound}/${resource}`, `${defaults[bound]}.${resource}`]),
  ]);
  const byField = mixed({
    ...Object.fromEntries(bounds),
    controlledValues: defaults.controlledValues,
    controlledResources: "variables.classResources",
  });
  const catchAll = catchAllPolicy({ ...defaults, controlledResources: "variables.otherResources" });
  return [
    addIf("!has(object.spec.resourcePolicy)", "/spec/resourcePolicy", "{}"),
    addIf("variables.policies.size() == 0", POLICIES, "[]"),
    `variables.gaps.map(gap, ${add("string(gap[0])", `${byField}[gap[1]]`)})`,
    addIf("!variables.hasCatchAll", `${POLICIES}/-`, catchAll),
  ];
}

const POLICY_VARIABLES = {
  policies: containerPoliciesOf("object"),
  gaps: `${DEFAULTED.map(gapsIn).join(" +\n")} +
    (variables.classResources.size() == 1 ? ${gapsIn("controlledResources")} : [])`,
  hasCatchAll: 'variables.policies.exists(p, p.?containerName.orValue("") == "*")',
  chosen: "variables.policies.filter(p, has(p.controlledResources))",
  // Other containers take the resources that the author chose, so that our default cannot clash with an HPA.
  otherResources:
    "variables.chosen.size() > 0 ? dyn(variables.chosen[0].controlledResources) : dyn(variables.classResources)",
};

export function vpaDefaults(stack: Stack, vpa: VpaSettings): Mutation {
  const newAnnotations = `variables.annotations.filter(key, !object.metadata.?annotations[?key].hasValue()).map(key,
    ${add('"/metadata/annotations/" + key.replace("/", "~1")', "variables.annotations[key]")})`;
  const steps = {
    ...limits(stack, (name) => name),
    minAllowed: quantitiesOf("floor"),
    maxAllowed: quantitiesOf("ceiling"),
  };
  const bounds = boundsPatches({
    minAllowed: "minAllowed",
    maxAllowed: "maxAllowed",
    controlledValues: "controlledValues",
  });
  const patches = [
    addIf("!has(object.spec.updatePolicy)", "/spec/updatePolicy", "{}"),
    addIf(`${updateModeOf("object")} == ""`, "/spec/updatePolicy/updateMode", "highestMode"),
    addIf(`${IS_NEW} && !object.spec.?updatePolicy.?minReplicas.hasValue()`, "/spec/updatePolicy/minReplicas", "2"),
    // An edit that leaves the bounds alone, such as lowering the mode, must not change them, or they would be validated.
    `(${changes(containerPoliciesOf)} ? ${bounds.join(" +\n")} : [])`,
    addIf(`${IS_NEW} && !has(object.metadata.annotations)`, "/metadata/annotations", "{}"),
    `(${IS_NEW} ? ${newAnnotations} : [])`,
  ];
  return {
    type: "mutation",
    name: "vpa-defaults",
    description:
      "Fills in a VPA's mode, bounds and minReplicas from its namespace's tier, and points to the emergency procedure.",
    resources: VPAS,
    namespaceSelector: outsideExemptNamespaces(stack),
    conditions: { "has-spec": "has(object.spec)" },
    variables: {
      ...limitTables(stack, vpa, targetKindOf("object")),
      ...POLICY_VARIABLES,
      annotations: table(emergencyAnnotations(stack)),
    },
    patch: given(steps, patches.join(" +\n")),
  };
}
