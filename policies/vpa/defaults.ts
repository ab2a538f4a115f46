import { RESOURCES } from "../../model/kubernetes/usage.ts";
import type { Stack, VpaSettings } from "../../model/stack/stack.ts";
import { STOP_COMMAND } from "../../model/vpa/control.ts";
import { add, addIf, type Cel, given, literal, mixed, pointer } from "../cel.ts";
import type { Mutation } from "../policy.ts";
import { outsideExemptNamespaces } from "../scope.ts";
import { changes, containerPoliciesOf, IS_NEW, targetKindOf, updateModeOf, VPAS } from "./fields.ts";
import { limits, listedVariables, quantitiesOf, quantityOf } from "./limits.ts";

const POLICIES = "/spec/resourcePolicy/containerPolicies";

export function emergencyAnnotations({ docsUrl }: Stack): Record<string, string> {
  return {
    "aks-platform/emergency-procedure": `${docsUrl}/emergencies.md`,
    "aks-platform/emergency-stop": STOP_COMMAND,
  };
}

/** The policy for every container that has none of its own. */
export function catchAllPolicy(values: {
  floor: Cel;
  ceiling: Cel;
  controlledValues: Cel;
  controlledResources: Cel;
}): Cel {
  const { floor, ceiling, ...controls } = values;
  return mixed({
    containerName: '"*"',
    minAllowed: quantitiesOf(floor),
    maxAllowed: quantitiesOf(ceiling),
    ...controls,
  });
}

function boundsPatches(): Cel[] {
  const inEach = (lacks: Cel, field: string, value: Cel): Cel =>
    `variables.policies.transformList(i, p, p.?mode.orValue("") != "Off" && ${lacks}, ${add(`"${POLICIES}/" + string(i) + "/${field}"`, value)})`;
  const bounds = Object.entries({ minAllowed: "floor", maxAllowed: "ceiling" }).flatMap(([field, amounts]) => [
    inEach(`!has(p.${field})`, field, "{}"),
    ...RESOURCES.map((resource) =>
      inEach(
        `!p.?${field}.?${resource}.hasValue()`,
        `${field}/${resource}`,
        quantityOf(resource, `${amounts}.${resource}`),
      ),
    ),
  ]);
  // Other containers take the resources that the author chose, so that our default cannot clash with an HPA.
  const authors = `variables.policies.filter(p, has(p.controlledResources))`;
  const controlledResources = `${authors}.size() > 0 ? dyn(${authors}[0].controlledResources) : dyn(classResources)`;
  const catchAll = catchAllPolicy({
    floor: "floor",
    ceiling: "ceiling",
    controlledValues: "controlledValues",
    controlledResources,
  });
  return [
    addIf("!has(object.spec.resourcePolicy)", "/spec/resourcePolicy", "{}"),
    addIf("variables.policies.size() == 0", POLICIES, "[]"),
    ...bounds,
    inEach("!has(p.controlledValues)", "controlledValues", "controlledValues"),
    inEach("!has(p.controlledResources) && classResources.size() == 1", "controlledResources", "classResources"),
    addIf('!variables.policies.exists(p, p.?containerName.orValue("") == "*")', `${POLICIES}/-`, catchAll),
  ];
}

export function vpaDefaults(stack: Stack, vpa: VpaSettings): Mutation {
  const annotations = Object.entries(emergencyAnnotations(stack)).map(([key, value]) =>
    addIf(
      `${IS_NEW} && !object.metadata.?annotations[?${literal(key)}].hasValue()`,
      `/metadata/annotations/${pointer(key)}`,
      literal(value),
    ),
  );
  const patches = [
    addIf("!has(object.spec.updatePolicy)", "/spec/updatePolicy", "{}"),
    addIf(`${updateModeOf("object")} == ""`, "/spec/updatePolicy/updateMode", "highestMode"),
    addIf(`${IS_NEW} && !object.spec.?updatePolicy.?minReplicas.hasValue()`, "/spec/updatePolicy/minReplicas", "2"),
    // An edit that leaves the bounds alone, such as lowering the mode, must not bring them up for judgement.
    `(${changes(containerPoliciesOf)} ? ${boundsPatches().join(" +\n")} : [])`,
    addIf(`${IS_NEW} && !has(object.metadata.annotations)`, "/metadata/annotations", "{}"),
    ...annotations,
  ];
  return {
    type: "mutation",
    name: "vpa-defaults",
    description:
      "Fills in a VPA's mode, bounds and minReplicas from its namespace's tier, and points to the emergency procedure.",
    resources: VPAS,
    namespaceSelector: outsideExemptNamespaces(stack),
    conditions: { "has-spec": "has(object.spec)" },
    variables: { ...listedVariables(stack), policies: containerPoliciesOf("object") },
    patch: given(limits(stack, vpa, targetKindOf("object"), ""), patches.join(" +\n")),
  };
}
