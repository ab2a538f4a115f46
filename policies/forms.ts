import type { Manifest, Metadata } from "../model/kubernetes/objects.ts";
import { hasNativeMutation, hasNativeValidation } from "../model/version.ts";
import { LABEL, PROJECT } from "../model/well-known.ts";
import { allOf, type Cel, literal, tidy } from "./cel.ts";
import type { Generation, Mutation, Policy, Validation } from "./policy.ts";

const NATIVE = "admissionregistration.k8s.io/v1";
export const KYVERNO_API = "policies.kyverno.io/v1";

export function isNative({ apiVersion, kind }: Manifest): boolean {
  return apiVersion === NATIVE && kind.includes("AdmissionPolicy");
}

function named(field: string, expressions: Record<string, Cel> = {}): object {
  const entries = Object.entries(expressions)
    .filter(([, expression]) => field === "variables" || expression !== "true")
    .map(([name, expression]) => ({ name, expression: tidy(expression) }));
  return entries.length > 0 ? { [field]: entries } : {};
}

function metadataOf({ name, labels, description }: Policy): Metadata {
  return {
    name,
    labels: { [LABEL.managedBy]: PROJECT, ...labels },
    annotations: { "policies.kyverno.io/description": description },
  };
}

/** Defaults are spelled out, so that the stored policy equals the declared one and a hand edit shows as drift. */
function commonSpec(policy: Policy, firstVariables: Record<string, Cel> = {}): object {
  return {
    matchConstraints: {
      matchPolicy: "Equivalent",
      namespaceSelector: policy.namespaceSelector ?? {},
      // Kyverno lists a generator's existing triggers with this selector, and writes an empty one as "<none>".
      ...(policy.type !== "generation" && { objectSelector: {} }),
      resourceRules: policy.resources.map((rule) => ({ ...rule, scope: "*" })),
    },
    ...named("matchConditions", policy.conditions),
    ...named("variables", { ...firstVariables, ...policy.variables }),
  };
}

function mutations({ patch }: Mutation): object {
  const mutation = { patchType: "JSONPatch", jsonPatch: { expression: tidy(patch) } };
  return { mutations: [mutation], reinvocationPolicy: "Never" };
}

function withConditionsInPatch({ conditions = {}, variables, patch, ...policy }: Mutation): Mutation {
  const applies = allOf(Object.values(conditions));
  return { ...policy, variables: { applies, ...variables }, patch: `!variables.applies ? [] :\n${patch}` };
}

function validations({ checks }: Validation): object {
  const entries = checks.map(({ holds, message }) => ({
    expression: tidy(holds),
    messageExpression: tidy(message),
    reason: "Forbidden",
  }));
  return { validations: entries };
}

const actionsOf = ({ action }: Validation): string[] => (action === "deny" ? ["Deny"] : ["Warn", "Audit"]);

/** The admission policy and binding that Kubernetes runs by itself. */
export function nativeForm(policy: Policy): Manifest[] {
  if (policy.type === "generation" || policy.only === "kyverno") return [];
  const pair = (kind: string, spec: object, binding: object = {}): Manifest[] => [
    { apiVersion: NATIVE, kind, metadata: metadataOf(policy), spec: { failurePolicy: "Fail", ...spec } },
    {
      apiVersion: NATIVE,
      kind: `${kind}Binding`,
      metadata: metadataOf(policy),
      spec: { policyName: policy.name, ...binding },
    },
  ];
  if (policy.type === "mutation") {
    const mutation = policy.usuallyApplies ? withConditionsInPatch(policy) : policy;
    return pair("MutatingAdmissionPolicy", { ...commonSpec(mutation), ...mutations(mutation) });
  }
  const { switches, shortcut } = policy;
  // Kyverno gets no shortcut, so that its reports and counters still show the pods that pass.
  const conditions = { ...policy.conditions, ...(shortcut && { "needs-checking": `!(${shortcut})` }) };
  return pair(
    "ValidatingAdmissionPolicy",
    {
      ...(switches && { paramKind: { apiVersion: "v1", kind: "ConfigMap" } }),
      ...commonSpec({ ...policy, conditions }, switches && { switches: "params.?data.orValue({})" }),
      ...validations(policy),
    },
    {
      validationActions: actionsOf(policy),
      // With Deny, a missing ConfigMap would refuse every caller, whatever the policy's conditions.
      ...(switches && { paramRef: { ...switches, parameterNotFoundAction: "Allow" } }),
    },
  );
}

/** Kyverno's lookup of a ConfigMap's data. It is an error if there is no such ConfigMap. */
export function configMapData({ namespace, name }: { namespace: string; name: string }): Cel {
  return `resource.Get("v1", "configmaps", ${literal(namespace)}, ${literal(name)}).?data.orValue({})`;
}

function generation(policy: Generation): object {
  return {
    ...commonSpec(policy),
    evaluation: {
      generateExisting: { enabled: true },
      // With synchronize, an update of the trigger can delete what it generated (kyverno/kyverno#17452).
      synchronize: { enabled: false },
      orphanDownstreamOnPolicyDelete: { enabled: true },
    },
    generate: [{ expression: tidy(`generator.Apply(${policy.namespace}, ${policy.objects})`) }],
  };
}

export function kyvernoForm(policy: Policy, failurePolicy: "Fail" | "Ignore", hasNativeForm = false): Manifest[] {
  if (policy.only === "native") return [];
  // Setting a timeout gives the policy its own webhook. Policies that share one overwrite each other's namespace selector.
  const webhookConfiguration = { timeoutSeconds: 5 };
  const one = (kind: string, spec: object): Manifest[] => [
    { apiVersion: KYVERNO_API, kind, metadata: metadataOf(policy), spec: { ...spec, webhookConfiguration } },
  ];
  if (policy.type === "generation") return one("GeneratingPolicy", generation(policy));
  // Autogen would copy a pod rule onto controllers, and make stored workloads differ from Git.
  const shared = { failurePolicy, autogen: { podControllers: { controllers: [] } } };
  const evaluation = (scans: boolean): object => ({ admission: { enabled: true }, background: { enabled: scans } });
  // A scan would take each stored object for new, and report it as failed if the mutation changed it.
  if (policy.type === "mutation")
    return one("MutatingPolicy", {
      ...shared,
      ...commonSpec(policy),
      ...mutations(policy),
      evaluation: evaluation(false),
    });
  return one("ValidatingPolicy", {
    ...shared,
    ...commonSpec(policy, policy.switches && { switches: configMapData(policy.switches) }),
    ...validations(policy),
    // The native form warns already, and the caller should not get the warning twice.
    validationActions: actionsOf(policy).filter((action) => !hasNativeForm || action !== "Warn"),
    evaluation: evaluation(policy.background ?? false),
  });
}

function protectsPods(policy: Policy): boolean {
  const binding = policy.type === "mutation" || (policy.type === "validation" && policy.action === "deny");
  return binding && policy.resources.some(({ resources }) => resources.includes("pods"));
}

/**
 * Both forms of each policy, as far as the Kubernetes version has them. With native mutation, Kyverno's webhooks fail
 * open. Without it, those on pods fail closed, except in exempt namespaces, so that Kyverno itself can start again.
 */
export function policyManifests(policies: readonly Policy[], kubernetesVersion: string): Manifest[] {
  const backedUp = hasNativeMutation(kubernetesVersion);
  return policies.flatMap((policy) => {
    const servesNative = policy.type === "mutation" ? backedUp : hasNativeValidation(kubernetesVersion);
    const failurePolicy = !backedUp && protectsPods(policy) ? "Fail" : "Ignore";
    const native = servesNative ? nativeForm(policy) : [];
    return [...kyvernoForm(policy, failurePolicy, native.length > 0), ...native];
  });
}
