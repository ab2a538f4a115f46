// Rules that look at other objects, which only Kyverno can do. None requires a VPA's workload to exist.

import { RESOURCES, type Resource } from "../../model/kubernetes/usage.ts";
import type { Stack, VpaSettings } from "../../model/stack/stack.ts";
import { type Cel, literal, sentence } from "../cel.ts";
import { NAMESPACE } from "../namespace-table.ts";
import { resourceRule, type Validation } from "../policy.ts";
import { outsideExemptNamespaces } from "../scope.ts";
import { changes, containerPoliciesOf, RAISES_MODE, RESTORES_MODE, targetOf, updateModeOf, VPAS } from "./fields.ts";
import { amountOf, quantityOf } from "./limits.ts";

export const lookUpAll = (apiVersion: string, plural: string): Cel =>
  `dyn(resource.List(${literal(apiVersion)}, ${literal(plural)}, ${NAMESPACE}).items)`;

export const VPA_LIST = lookUpAll("autoscaling.k8s.io/v1", "verticalpodautoscalers");
export const HPA_LIST = lookUpAll("autoscaling/v2", "horizontalpodautoscalers");
export const QUOTA_LIST = lookUpAll("v1", "resourcequotas");

export const scaledTargetOf = (hpa: Cel): Cel =>
  `(string(${hpa}.spec.scaleTargetRef.kind) + "/" + string(${hpa}.spec.scaleTargetRef.name))`;

/** An HPA with no metrics scales on CPU. */
export function scalesOn(hpa: Cel, resource: Cel): Cel {
  const metrics = `${hpa}.spec.?metrics.orValue([])`;
  return `(${metrics}.size() == 0 ? ${resource} == "cpu" :
    ${metrics}.exists(m, ${resource} in [m.?resource.?name.orValue(""), m.?containerResource.?name.orValue("")]))`;
}

function actsOn(vpa: Cel, resource: Cel): Cel {
  const policies = containerPoliciesOf(vpa);
  return `${updateModeOf(vpa)} != "Off" && (!${policies}.exists(p, p.?containerName.orValue("") == "*") ||
    ${policies}.exists(p, p.?mode.orValue("") != "Off" && (!has(p.controlledResources) || ${resource} in p.controlledResources)))`;
}

/** The shares of each quota in `variables.quotas` that a ceiling may reach. */
export function quotaShares({ quotaPercent }: VpaSettings, resource: Resource): Cel {
  const shares = (key: string): Cel => {
    const hard = `q.?spec.?hard[?${literal(key)}]`;
    return `variables.quotas.filter(q, ${hard}.hasValue()).map(q, ${amountOf(resource, `${hard}.value()`)} * ${quotaPercent} / 100)`;
  };
  return `(${shares(resource)} + ${shares(`requests.${resource}`)})`;
}

const CLASH_FIX = "Leave that resource out of the VPA's controlledResources, or scale the HPA on another metric.";

/** The resources on which both act. `among` gets the test for one pair, and runs it over the objects that were looked up. */
function clashes(vpa: Cel, hpa: Cel, among: (condition: Cel) => Cel): Cel {
  return `${literal(RESOURCES)}.filter(r, ${among(`${targetOf(vpa)} == ${scaledTargetOf(hpa)} && ${actsOn(vpa, "r")} && ${scalesOn(hpa, "r")}`)})`;
}

export function lookupPolicies(stack: Stack, vpa: VpaSettings): Validation[] {
  const namespaceSelector = outsideExemptNamespaces(stack);
  const common = { type: "validation", only: "kyverno", action: "deny", namespaceSelector } as const;
  const clash = {
    holds: "variables.clashes.size() == 0",
    message: sentence`An HPA and a VPA would both act on ${'variables.clashes.join(" and ")'} of one workload, and chase each other. ${literal(CLASH_FIX)}`,
  };
  return [
    {
      ...common,
      name: "vpa-beside-hpa",
      description: "Refuses a VPA that acts on a resource on which an HPA scales the same workload.",
      resources: VPAS,
      conditions: {
        "acts-anew": `${changes(targetOf)} || ${changes(containerPoliciesOf)} || (${RAISES_MODE} && !${RESTORES_MODE})`,
      },
      variables: {
        hpas: HPA_LIST,
        clashes: clashes("object", "hpa", (condition) => `variables.hpas.exists(hpa, ${condition})`),
      },
      checks: [clash],
    },
    {
      ...common,
      name: "vpa-hpa-beside-vpa",
      description: "Refuses an HPA that scales on a resource on which a VPA acts for the same workload.",
      resources: [resourceRule("autoscaling/v2", ["horizontalpodautoscalers"], "CREATE", "UPDATE")],
      conditions: {
        "scales-anew": `${changes(scaledTargetOf)} || ${changes((hpa) => `${hpa}.spec.?metrics.orValue([])`)}`,
      },
      variables: {
        vpas: VPA_LIST,
        clashes: clashes("vpa", "object", (condition) => `variables.vpas.exists(vpa, ${condition})`),
      },
      checks: [clash],
    },
    {
      ...common,
      name: "vpa-one-per-workload",
      description: "Refuses a second VPA for one workload.",
      resources: VPAS,
      conditions: { "targets-anew": changes(targetOf) },
      variables: {
        others: `${VPA_LIST}.filter(vpa, vpa.metadata.name != object.metadata.?name.orValue("") && ${targetOf("vpa")} == ${targetOf("object")})`,
      },
      checks: [
        {
          holds: "variables.others.size() == 0",
          message: sentence`VPA ${"variables.others[0].metadata.name"} already targets ${targetOf("object")}, and what two do to one pod is undefined. Edit that one, or delete it first.`,
        },
      ],
    },
    {
      ...common,
      name: "vpa-within-quota",
      description: "Keeps a VPA's ceiling within a share of its namespace's quota.",
      resources: VPAS,
      conditions: { "bounds-change": changes(containerPoliciesOf) },
      variables: { quotas: QUOTA_LIST, cpu: quotaShares(vpa, "cpu"), memory: quotaShares(vpa, "memory") },
      checks: RESOURCES.map((resource) => ({
        holds: `variables.${resource}.all(share, ${containerPoliciesOf("object")}.all(p,
          ${amountOf(resource, `p.?maxAllowed.?${resource}.orValue("0")`)} <= share))`,
        message: sentence`maxAllowed for ${literal(resource)} may be at most ${literal(vpa.quotaPercent)}% of the quota of namespace ${NAMESPACE}. Set it to ${quantityOf(resource, `variables.${resource}.min()`)} or less.`,
      })),
    },
  ];
}
