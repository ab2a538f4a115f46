import { groupBy } from "../../model/collections.ts";
import type { Finding } from "../../model/findings.ts";
import { isMovable } from "../../model/kubernetes/pods.ts";
import type { Snapshot } from "../../model/kubernetes/snapshot.ts";
import { shownHeadroom } from "../../model/kubernetes/usage.ts";
import { stillRuns, undrainedDeletion } from "../../model/stack/unsafe-changes.ts";
import { plural, withoutStackTrace } from "../../model/text.ts";
import { rehearsalGaps } from "../budget-findings.ts";
import { describeProperties, type Preview, withoutIds } from "../pulumi-preview.ts";
import { finding, hasErrors, type Progress, type Result, result, type Table } from "../result.ts";
import { requireEssentials, requireWholeCluster } from "../snapshot/snapshot.ts";
import type { StackFile } from "../stack-file.ts";
import { expiredExceptionFindings, problemFindings } from "../validate/validate.ts";
import { diffFindings } from "./diff-findings.ts";
import { type PoolHeadroom, type Rehearsed, rehearseChange } from "./rehearse.ts";
import { type Side, sideBefore, sideOf } from "./sides.ts";

export interface PlanInputs {
  head: StackFile;
  base?: StackFile;
  preview: Preview;
  snapshot?: Snapshot;
}

function stillOccupied(snapshot: Snapshot, base: Side, head: Side): Finding[] {
  const removed = base.layouts.filter(({ name }) => !head.layouts.some((kept) => kept.name === name));
  return removed.flatMap(({ name }) => {
    const why = stillRuns(snapshot.podsOnAll(snapshot.nodesOfPool(name)).filter(isMovable));
    return why ? [undrainedDeletion(name, why)] : [];
  });
}

async function rehearsed(
  { head, base, preview }: PlanInputs,
  snapshot: Snapshot,
  progress: Progress,
): Promise<Rehearsed> {
  requireEssentials(snapshot);
  const after = { ...sideOf(head.stack, snapshot), stack: head.stack };
  const before = base ? sideOf(base.stack, snapshot) : sideBefore(after, preview);
  requireWholeCluster(snapshot, [...before.layouts, ...after.layouts]);
  progress("Rehearsing the change on kube-scheduler");
  const outcome = await rehearseChange(snapshot, before, after);
  return { ...outcome, findings: [...stillOccupied(snapshot, before, after), ...outcome.findings] };
}

function rehearsalTables({ pools, moves }: Rehearsed): Table[] {
  const state = (side: PoolHeadroom["before"]): string =>
    side.nodes === 0 ? "no nodes" : `${plural(side.nodes, "node")}: ${shownHeadroom(side)}`;
  return [
    {
      title: "Headroom",
      head: ["Pool", "Before", "After"],
      rows: pools.map(({ name, before, after }) => [name, state(before), state(after)]),
    },
    {
      title: "Pods that move",
      head: ["Pod", "From", "To", "When"],
      rows: moves.map((move) => [`${move.namespace}/${move.name}`, move.from, move.to, move.when]),
    },
  ];
}

function summaryOf({ head, preview }: PlanInputs, findings: readonly Finding[], moves: number | undefined): string {
  const counts = [...groupBy(preview.changes, ({ op }) => op)].map(([op, changes]) => `${changes.length} to ${op}`);
  const diff =
    preview.errors.length > 0 ? "Pulumi stopped before the diff was complete" : counts.join(", ") || "no changes";
  const stranded = findings.filter(({ rule }) => rule === "stranded").length;
  const pods =
    moves === undefined ? "" : ` ${plural(moves, "pod")} would move, and ${stranded} would be left without a node.`;
  return `${head.stack.cluster.name}: ${diff}.${pods}`;
}

function gaps({ base, snapshot }: PlanInputs): string[] {
  if (!snapshot) return ["What becomes of the pods, and whether a deleted pool is empty: pass a snapshot with --from."];
  const own = base ? [] : ["Which pods the old policies already refused: pass the old stack file with --base."];
  return [
    ...own,
    ...rehearsalGaps(snapshot, snapshot.all("Pod").filter(isMovable)).filter((gap) => !gap.startsWith("Disruption")),
  ];
}

export async function plan(inputs: PlanInputs, progress: Progress): Promise<Result> {
  const { head, preview, snapshot } = inputs;
  const diff = diffFindings(preview);
  const rehearsal = snapshot && (await rehearsed(inputs, snapshot, progress));
  const isNew = (found: Finding): boolean =>
    !diff.findings.some(({ rule, name }) => rule === found.rule && name === found.name);
  const unsafe = [...diff.findings, ...(rehearsal?.findings.filter(isNew) ?? [])];
  const isUnknown = diff.unexplained.length > 0 && !hasErrors(unsafe);
  // A real provider's error can quote its inputs, so only its first line goes into a comment.
  const quoted = (message: string): string =>
    preview.fromSandbox
      ? withoutStackTrace(message)
      : `${message.split("\n")[0]?.slice(0, 300)} The preview's JSON has the whole error, under "diagnostics".`;
  const failures = diff.unexplained.map((message) => finding("error", "preview-failed", undefined, quoted(message)));
  const findings = [
    ...unsafe,
    ...(isUnknown ? failures : []),
    ...problemFindings(head.warnings),
    ...expiredExceptionFindings(head.stack, "warning"),
  ];
  const changes = preview.changes.map((change) => ({
    op: change.op,
    type: change.type,
    name: withoutIds(change.name),
    properties: change.properties,
  }));
  return result({
    ...(isUnknown && { verdict: "unknown" }),
    summary: summaryOf(inputs, findings, rehearsal?.moves.length),
    findings: findings.map((found) => ({ ...found, message: withoutIds(found.message) })),
    notChecked: gaps(inputs),
    tables: [
      {
        title: "Pulumi diff",
        head: ["Step", "Resource", "Name", "What changes"],
        rows: preview.changes.map((change) => [
          change.op,
          change.kind,
          withoutIds(change.name),
          describeProperties(change),
        ]),
      },
      ...(rehearsal ? rehearsalTables(rehearsal) : []),
    ],
    data: { changes, ...(rehearsal && { moves: rehearsal.moves, pools: rehearsal.pools }) },
  });
}
