import { sortBy } from "../model/collections.ts";
import type { Finding, Severity } from "../model/findings.ts";
import type { KubeObject } from "../model/kubernetes/objects.ts";

export type Verdict = "pass" | "fail" | "unknown";

export interface Table {
  title: string;
  head: string[];
  rows: string[][];
  /** Shown only on request. */
  detail?: boolean;
}

/** What every command answers with. The CLI prints it as a table, as Markdown or as JSON. */
export interface Result {
  verdict: Verdict;
  summary: string;
  findings: Finding[];
  /** What could not be looked at. It never counts as passed, and leaves the verdict alone. */
  notChecked: string[];
  tables: Table[];
  /** Further fields of the JSON form. */
  data: Record<string, unknown>;
}

export type Progress = (step: string) => void;

/** Asks the operator, and throws on a no. */
export type Confirm = (question: string) => Promise<void>;

const SEVERITIES: Severity[] = ["error", "warning", "info"];

export const hasErrors = (findings: readonly Finding[]): boolean =>
  findings.some(({ severity }) => severity === "error");

/** The verdict follows from the findings, unless one is given. */
export function result(parts: Partial<Result> & Pick<Result, "summary">): Result {
  const findings = sortBy(
    parts.findings ?? [],
    ({ severity, rule, namespace = "", name = "" }) => `${SEVERITIES.indexOf(severity)} ${rule} ${namespace} ${name}`,
  );
  const { summary, verdict = hasErrors(findings) ? "fail" : "pass", notChecked = [], tables = [], data = {} } = parts;
  return { verdict, summary, findings, notChecked, tables, data };
}

export function finding(
  severity: Severity,
  rule: string,
  about: Pick<KubeObject, "metadata"> | { name: string; namespace?: string } | undefined,
  message: string,
): Finding {
  const { namespace, name } = about && "metadata" in about ? about.metadata : (about ?? {});
  return { rule, severity, ...(namespace && { namespace }), ...(name && { name }), message };
}
