import { groupBy } from "../../model/collections.ts";
import type { Finding } from "../../model/findings.ts";
import type { Result, Table } from "../../operations/result.ts";

const ROWS_SHOWN = 25;
const FINDINGS_SHOWN = { error: 6, warning: 2, info: 3 };

/** A cluster's text must not drive the terminal. */
const plain = (text: string): string => text.replace(/\p{Cc}+/gu, " ");

export const subjectOf = ({ namespace, name }: Finding): string => [namespace, name].filter(Boolean).join("/");

const more = (hidden: number): string[] => (hidden > 0 ? [`  ... and ${hidden} more; --detail shows all`] : []);

function tableLines({ title, head, rows }: Table, limit: number): string[] {
  const cells = [head, ...rows.slice(0, limit)].map((row) => row.map(plain));
  const widths = head.map((_, column) => cells.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0));
  const lines = cells.map((row) =>
    `  ${row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ")}`.trimEnd(),
  );
  return ["", title, ...lines, ...more(rows.length - limit)];
}

function findingLines(findings: readonly Finding[], detail: boolean): string[] {
  return [...groupBy(findings, ({ severity, rule }) => `${severity}: ${rule}`)].flatMap(([heading, own]) => {
    // Advice on a stack file is read once, all of it.
    const limit = detail || own[0]?.rule === "stack-file" ? own.length : FINDINGS_SHOWN[own[0]?.severity ?? "info"];
    const line = (found: Finding): string => {
      const subject = subjectOf(found);
      return `  ${plain(subject && !found.message.startsWith(subject) ? `${subject}: ${found.message}` : found.message)}`;
    };
    return ["", `${heading} (${own.length})`, ...own.slice(0, limit).map(line), ...more(own.length - limit)];
  });
}

export function asText({ verdict, summary, tables, findings, notChecked }: Result, detail: boolean): string {
  const shown = tables.filter((table) => table.rows.length > 0 && (detail || !table.detail));
  return [
    `${verdict.toUpperCase()}  ${plain(summary)}`,
    ...shown.flatMap((table) => tableLines(table, detail ? table.rows.length : ROWS_SHOWN)),
    ...findingLines(findings, detail),
    ...(notChecked.length > 0 ? ["", "Not checked", ...notChecked.map((note) => `  ${plain(note)}`)] : []),
  ].join("\n");
}
