import { labelOfRole } from "../../model/stack/pool.ts";
import type { Stack } from "../../model/stack/stack.ts";
import { type Cel, firstOf, given, literal, sentence } from "../cel.ts";
import { home } from "../namespace-pools.ts";
import { NAMESPACE } from "../namespace-table.ts";
import type { Validation } from "../policy.ts";
import { isNvidia } from "./demands.ts";
import { choiceVariables, isNodeOfPool, labelsOf, targets } from "./pool-choice.ts";
import { governedNamespaces, inMode, notExcepted, PODS, type Subject } from "./subject.ts";

const DAEMON_SET_CONTROLLERS = [
  "system:serviceaccount:kube-system:daemon-set-controller",
  "system:kube-controller-manager",
];

/** Anyone can write an owner reference or a mirror annotation; only the requester's identity is proof. */
const FROM_KUBERNETES = `
  (request.?userInfo.?username.orValue("") in ${literal(DAEMON_SET_CONTROLLERS)} && ${PODS.ownedBy("DaemonSet")}) ||
  (has(object.spec.nodeName) && "system:nodes" in request.?userInfo.?groups.orValue([]))`;

const IS_ALLOWED = "variables.labelOf[p] in variables.allowed";
const ALLOWED = 'variables.allowed.size() == 0 ? "none" : variables.allowed.join(", ")';

function refusal(stack: Stack, pools: Cel, cause: Cel, fix: Cel): Cel {
  const names = given(
    { forbidden: `${pools}.filter(p, !(${IS_ALLOWED}))` },
    `${labelsOf(stack, "forbidden")}.join(", ")`,
  );
  return sentence`Namespace ${NAMESPACE} may not use pool ${names}: ${cause}. It may use: ${ALLOWED}. ${fix}, or ask the platform team to add the pool to namespaces.${NAMESPACE}.allow in the stack file.`;
}

function nodeNameProblem(stack: Stack): Cel {
  const onPool = `variables.pools.filter(p, ${isNodeOfPool("variables.nodeName")})`;
  const unknown = sentence`Namespace ${NAMESPACE} may not use node ${"variables.nodeName"}, which is in none of its pools (${ALLOWED}). Remove spec.nodeName.`;
  const forbidden = refusal(
    stack,
    "onPool",
    sentence`spec.nodeName is ${"variables.nodeName"}`,
    '"Remove spec.nodeName"',
  );
  return given(
    { onPool },
    firstOf(
      [
        ["onPool.size() == 0", unknown],
        [`onPool.all(p, ${IS_ALLOWED})`, '""'],
      ],
      forbidden,
    ),
  );
}

function gpuProblem(stack: Stack): Cel {
  const label = labelOfRole(stack.pools, "gpu");
  const [resource, pool] = ["variables.gpus[0]", literal(label ?? "")];
  const noAccess = label
    ? sentence`The pod requests ${resource}, but namespace ${NAMESPACE} may not use pool ${pool}. Ask the platform team to add it to namespaces.${NAMESPACE}.allow in the stack file; a namespace that the file gives no pool can take the label workload-type=gpu.`
    : sentence`The pod requests ${resource}, but namespace ${NAMESPACE} may use no pool with GPUs. Ask the platform team for a gpu pool.`;
  const wrongPool = sentence`The pod requests ${resource}, but its nodeSelector or affinity rules out the GPU pools of namespace ${NAMESPACE}. Remove that choice.`;
  return `variables.pools.exists(p, variables.hasGpu[p] && ${IS_ALLOWED}) ? ${wrongPool} : ${noAccess}`;
}

function noSuchPool(): Cel {
  const values = 'e.?values.orValue([]).map(v, string(v)).join(", ")';
  const shown = `string(e.key) + (e.operator == "In" && size(e.?values.orValue([])) == 1 ? "=" + ${values} :
    " " + string(e.operator) + " [" + ${values} + "]")`;
  const asked = `variables.alternatives.map(demands,
    demands.filter(e, e.key in variables.keys || ${isNvidia("e.key")}).map(e, ${shown}).join(" and ")).join("; or ")`;
  return sentence`No pool matches the pod's nodeSelector and affinity (${asked}). Namespace ${NAMESPACE} may use: ${ALLOWED}. Name one of those, or remove the choice; a draining pool cannot be asked for by name.`;
}

/** "" if all is well. A template, or a pod in audit, has not been placed yet, and is judged by what placement would do. */
function problem(stack: Stack, subject: Subject, placed: boolean): Cel {
  const removeChoice = '"Remove that choice"';
  const unplaced = (cause: string, fix: string): Cel => refusal(stack, "variables.reach", literal(cause), literal(fix));
  const forgedOwner = unplaced(
    "the pod claims a DaemonSet as its owner, and the DaemonSet controller did not create it",
    "Remove the owner reference",
  );
  const notConfined = unplaced("nothing confines the pod to its own pools", `Add a nodeSelector on ${stack.poolLabel}`);
  return firstOf(
    [
      ['variables.nodeName != ""', nodeNameProblem(stack)],
      [
        `!variables.named.all(p, ${IS_ALLOWED})`,
        refusal(stack, "variables.named", `"the pod's nodeSelector or affinity asks for it"`, removeChoice),
      ],
      ["variables.reach.size() == 0", noSuchPool()],
      ["variables.gpus.size() > 0 && !variables.targets.exists(p, variables.hasGpu[p])", gpuProblem(stack)],
      ["variables.pinned", '""'],
      [
        "variables.targets.size() == 0",
        refusal(stack, "variables.reach", '"the pod can run nowhere else"', '"Change its nodeSelector or affinity"'),
      ],
      ...(subject.isTemplate ? [] : [[subject.ownedBy("DaemonSet"), forgedOwner] as const]),
    ],
    placed ? notConfined : '""',
  );
}

export function guard(stack: Stack, subject: Subject, mode: "audit" | "enforce"): Validation {
  return {
    type: "validation",
    name: `guard-${subject.isTemplate ? "workload" : "pod"}-pools${mode === "audit" ? "-audit" : ""}`,
    description: "Keeps pods off the pools that their namespace may not use.",
    action: mode === "enforce" ? "deny" : "warn",
    background: subject.isTemplate,
    resources: subject.resources,
    namespaceSelector: governedNamespaces(stack),
    conditions: {
      [mode]: inMode(stack, mode),
      "not-excepted": notExcepted(stack, "placement", subject),
      ...(subject.isTemplate ? subject.conditions : { "not-a-node-agent": `!(${FROM_KUBERNETES})` }),
    },
    variables: {
      ...choiceVariables(stack, subject),
      nodeName: `${subject.pod}.spec.?nodeName.orValue("")`,
      home: home(stack),
      allowed: "variables.home + variables.listed.allow",
      targets: targets("variables.home", "variables.allowed"),
      problem: problem(stack, subject, !subject.isTemplate && mode === "enforce"),
    },
    checks: [{ holds: 'variables.problem == ""', message: "string(variables.problem)" }],
  };
}
