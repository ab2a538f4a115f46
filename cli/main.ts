#!/usr/bin/env node
import { constants } from "node:os";
import { CommanderError } from "commander";
import { UserError } from "../model/errors.ts";
import { StackFileError } from "../model/problems.ts";
import { result } from "../operations/result.ts";
import { problemFindings } from "../operations/validate.ts";
import { type OutputOptions, print } from "./output.ts";
import { createProgram } from "./program.ts";

/** Whoever asked for JSON or Markdown gets a refusal in that form too. */
function report(error: unknown, options: OutputOptions): void {
  console.error(error instanceof UserError ? error.message : error);
  process.exitCode = 2;
  if (!(error instanceof UserError) || !["json", "markdown"].includes(options.format ?? "")) return;
  const findings = error instanceof StackFileError ? problemFindings(error.problems) : [];
  print(
    result({
      verdict: "unknown",
      summary: findings.length > 0 ? "The stack file is not valid." : error.message,
      findings,
    }),
    options,
  );
}

// Exiting, unlike dying of the signal, removes scratch folders.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const)
  process.on(signal, () => process.exit(128 + constants.signals[signal]));
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  // The reader, such as `head`, has seen enough.
  if (error.code === "EPIPE") process.exit();
  throw error;
});

let options: OutputOptions = {};
try {
  await createProgram()
    .hook("preAction", (_, running) => {
      options = running.opts();
    })
    .parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else report(error, options);
}
