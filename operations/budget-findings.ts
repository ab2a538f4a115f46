import { groupBy } from "../model/collections.ts";
import type { Finding, Severity } from "../model/findings.ts";
import { type BudgetCover, budgetsOver } from "../model/kubernetes/budgets.ts";
import type { Pod } from "../model/kubernetes/objects.ts";
import type { Snapshot } from "../model/kubernetes/snapshot.ts";
import { claimsOf } from "../model/kubernetes/volumes.ts";
import { plural } from "../model/text.ts";
import { finding } from "./result.ts";

function overlaps(covers: readonly BudgetCover[], pods: readonly Pod[], severity: Severity): Finding[] {
  const covering = groupBy(
    covers.flatMap(({ budget, pods: covered }) => covered.map((pod) => ({ pod, name: budget.metadata.name }))),
    ({ pod }) => pod,
  );
  return pods.flatMap((pod) => {
    const names = (covering.get(pod) ?? []).map(({ name }) => name);
    const message = `Budgets ${names.join(" and ")} both select it, and Kubernetes then refuses every eviction. Remove one, or narrow its selector.`;
    return names.length > 1 ? [finding(severity, "pdb-overlap", pod, message)] : [];
  });
}

/** The budgets that would stop these pods from ever being drained. */
export function budgetFindings(snapshot: Snapshot, pods: readonly Pod[], severity: Severity): Finding[] {
  const covers = budgetsOver(snapshot, pods);
  const deadlocks = covers
    .filter(({ atBest }) => atBest === 0)
    .map(({ budget, pods: covered }) => {
      const message = `Allows no disruption even with its ${plural(covered.length, "pod")} healthy, so a drain or an upgrade would hang. Add a replica, or set maxUnavailable: 1.`;
      return finding(severity, "pdb-deadlock", budget, message);
    });
  return [...deadlocks, ...overlaps(covers, pods, severity)];
}

/** What a rehearsal of these pods had to do without. */
export function rehearsalGaps(snapshot: Snapshot, pods: readonly Pod[]): string[] {
  const claims = pods.flatMap((pod) =>
    claimsOf(pod).map((name) => snapshot.find("PersistentVolumeClaim", name, pod.metadata.namespace)),
  );
  const unknown = claims.filter(
    (claim) => !claim || (claim.spec?.volumeName && !snapshot.find("PersistentVolume", claim.spec.volumeName)),
  );
  const foreign = pods.filter(({ spec }) => (spec.schedulerName ?? "default-scheduler") !== "default-scheduler");
  return [
    !snapshot.knows("PodDisruptionBudget") && "Disruption budgets: the input has none.",
    unknown.length > 0 &&
      `Disk attachments and zones of ${plural(unknown.length, "claim")}: the input lacks the claim or its volume.`,
    claims.length === 0 &&
      !snapshot.knows("PersistentVolumeClaim") &&
      "Disk attachments and zonal volumes: the input has no claims.",
    foreign.length > 0 && `The own scheduler of ${plural(foreign.length, "pod")}: the default one placed them.`,
  ].filter((note) => typeof note === "string");
}
