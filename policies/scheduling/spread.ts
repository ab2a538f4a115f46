import { NOTE } from "../../model/admission-notes.ts";
import { NAMESPACE_LABEL } from "../../model/namespaces.ts";
import type { Stack } from "../../model/stack.ts";
import { SPREAD_LABEL } from "../../model/well-known.ts";
import { add, addIf, type Cel, labelOf, literal, mixed } from "../cel.ts";
import { byNamespace } from "../namespace-table.ts";
import type { Mutation } from "../policy.ts";
import { note } from "./note.ts";
import { GOVERNED_NAMESPACES, inMode, notExcepted, PODS, type Subject } from "./subject.ts";

const CONSTRAINTS = "/spec/topologySpreadConstraints";

/** Labels that differ between the replicas of one workload, or change while a pod lives. */
const UNSTABLE_LABELS = [
  "apps.kubernetes.io/pod-index",
  "batch.kubernetes.io/job-completion-index",
  "cnpg.io/instanceName",
  "cnpg.io/instanceRole",
  "statefulset.kubernetes.io/pod-name",
  "strimzi.io/pod-name",
  "topology.kubernetes.io/region",
  "topology.kubernetes.io/zone",
];

export function spreadApplies(subject: Subject): Cel {
  const { pod } = subject;
  return `${pod}.spec.?nodeName.orValue("") == "" &&
    ${labelOf(pod, SPREAD_LABEL.exclude)} != "true" &&
    !(${pod}.spec.?priorityClassName.orValue("") in ["system-node-critical", "system-cluster-critical"]) &&
    !(${subject.ownedBy("DaemonSet")}) &&
    (!(${subject.ownedBy("StatefulSet")}) || ${labelOf(pod, SPREAD_LABEL.statefulSet)} == "true")`;
}

/** A hard constraint could leave no node at all to a pod with required anti-affinity or a zonal disk. */
const MUST_STAY_SOFT = `
  object.spec.?affinity.?podAntiAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([]).size() > 0 ||
  object.spec.?volumes.orValue([]).exists(volume, has(volume.persistentVolumeClaim)) ||
  ${PODS.ownedBy("StatefulSet")}`;

function patch(stack: Stack): Cel {
  const { zoneKey, maxSkew } = stack.policy.spread;
  const strict = `(variables.zones == "" ? ${labelOf("namespaceObject", NAMESPACE_LABEL.zoneSpread)} : variables.zones) == "strict"`;
  const constraint = mixed({
    maxSkew: literal(maxSkew),
    topologyKey: "key",
    whenUnsatisfiable: `key == ${literal(zoneKey)} && ${strict} && !(${MUST_STAY_SOFT}) ? "DoNotSchedule" : "ScheduleAnyway"`,
    labelSelector: '{"matchLabels": variables.stable}',
    // Nodes that the pod cannot use must not count as empty zones.
    nodeAffinityPolicy: '"Honor"',
    nodeTaintsPolicy: '"Honor"',
  });
  // Kubernetes refuses a key that is both in the selector and in matchLabelKeys.
  const filled = `{"matchLabels": variables.stable.transformMap(key, value,
    !(key in variables.own[i].?matchLabelKeys.orValue([])), value)}`;
  const patches = [
    addIf("!has(object.spec.topologySpreadConstraints)", CONSTRAINTS, "[]"),
    `variables.bare.map(i, ${add(`${literal(`${CONSTRAINTS}/`)} + string(i) + "/labelSelector"`, filled)})`,
    `variables.missing.map(key, ${add(literal(`${CONSTRAINTS}/-`), constraint)})`,
    note(NOTE.spread, 'variables.bare.map(i, "filled:" + string(i)) + variables.missing.map(key, "constraint:" + key)'),
  ];
  return `variables.stable.size() == 0 || variables.missing.size() + variables.bare.size() == 0 ? [] :\n${patches.join(" +\n")}`;
}

export function spread(stack: Stack): Mutation {
  const { zoneKey, hostKey, ignoreLabels } = stack.policy.spread;
  // An operator's label that repeats the pod's name is as good as unique.
  const namesThePod =
    'value == object.metadata.?name.orValue("/") && key.contains("/") && !key.startsWith("app.kubernetes.io/")';
  return {
    type: "mutation",
    name: "spread-pods",
    description: "Spreads the replicas of one revision of a workload over zones and hosts.",
    resources: PODS.resources,
    namespaceSelector: GOVERNED_NAMESPACES,
    conditions: {
      enforced: inMode(stack, "enforce"),
      "not-excepted": notExcepted(stack, "spread", PODS),
      "not-exempt": spreadApplies(PODS),
    },
    variables: {
      zones: byNamespace(stack, (entry) =>
        entry?.strictZones === undefined ? "" : entry.strictZones ? "strict" : "soft",
      ),
      own: "object.spec.?topologySpreadConstraints.orValue([])",
      stable: `object.metadata.?labels.orValue({}).transformMap(key, value,
        !(key in ${literal([...UNSTABLE_LABELS, ...ignoreLabels])}) && !(${namesThePod}), value)`,
      missing: `${literal([zoneKey, hostKey])}.filter(key, !variables.own.exists(c, c.?topologyKey.orValue("") == key))`,
      bare: "variables.own.transformList(i, c, !has(c.labelSelector), i)",
    },
    patch: patch(stack),
  };
}
