import { unique } from "../../model/collections.ts";
import { NOTE } from "../../model/kubernetes/admission-notes.ts";
import { formatTaint, tolerationFor } from "../../model/kubernetes/taints.ts";
import type { Stack } from "../../model/stack/stack.ts";
import { add, addIf, type Cel, firstOf, given, literal, mixed, pointer } from "../cel.ts";
import { home } from "../namespace-pools.ts";
import type { Mutation } from "../policy.ts";
import { note } from "./note.ts";
import { byPool, choiceVariables, labelsOf, targets } from "./pool-choice.ts";
import { governedNamespaces, inMode, notExcepted, PODS } from "./subject.ts";

const NODE_AFFINITY = "/spec/affinity/nodeAffinity";
const REQUIRED = `${NODE_AFFINITY}/requiredDuringSchedulingIgnoredDuringExecution`;
const PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution";

const onePoolOf = (key: string, labels: Cel): Cel => mixed({ key: literal(key), operator: '"In"', values: labels });

function selectorPatch(key: string): Cel {
  const beside = add(literal(`/spec/nodeSelector/${pointer(key)}`), "labels[0]");
  return `[has(object.spec.nodeSelector) ? ${beside} : ${add('"/spec/nodeSelector"', `{${literal(key)}: labels[0]}`)}]`;
}

/** Terms are alternatives, so the requirement goes into every one. */
function affinityPatch(key: string): Cel {
  const requirement = onePoolOf(key, "labels");
  const path = `${literal(`${REQUIRED}/nodeSelectorTerms/`)} + string(i) + "/matchExpressions"`;
  const intoTerm = `has(term.matchExpressions) ? ${add(`${path} + "/-"`, requirement)} : ${add(path, `[${requirement}]`)}`;
  const preference = mixed({ weight: "100", preference: `{"matchExpressions": [${onePoolOf(key, "[home[0]]")}]}` });
  return [
    addIf("!has(object.spec.affinity)", "/spec/affinity", "{}"),
    addIf("!object.spec.?affinity.?nodeAffinity.hasValue()", NODE_AFFINITY, "{}"),
    addIf("variables.terms.size() == 0", REQUIRED, `{"nodeSelectorTerms": [{"matchExpressions": [${requirement}]}]}`),
    `variables.terms.transformList(i, term, ${intoTerm})`,
    addIf(
      `prefers && !object.spec.?affinity.?nodeAffinity.?${PREFERRED}.hasValue()`,
      `${NODE_AFFINITY}/${PREFERRED}`,
      "[]",
    ),
    addIf("prefers", `${NODE_AFFINITY}/${PREFERRED}/-`, preference),
  ].join(" +\n");
}

/** The taints of the target pools that the pod does not tolerate yet. A toleration with no key matches any. */
function missingTaints(stack: Stack): Cel {
  const all = unique(stack.pools.flatMap(({ taints }) => taints.map(formatTaint)));
  const tolerated = `object.spec.?tolerations.orValue([]).exists(t,
    t.?key.orValue("") in ["", string(variables.tolerationFor[taint].key)] &&
    t.?effect.orValue("") in ["", string(variables.tolerationFor[taint].effect)] &&
    (t.?operator.orValue("") == "Exists" || t.?value.orValue("") == variables.tolerationFor[taint].?value.orValue("")))`;
  const ofTargets = `${literal(all)}.filter(taint, targets.exists(p, taint in variables.taintsOf[p]))`;
  return `(targets.size() == 1 ? variables.taintsOf[targets[0]] : ${ofTargets}).filter(taint, !${tolerated})`;
}

function patch(stack: Stack): Cel {
  const key = stack.poolLabel;
  const word = (what: string): Cel => literal([`${what}:${key}`]);
  const choose = (selector: Cel, affinity: Cel): Cel =>
    `(${firstOf(
      [
        ["labels.size() == 0", "[]"],
        ["labels.size() == 1", selector],
      ],
      affinity,
    )})`;
  const words = `${choose(word("selector"), `${word("affinity")} + (prefers ? ${word("preference")} : [])`)} +
    missing.map(taint, "toleration:" + taint)`;
  const patches = [
    choose(selectorPatch(key), affinityPatch(key)),
    addIf("missing.size() > 0 && !has(object.spec.tolerations)", "/spec/tolerations", "[]"),
    `missing.map(taint, ${add('"/spec/tolerations/-"', "variables.tolerationFor[taint]")})`,
    note(NOTE.placement, words),
  ];
  return given(
    {
      home: home(stack),
      targets: targets("home", "(home + variables.listed.allow)"),
      labels: `variables.pinned ? [] : ${labelsOf(stack, "targets")}`,
      missing: missingTaints(stack),
      prefers: "labels.size() > 1 && home.size() > (variables.needsUnknown ? 0 : 1) && home[0] in labels",
    },
    `labels.size() + missing.size() == 0 ? [] :\n${patches.join(" +\n")}`,
  );
}

export function placement(stack: Stack): Mutation {
  const taints = stack.pools.flatMap((pool) => pool.taints);
  return {
    type: "mutation",
    name: "place-pods",
    description: "Gives a pod its namespace's pool, unless it chose an allowed one, and that pool's tolerations.",
    resources: PODS.resources,
    namespaceSelector: governedNamespaces(stack),
    conditions: {
      enforced: inMode(stack, "enforce"),
      "not-excepted": notExcepted(stack, "placement", PODS),
      "left-to-the-scheduler": `object.spec.?nodeName.orValue("") == "" && !${PODS.ownedBy("DaemonSet")}`,
    },
    variables: {
      ...choiceVariables(stack, PODS),
      taintsOf: byPool(stack, (pool) => pool.taints.map(formatTaint)),
      tolerationFor: literal(
        Object.fromEntries(taints.map((taint) => [formatTaint(taint), { ...tolerationFor(taint) }])),
      ),
    },
    patch: patch(stack),
  };
}
