import type { ResourceRule } from "../model/policy.ts";

export type { Check, Generation, Mutation, Policy, ResourceRule, Validation } from "../model/policy.ts";

export function resourceRule(
  apiVersion: string,
  resources: string[],
  ...operations: ResourceRule["operations"]
): ResourceRule {
  const [version = "", group = ""] = apiVersion.split("/").reverse();
  return { apiGroups: [group], apiVersions: [version], resources, operations };
}
