import type { PolicyMode, Stack } from "../../model/stack/stack.ts";
import { SPREAD_LABEL } from "../../model/well-known.ts";
import { type Cel, firstOf, literal, selectorMatches, sentence } from "../cel.ts";
import type { Validation } from "../policy.ts";
import { JOB_LABELS } from "./replica-labels.ts";
import { spreadApplies } from "./spread.ts";
import { governedNamespaces, inMode, notExcepted, type Subject } from "./subject.ts";

/** Labels that a template lacks and its pods will have. */
const CONTROLLER_LABELS = [...JOB_LABELS, "controller-revision-hash", "pod-template-hash"];

/** The constraints that we add pass this, and so does a pod with none. */
function allTightAndOwn(maxSkew: number): Cel {
  return `!has(object.spec.topologySpreadConstraints) || has(object.metadata.labels) &&
    object.spec.topologySpreadConstraints.all(c, c.maxSkew <= ${maxSkew} &&
      has(c.labelSelector) && c.labelSelector == {"matchLabels": object.metadata.labels})`;
}

export function spreadConflicts(
  stack: Stack,
  subject: Subject,
  action: Validation["action"],
  modes: PolicyMode[],
): Validation {
  const { zoneKey, hostKey, maxSkew } = stack.policy.spread;
  const keys = literal([zoneKey, hostKey]);
  const optOut = literal(`or label the pod ${SPREAD_LABEL.exclude}: "true"`);
  const loose = sentence`The spread constraint on ${"variables.loose[0]"} is looser than maxSkew ${literal(maxSkew)}. Lower its maxSkew, remove it, ${optOut}.`;
  const blind = sentence`The labelSelector of the spread constraint on ${"variables.blind[0].topologyKey"} does not match the pod's own labels, so it spreads nothing. Correct it, remove it, ${optOut}.`;
  return {
    type: "validation",
    name: `check-${subject.isTemplate ? "workload" : "pod"}-spread${action === "warn" ? "-audit" : ""}`,
    description: "Finds an author's spread constraint that would undo ours.",
    action,
    background: subject.isTemplate,
    resources: subject.resources,
    namespaceSelector: governedNamespaces(stack),
    conditions: {
      ...subject.conditions,
      [modes.join("-or-")]: inMode(stack, ...modes),
      "not-excepted": notExcepted(stack, "spread", subject),
      "not-exempt": spreadApplies(subject),
    },
    ...(!subject.isTemplate && { shortcut: allTightAndOwn(maxSkew) }),
    variables: {
      labels: `${subject.pod}.?metadata.?labels.orValue({})`,
      own: `${subject.pod}.spec.?topologySpreadConstraints.orValue([]).filter(c, c.?topologyKey.orValue("") in ${keys})`,
      // A loose hard constraint beside a tight soft one is a sound pair.
      loose: `${keys}.filter(key, variables.own.exists(c, c.topologyKey == key) &&
        variables.own.all(c, c.topologyKey != key || c.?maxSkew.orValue(0) > ${maxSkew}))`,
      blind: `variables.own.filter(c, has(c.labelSelector) &&
        !(${selectorMatches("c.labelSelector", "variables.labels", subject.isTemplate ? CONTROLLER_LABELS : [])}))`,
      problem: firstOf(
        [
          ["variables.loose.size() > 0", loose],
          ["variables.blind.size() > 0", blind],
        ],
        '""',
      ),
    },
    checks: [{ holds: 'variables.problem == ""', message: "string(variables.problem)" }],
  };
}
