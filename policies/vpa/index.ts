import { type Stack, withoutReplacedPools } from "../../model/stack/stack.ts";
import type { Policy } from "../policy.ts";
import { breakerPolicies } from "./breaker.ts";
import { vpaDefaults } from "./defaults.ts";
import { generationPolicies } from "./generation.ts";
import { lookupPolicies } from "./lookups.ts";
import { vpaTierLimits } from "./tier-limits.ts";

export function vpaPolicies(declared: Stack): Policy[] {
  const { vpa } = declared;
  if (!vpa) return [];
  const stack = withoutReplacedPools(declared);
  const policies = [
    vpaDefaults(stack, vpa),
    vpaTierLimits(stack, vpa),
    ...breakerPolicies(stack, vpa),
    ...lookupPolicies(stack, vpa),
    ...generationPolicies(stack, vpa),
  ];
  return policies.map((policy) => ({ ...policy, labels: { category: "VPA-NAP" } }));
}
