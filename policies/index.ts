import type { Stack } from "../model/stack/stack.ts";
import { customPolicies } from "./custom/governed.ts";
import type { Policy } from "./policy.ts";
import { schedulingPolicies } from "./scheduling/index.ts";
import { vpaPolicies } from "./vpa/index.ts";

export function stackPolicies(stack: Stack): Policy[] {
  return [...schedulingPolicies(stack), ...vpaPolicies(stack), ...customPolicies(stack)];
}
