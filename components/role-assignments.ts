import { RoleAssignment, type RoleAssignmentArgs } from "@pulumi/azure-native/authorization/index.js";
import * as pulumi from "@pulumi/pulumi";

export const ROLE = {
  clusterAdmin: "b1ff04bb-8a4e-4dc4-8eb5-8693973ce19b",
  networkContributor: "4d97b98b-1d4f-4787-a291-c67834d212e7",
};

export function roleId(subscriptionId: string, role: string): string {
  return `/subscriptions/${subscriptionId}/providers/Microsoft.Authorization/roleDefinitions/${role}`;
}

/** The SDK turns a missing type into `User`, which Azure refuses for anyone else. With none, Azure looks it up. */
export function assignRole(
  name: string,
  args: RoleAssignmentArgs,
  options: pulumi.CustomResourceOptions,
): RoleAssignment {
  const asStated: pulumi.ResourceTransformation = ({ props, opts }) => ({
    props: { ...props, principalType: args.principalType },
    opts,
  });
  // A principal keeps its type, so stating it later is nothing to send.
  return new RoleAssignment(
    name,
    args,
    pulumi.mergeOptions(options, { transformations: [asStated], ignoreChanges: ["principalType"] }),
  );
}
