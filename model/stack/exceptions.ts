import type { Labels, Metadata } from "../kubernetes/objects.ts";
import { entryFor, policyModeOf } from "./namespaces.ts";
import type { Stack } from "./stack.ts";

export type Exception = Stack["policy"]["exceptions"][number];
export type ExceptedRule = Exception["rules"][number];

export function exceptionsTo(stack: Stack, rule: ExceptedRule): Exception[] {
  return stack.policy.exceptions.filter(({ rules }) => rules.includes(rule));
}

export function covers(exception: Exception, namespace: string, labels: Labels): boolean {
  return (
    exception.namespace === namespace && Object.entries(exception.labels).every(([key, value]) => labels[key] === value)
  );
}

/** Whether the stack file switches the rule off for a pod, by its namespace's mode or by an exception. */
export function isLifted(stack: Stack, rule: ExceptedRule, { namespace = "default", labels = {} }: Metadata): boolean {
  return (
    policyModeOf(stack, entryFor(stack, namespace)) === "off" ||
    exceptionsTo(stack, rule).some((exception) => covers(exception, namespace, labels))
  );
}

/** An exception lasts to the end of its last day, in UTC. */
export function expiredExceptions(stack: Stack, now: Date): Exception[] {
  return stack.policy.exceptions.filter(({ expires }) => expires < now.toISOString().slice(0, 10));
}
