import type { Labels } from "../kubernetes/objects.ts";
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

/** An exception lasts to the end of its last day, in UTC. */
export function expiredExceptions(stack: Stack, now: Date): Exception[] {
  return stack.policy.exceptions.filter(({ expires }) => expires < now.toISOString().slice(0, 10));
}
