// What the rules for one pool have in common.
import type { Pool, PoolEntry } from "../pool.ts";
import { type Path, type Problem, warning } from "../problems.ts";
import type { Stack } from "../stack.ts";
import { refusal } from "./refusal.ts";

export interface Subject {
  stack: Stack;
  pool: Pool;
  entry: PoolEntry;
  at: (...path: Path) => Path;
}

export type Rule = (subject: Subject) => Iterable<Problem>;

/** How to report what Azure refuses in a new pool. One that may be running already is proof that Azure took it. */
export function unlessRunning({ cluster }: Stack, pool: Pool, report = refusal): typeof refusal {
  const mayRun = pool.provisioner === "agentPool" && (cluster.adopted || pool.import || pool.state === "draining");
  return mayRun ? warning : report;
}
