// What the command line says when a command throws.
import { resolve } from "node:path";
import { inspect } from "node:util";
import { messageOf, UserError } from "../model/errors.ts";
import { StackFileError } from "../model/stack/problems.ts";
import { printable } from "../model/text.ts";
import { result } from "../operations/result.ts";
import { problemFindings } from "../operations/validate/validate.ts";
import { type OutputOptions, print, savePage } from "./output.ts";
import { stopClock } from "./progress.ts";

/** The variables that choose a folder for us. */
const FOLDERS = ["AKS_PLATFORM_CACHE", "XDG_CACHE_HOME", "TMPDIR"];

function systemRemedy(path: string | undefined): string {
  const variable = FOLDERS.find((name) => process.env[name] && path?.startsWith(resolve(process.env[name])));
  if (variable) return `Check ${variable}, which must name a folder that you can write to`;
  return "Check that the path exists, that you may use it, and that its disk has room";
}

function explanation(error: unknown): string {
  if (error instanceof UserError) return error.message;
  const { syscall, path } = (error ?? {}) as NodeJS.ErrnoException;
  const cause = messageOf(error).split("\n")[0];
  if (syscall) return `${cause}. ${systemRemedy(path)}.`;
  return `Stopped by an unexpected error: ${cause}. Check any input that was edited by hand. If it is sound, this is a bug: report it with the stack trace that AKS_PLATFORM_DEBUG=1 prints.`;
}

/** Whoever asked for JSON, Markdown or a page gets a refusal in that form too, so that no old PASS stays in a file. */
export function reportFailure(error: unknown, options: OutputOptions): void {
  // A message quotes its input, which may be a stranger's.
  const message = printable(explanation(error));
  stopClock();
  console.error(process.env.AKS_PLATFORM_DEBUG ? printable(inspect(error)) : message);
  process.exitCode = 2;
  const findings = error instanceof StackFileError ? problemFindings(error.problems) : [];
  const summary = findings.length > 0 ? "The stack file is not valid." : message;
  const refusal = result({ verdict: "unknown", summary, findings });
  if (["json", "markdown", "html"].includes(options.format ?? "")) print(refusal, options);
  else savePage(refusal, options);
}
