import { markdownTable } from "markdown-table";
import { groupBy } from "../../model/collections.ts";
import type { Result, Table } from "../../operations/result.ts";
import { subjectOf } from "./table.ts";

/** GitHub takes 65,536 characters in a comment. The rest is left for a workflow's own marker. */
const MOST_BYTES = 60_000;
const LONGEST_TEXT = 700;

const ICON = { pass: "✅", fail: "❌", unknown: "❓" };

/** The one way that text enters Markdown: it can start no markup, link, mention or table cell. */
export function markdownText(text: string): string {
  const line = text.replace(/[\p{Cc}\u2028\u2029]+/gu, " ");
  return (
    (line.length > LONGEST_TEXT ? `${line.slice(0, LONGEST_TEXT)}…` : line)
      .replace(/[\\`*_[\]|~!$]/g, "\\$&")
      .replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`)
      // GitHub finds mentions, issue numbers and addresses after unescaping, so only a joiner can break them.
      .replace(/[@#](?=\w)(?<!&#)|:(?=\/\/)|www(?=\.)/gi, "$&&#8288;")
  );
}

function section({ title, head, rows }: Table, limit: number): string[] {
  const table = markdownTable(
    [head, ...rows.slice(0, limit)].map((row) => row.map(markdownText)),
    { alignDelimiters: false },
  );
  return [
    `**${markdownText(title)}**`,
    table,
    ...(rows.length > limit ? [`… and ${rows.length - limit} more. \`--format json\` lists all.`] : []),
  ];
}

function document({ verdict, summary, findings, tables, notChecked }: Result, detail: boolean, limit: number): string {
  const findingTables = [...groupBy(findings, ({ severity, rule }) => `${severity}: ${rule}`)].map(
    ([heading, own]) => ({
      title: `${heading} (${own.length})`,
      head: ["What", "Why, and what to do"],
      rows: own.map((found) => [subjectOf(found), found.message]),
    }),
  );
  const shown = [...findingTables, ...tables.filter((table) => table.rows.length > 0 && (detail || !table.detail))];
  return [
    `### ${ICON[verdict]} ${verdict.toUpperCase()}: ${markdownText(summary)}`,
    ...shown.flatMap((table) => section(table, limit)),
    ...(notChecked.length > 0
      ? [
          "**Not checked**",
          notChecked
            .slice(0, 20)
            .map((note) => `- ${markdownText(note)}`)
            .join("\n"),
        ]
      : []),
  ].join("\n\n");
}

/** Shows fewer rows of each table until the whole fits in a comment. */
export function asMarkdown(outcome: Result, detail: boolean): string {
  for (let limit = 256; ; limit = Math.floor(limit / 2)) {
    const text = document(outcome, detail, limit);
    if (Buffer.byteLength(text) <= MOST_BYTES || limit === 0) return text;
  }
}
