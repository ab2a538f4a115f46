import { WRITE } from "../../model/kubernetes/objects.ts";
import { MIB } from "../../model/kubernetes/quantity.ts";
import { exemptNamespaces } from "../../model/stack/exemptions.ts";
import type { Stack, VpaSettings } from "../../model/stack/stack.ts";
import { GENERATED_LABEL, SWITCH, SWITCHES } from "../../model/vpa/control.ts";
import { VPA_LABEL } from "../../model/vpa/vpa.ts";
import { type Cel, labelOf, literal, mixed, selectorMatches } from "../cel.ts";
import { configMapData } from "../forms.ts";
import { byNamespace, NAMESPACE } from "../namespace-table.ts";
import { type Generation, resourceRule } from "../policy.ts";
import { outsideExemptNamespaces } from "../scope.ts";
import { catchAllPolicy, emergencyAnnotations } from "./defaults.ts";
import { targetOf } from "./fields.ts";
import { limits, limitTables, quantitiesOf, tierOf } from "./limits.ts";
import { HPA_LIST, lookUpAll, QUOTA_LIST, quotaShares, scaledTargetOf, scalesOn, VPA_LIST } from "./lookups.ts";

const THIS_DEPLOYMENT = '"Deployment/" + string(object.metadata.name)';
const ENROLLED = 'variables.tenantTier != "" && variables.rollout != ""';

/** The Deployment owns what is generated for it, so Kubernetes cleans up, and scaling to zero removes nothing. */
function ownedMetadata(labels: Cel, annotations: Record<string, string> = {}): Cel {
  const owner = `{"apiVersion": "apps/v1", "kind": "Deployment", "name": string(object.metadata.name), "uid": string(object.metadata.uid)}`;
  return mixed({
    name: "object.metadata.name",
    namespace: NAMESPACE,
    labels,
    annotations: literal(annotations),
    ownerReferences: `[${owner}]`,
  });
}

function forDeployments(
  stack: Stack,
  vpa: VpaSettings,
  variables: Record<string, Cel>,
): Omit<Generation, "name" | "description" | "objects"> {
  return {
    type: "generation",
    resources: [resourceRule("apps/v1", ["deployments"], "CREATE", "UPDATE")],
    namespaceSelector: outsideExemptNamespaces(stack),
    conditions: { "vpa-enabled": `${labelOf("object", VPA_LABEL.enabled)} == "true"` },
    namespace: NAMESPACE,
    variables: {
      ...limitTables(stack, vpa, '"Deployment"'),
      ...limits(stack),
      hpas: `${HPA_LIST}.filter(hpa, ${scaledTargetOf("hpa")} == ${THIS_DEPLOYMENT})`,
      ...variables,
    },
  };
}

function vpaGeneration(stack: Stack, vpa: VpaSettings): Generation {
  const workloadClass = labelOf("object", VPA_LABEL.workloadClass);
  const labels = `${workloadClass} == "" ? ${literal({ [GENERATED_LABEL]: "true" })} :
    {${literal(GENERATED_LABEL)}: "true", ${literal(VPA_LABEL.workloadClass)}: string(${workloadClass})}`;
  const policy = catchAllPolicy({
    minAllowed: "variables.minAllowed",
    maxAllowed: "variables.maxAllowed",
    controlledValues: "variables.controlledValues",
    controlledResources: "variables.free.size() > 0 ? variables.free : variables.classResources",
  });
  const spec = mixed({
    targetRef: '{"apiVersion": "apps/v1", "kind": "Deployment", "name": string(object.metadata.name)}',
    updatePolicy: mixed({ updateMode: "variables.mode", minReplicas: "2" }),
    resourcePolicy: `{"containerPolicies": [${policy}]}`,
  });
  const object = mixed({
    apiVersion: '"autoscaling.k8s.io/v1"',
    kind: '"VerticalPodAutoscaler"',
    metadata: ownedMetadata(labels, emergencyAnnotations(stack)),
    spec,
  });
  return {
    name: "vpa-generate",
    description: "Gives each tenant Deployment labelled vpa-enabled=true a VPA, unless it has one.",
    ...forDeployments(stack, vpa, {
      quotas: QUOTA_LIST,
      highest: `{"cpu": ([variables.ceiling.cpu] + ${quotaShares(vpa, "cpu")}).min(),
        "memory": ([variables.ceiling.memory] + ${quotaShares(vpa, "memory")}.map(bytes, bytes / ${MIB} * ${MIB})).min()}`,
      minAllowed: quantitiesOf("variables.floor"),
      maxAllowed: quantitiesOf("variables.highest"),
      free: `variables.classResources.filter(r, !variables.hpas.exists(hpa, ${scalesOn("hpa", "r")}))`,
      mode: `variables.free.size() == 0 ? "Off" :
        object.spec.?replicas.orValue(1) < 2 && variables.highestMode != "Off" ? "Initial" : variables.highestMode`,
      rolledBack: `${literal(SWITCH.rollback)} in ${configMapData(SWITCHES)}`,
      exists: `${VPA_LIST}.exists(vpa, ${targetOf("vpa")} == ${THIS_DEPLOYMENT})`,
    }),
    objects: `${ENROLLED} && !variables.rolledBack && !variables.exists ? [${object}] : []`,
  };
}

function budgetGeneration(stack: Stack, vpa: VpaSettings): Generation {
  const object = mixed({
    apiVersion: '"policy/v1"',
    kind: '"PodDisruptionBudget"',
    metadata: ownedMetadata(literal({ [GENERATED_LABEL]: "true" })),
    spec: mixed({ maxUnavailable: "1", unhealthyPodEvictionPolicy: '"AlwaysAllow"', selector: "object.spec.selector" }),
  });
  return {
    name: "vpa-generate-pdb",
    description:
      "Gives such a Deployment a disruption budget, if it has several replicas and no budget selects its pods.",
    ...forDeployments(stack, vpa, {
      podLabels: "object.spec.template.?metadata.?labels.orValue({})",
      several: "object.spec.?replicas.orValue(1) > 1 || variables.hpas.exists(hpa, hpa.spec.maxReplicas > 1)",
      covered: `${lookUpAll("policy/v1", "poddisruptionbudgets")}.exists(pdb,
        pdb.?spec.?selector.hasValue() && ${selectorMatches("pdb.spec.selector", "variables.podLabels")})`,
    }),
    objects: `${ENROLLED} && variables.several && !variables.covered ? [${object}] : []`,
  };
}

function roleGeneration(stack: Stack): Generation {
  const name = "object.metadata.name";
  const rule = { apiGroups: ["autoscaling.k8s.io"], resources: ["verticalpodautoscalers"], verbs: WRITE };
  const role = mixed({
    apiVersion: '"rbac.authorization.k8s.io/v1"',
    kind: '"Role"',
    metadata: mixed({
      name: '"vpa-editor"',
      namespace: name,
      labels: literal({ [GENERATED_LABEL]: "true" }),
      annotations: literal(emergencyAnnotations(stack)),
    }),
    rules: literal([rule]),
  });
  return {
    type: "generation",
    name: "vpa-generate-role",
    description: "Gives each tenant namespace a role for managing its VPAs.",
    resources: [resourceRule("v1", ["namespaces"], "CREATE", "UPDATE")],
    conditions: { "not-exempt": `!(${name} in ${literal(exemptNamespaces(stack))})` },
    variables: {
      listedTier: byNamespace(stack, (entry) => entry?.tier ?? "", name),
      tier: tierOf("variables.listedTier", "object"),
    },
    namespace: name,
    objects: `variables.tier != "" ? [${role}] : []`,
  };
}

export function generationPolicies(stack: Stack, vpa: VpaSettings): Generation[] {
  return vpa.phase === 0 ? [] : [vpaGeneration(stack, vpa), budgetGeneration(stack, vpa), roleGeneration(stack)];
}
