import { groupBy } from "../collections.ts";
import type { DisruptionBudget, Pod } from "./objects.ts";
import { isFinished, isReady, isTerminating } from "./pods.ts";
import { selects } from "./selectors.ts";
import type { Snapshot } from "./snapshot.ts";

export interface BudgetCover {
  budget: DisruptionBudget;
  pods: Pod[];
  /** Disruptions that it allows with every pod healthy. At 0, no drain can ever pass it. */
  atBest: number;
  now: number;
}

function coverOf(budget: DisruptionBudget, neighbours: readonly Pod[]): BudgetCover {
  const pods = neighbours.filter((pod) => selects(budget.spec?.selector, pod.metadata.labels));
  const expected = Math.max(budget.status?.expectedPods ?? 0, pods.length);
  const count = (amount: number | string): number =>
    String(amount).endsWith("%") ? Math.ceil((Number.parseInt(String(amount), 10) * expected) / 100) : Number(amount);
  const { minAvailable, maxUnavailable } = budget.spec ?? {};
  const needed = maxUnavailable === undefined ? count(minAvailable ?? 0) : expected - count(maxUnavailable);
  return {
    budget,
    pods,
    atBest: Math.max(0, expected - needed),
    now: budget.status?.disruptionsAllowed ?? Math.max(0, pods.filter(isReady).length - needed),
  };
}

/** The budgets that cover any of these pods. */
export function budgetsOver(snapshot: Snapshot, pods: readonly Pod[]): BudgetCover[] {
  const live = snapshot.all("Pod").filter((pod) => !isFinished(pod) && !isTerminating(pod));
  const byNamespace = groupBy(live, (pod) => pod.metadata.namespace);
  const wanted = new Set(pods);
  return snapshot
    .all("PodDisruptionBudget")
    .map((budget) => coverOf(budget, byNamespace.get(budget.metadata.namespace) ?? []))
    .filter((cover) => cover.pods.some((pod) => wanted.has(pod)));
}
