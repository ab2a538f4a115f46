import { type Stack, withoutReplacedPools } from "../../model/stack/stack.ts";
import type { Policy } from "../policy.ts";
import { guard } from "./guard.ts";
import { breakGlassGuard, workloadTypeCheck } from "./namespace-labels.ts";
import { placement } from "./placement.ts";
import { spread } from "./spread.ts";
import { spreadConflicts } from "./spread-conflicts.ts";
import { modesInUse, PODS, TEMPLATES } from "./subject.ts";

/** Placement, its guard, and spread. A rule is left out when no namespace is in its mode. */
export function schedulingPolicies(declared: Stack): Policy[] {
  const stack = withoutReplacedPools(declared);
  const modes = (["enforce", "audit"] as const).filter((mode) => modesInUse(stack).has(mode));
  const refusing = modes.filter((mode) => mode === "enforce" && stack.policy.spread.onConflict === "refuse");
  const warning = modes.filter((mode) => !refusing.includes(mode));
  const perSubject = [PODS, TEMPLATES].flatMap((subject) => [
    ...modes.map((mode) => guard(stack, subject, mode)),
    ...(refusing.length > 0 ? [spreadConflicts(stack, subject, "deny", refusing)] : []),
    ...(warning.length > 0 ? [spreadConflicts(stack, subject, "warn", warning)] : []),
  ]);
  return [
    ...(modes.includes("enforce") ? [placement(stack), spread(stack)] : []),
    ...perSubject,
    ...modes.map((mode) => workloadTypeCheck(stack, mode)),
    breakGlassGuard(),
  ].map((policy) => ({ ...policy, labels: { category: "Scheduling" } }));
}
