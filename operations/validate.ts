import { allocatable } from "../model/allocatable.ts";
import { expiredExceptions } from "../model/exceptions.ts";
import type { Finding, Severity } from "../model/findings.ts";
import { formatPath, formatProblem, type Problem } from "../model/problems.ts";
import type { Stack } from "../model/stack.ts";
import { formatTaint } from "../model/taints.ts";
import { plural } from "../model/text.ts";
import { shown } from "../model/usage.ts";
import { finding, type Result, result } from "./result.ts";
import type { StackFile } from "./stack-file.ts";

export function problemFindings(problems: readonly Problem[]): Finding[] {
  return problems.map((problem) =>
    finding(problem.severity, "stack-file", { name: formatPath(problem.path) }, formatProblem(problem)),
  );
}

export function expiredExceptionFindings(stack: Stack, severity: Severity): Finding[] {
  return expiredExceptions(stack, new Date()).map(({ namespace, expires, reason }) =>
    finding(
      severity,
      "expired-exception",
      { name: namespace },
      `The exception (${reason}) expired on ${expires} and is still in force. Remove it, or extend it.`,
    ),
  );
}

export function validate({ stack, warnings }: StackFile): Result {
  const rows = stack.pools.map((pool) => {
    const { cpu, memory } = allocatable(pool);
    const nodes = `${pool.autoscaled ? `${pool.min}-${pool.max}` : pool.min}${pool.state === "draining" ? ", draining" : ""}`;
    return [
      pool.name,
      pool.label,
      pool.vmSize.name,
      nodes,
      shown("cpu", cpu),
      shown("memory", memory),
      pool.taints.map(formatTaint).join(" "),
    ];
  });
  return result({
    summary: `The stack file of cluster ${stack.cluster.name} is valid: ${plural(stack.pools.length, "pool")}, ${plural(Object.keys(stack.namespaces).length, "namespace rule")}.`,
    findings: [...problemFindings(warnings), ...expiredExceptionFindings(stack, "warning")],
    tables: [
      {
        title: "Pools, with what one node offers",
        head: ["Pool", "Label", "Size", "Nodes", "CPU", "GiB", "Taints"],
        rows,
      },
    ],
  });
}
