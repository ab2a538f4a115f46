// Has a real API server compile the custom policies, whatever mode the stack is in.
import type { KubeClient } from "../../kube/client.ts";
import { hasStatus } from "../../kube/transport.ts";
import { ControlPlane } from "../../local/control-plane.ts";
import { inLocalVersion } from "../../local/local-form.ts";
import { UserError } from "../../model/errors.ts";
import type { Stack } from "../../model/stack/stack.ts";
import { listed, plural } from "../../model/text.ts";
import { nativeForm } from "../../policies/forms.ts";
import type { Policy } from "../../policies/policy.ts";
import type { Progress } from "../result.ts";

/** The API server's paths into the native form, as the author of the policy knows them. */
function inAuthorsWords(message: string, { conditions = {}, variables = {} }: Policy, firstVariable: number): string {
  const conditionNames = Object.keys(conditions).filter((name) => conditions[name] !== "true");
  return message
    .replace(/^.*? is invalid: /s, "")
    .replace(/^\[(.*)\]$/s, "$1")
    .replace(/Invalid value: "(\\.|[^"\\])*": (compilation failed: )?/g, "")
    .replace(/ERROR: <input>:(\d+):(\d+):/g, "line $1, column $2:")
    .replace(/, (?=spec\.\w+\[)/g, "\n")
    .replace(/spec\.validations(\[\d+\])\.expression/g, "checks$1.holds")
    .replace(/spec\.validations(\[\d+\])\.messageExpression/g, "checks$1.message")
    .replace(/spec\.mutations\[0\]\.jsonPatch\.expression/g, "patch")
    .replace(
      /spec\.variables\[(\d+)\](\.expression)?/g,
      (_, at) => `variables.${Object.keys(variables)[at - firstVariable]}`,
    )
    .replace(/spec\.matchConditions\[(\d+)\](\.expression)?/g, (_, at) =>
      conditionNames[at] ? `conditions.${conditionNames[at]}` : "shortcut",
    );
}

/** Why the API server does not take the policy, if it does not. */
export async function compileFault(client: KubeClient, policy: Policy): Promise<string | undefined> {
  const [native] = nativeForm(policy.type === "mutation" ? { ...policy, usuallyApplies: false } : policy);
  if (!native) return undefined;
  try {
    await client.create(inLocalVersion(native), { dryRun: "All" });
    return undefined;
  } catch (error) {
    if (!hasStatus(error, 400, 422)) throw error;
    const firstVariable = policy.type === "validation" && policy.switches ? 1 : 0;
    return `Policy ${policy.name} does not compile:\n${inAuthorsWords(error.message, policy, firstVariable).replace(/^/gm, "  ")}`;
  }
}

async function faultsOf(policies: readonly Policy[]): Promise<string[]> {
  const plane = await ControlPlane.throwaway([]);
  try {
    const faults = await Promise.all(policies.map((policy) => compileFault(plane.client, policy)));
    return faults.filter((fault) => fault !== undefined);
  } finally {
    await plane.stop();
  }
}

/** Throws if one does not compile. Returns the lines for "Not checked". */
export async function compileCustomPolicies(
  { policy, customPolicies = [] }: Stack,
  progress: Progress,
): Promise<string[]> {
  const native = customPolicies.filter((one) => nativeForm(one).length > 0);
  if (native.length > 0) {
    progress(`Compiling ${plural(native.length, "custom policy", "custom policies")} on kube-apiserver`);
    const faults = await faultsOf(native);
    if (faults.length > 0) throw new UserError([...faults, `Correct that in ${policy.custom}.`].join("\n"));
  }
  const others = customPolicies.filter((one) => !native.includes(one)).map(({ name }) => name);
  return others.length > 0 ? [`Whether the custom policies that only Kyverno runs compile: ${listed(others)}.`] : [];
}
