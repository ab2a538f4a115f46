// What a module of custom policies can import from the package. None of it needs Pulumi.
export { add, addIf, allOf, anyOf, type Cel, labelOf, literal, pointer, sentence } from "./cel.ts";
export { policyManifests } from "./forms.ts";
export { stackPolicies } from "./index.ts";
export { type Check, type Generation, type Mutation, type Policy, resourceRule, type Validation } from "./policy.ts";
