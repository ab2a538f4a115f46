// What `rotate` says after its rehearsal, and the edit that it makes if that passed.
import { basename } from "node:path";
import { quotaFamily } from "../../model/azure/quota.ts";
import type { Snapshot } from "../../model/kubernetes/snapshot.ts";
import { formatTaint, SYSTEM_TAINT } from "../../model/kubernetes/taints.ts";
import type { Pool } from "../../model/stack/pool.ts";
import { formatProblem } from "../../model/stack/problems.ts";
import { isSpot, isSystem } from "../../model/stack/roles.ts";
import { listed, plural } from "../../model/text.ts";
import { hasErrors, type Result, result } from "../result.ts";
import { blockersIn, podsToMove } from "../retire/check.ts";
import { replacementFindings } from "../retire/preconditions.ts";
import type { StackFile } from "../stack-file.ts";
import { problemFindings } from "../validate/validate.ts";
import { nodesOf, shownNodes } from "./rehearse.ts";
import { floorOf } from "./size.ts";
import { instructions, readyNodes, stepOf, stepTable } from "./steps.ts";
import { type Draft, needsSystemTaint } from "./successor.ts";
import { changedLines, editTable, writeEdit } from "./write.ts";

interface Job extends Draft {
  base: StackFile;
  pool: Pool;
  snapshot: Snapshot;
}

function notesOn({ base, pool, successor, file }: Job): string[] {
  const floor = floorOf(base.stack, pool, successor);
  const taint = `${successor.name} gets the taint ${formatTaint(SYSTEM_TAINT)}, which ${pool.name} lacks, so only AKS's own pods move to it.`;
  const lowerAgain = `Once ${pool.name} is gone, nodes.min of ${successor.name} can go down to ${floor}.`;
  return [
    ...(needsSystemTaint(pool) && file !== base ? [taint] : []),
    ...(successor.autoscaled && successor.min > floor ? [lowerAgain] : []),
  ];
}

function quotaGap({ base, pool, successor }: Job): string {
  const { name, cpu } = successor.vmSize;
  const quota = isSpot(successor) ? "spot" : (quotaFamily(name) ?? name);
  const vcpus = cpu * (successor.min || successor.max);
  return `Whether Azure has ${name} in stock, and ${vcpus} free vCPUs of the ${quota} quota while ${pool.name} still runs: \`az vm list-usage -l ${base.stack.location}\`.`;
}

function shapeOf(pool: Pool): string {
  const { zones, vmSize } = pool;
  const where = zones.length > 0 ? `${zones.length > 1 ? "zones" : "zone"} ${listed(zones)}` : "no zone";
  return `${shownNodes(nodesOf(pool))} of ${vmSize.name}, in ${where}`;
}

export function guided(job: Job, report: Omit<Result, "verdict" | "summary">, write: boolean): Result {
  const { base, file, pool, successor, snapshot } = job;
  const older = new Set(base.warnings.map(formatProblem));
  const findings = [
    ...problemFindings(file.warnings.filter((one) => !older.has(formatProblem(one)))),
    ...report.findings,
  ];
  const [needsEdit, live] = [file !== base, stepOf(snapshot, pool, successor)];
  if (isSystem(pool) && live !== "create") findings.push(...replacementFindings(file.stack, snapshot, pool));
  const [fails, edit] = [hasErrors(findings), changedLines(base.text, file.text)];
  const written = needsEdit && write && !fails;
  if (written) writeEdit(base, file.text);
  const step = needsEdit ? (written ? "create" : "edit") : live;
  const isMade = step !== "edit" && step !== "create";
  const isUnseen = isMade && readyNodes(snapshot, successor) === 0;
  const action = `${isUnseen ? "run `pulumi up` if you have not since the edit; then " : ""}${instructions(pool, successor)[step]}`;
  const next = fails ? "fix the errors, and run this again" : action;
  const [subject, pods] = [
    `Pool ${successor.name} (${shapeOf(successor)})`,
    plural(podsToMove(snapshot, pool).length, "pod"),
  ];
  const outcome = written
    ? `Wrote the edit to ${basename(base.path)}.`
    : needsEdit && write && "The stack file is unchanged.";
  return result({
    causes: report.causes,
    summary: fails
      ? `${subject} cannot take over from ${pool.name} (${pods}) yet: ${plural(blockersIn({ findings }), "blocker")}.`
      : `${subject} can take over from ${pool.name} (${pods}).`,
    lead: [report.lead, outcome, `Next: ${next}.`].filter(Boolean).join(" "),
    findings,
    notes: [...notesOn(job), ...report.notes],
    notChecked: [...report.notChecked, ...(isMade ? [] : [quotaGap(job)])],
    tables: [editTable(base, edit), stepTable(pool, successor, step, isUnseen), ...report.tables],
    data: {
      ...report.data,
      successor: {
        name: successor.name,
        vmSize: successor.vmSize.name,
        nodes: nodesOf(successor),
        zones: successor.zones,
        maxPods: successor.maxPods,
      },
      step,
      next,
      written,
      ...(needsEdit && { edit }),
    },
  });
}
