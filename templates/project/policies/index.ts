// Your own admission policies. node_modules/aks-platform/docs/own-policies.md says how to write one.
import { literal, type Policy, resourceRule } from "aks-platform";

const noPrivileged: Policy = {
  type: "validation",
  name: "no-privileged",
  description: "Refuses containers that have full access to their node.",
  resources: [resourceRule("v1", ["pods"], "CREATE")],
  action: "deny",
  variables: { containers: "object.spec.containers + object.spec.?initContainers.orValue([])" },
  checks: [
    {
      holds: "variables.containers.all(c, !c.?securityContext.?privileged.orValue(false))",
      message: literal("Remove securityContext.privileged, and add only the capabilities that the container needs."),
    },
  ],
};

export default [noPrivileged];
