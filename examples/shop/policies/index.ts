import { literal, type Policy, resourceRule } from "aks-platform";

const noLatest: Policy = {
  type: "validation",
  name: "no-latest",
  description: "Refuses an image tag that can change under a running workload.",
  resources: [resourceRule("v1", ["pods"], "CREATE")],
  action: "deny",
  variables: { containers: "object.spec.containers + object.spec.?initContainers.orValue([])" },
  checks: [
    {
      holds: '!variables.containers.exists(c, c.image.endsWith(":latest"))',
      message: literal("Name a version in place of :latest."),
    },
  ],
};

export default [noLatest];
