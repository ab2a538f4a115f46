#!/usr/bin/env node
import { constants } from "node:os";
import { CommanderError } from "commander";
import { reportFailure } from "./failure.ts";
import type { OutputOptions } from "./output.ts";
import { createProgram } from "./program.ts";

// Exiting, unlike dying of the signal, removes scratch folders.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const)
  process.on(signal, () => process.exit(128 + constants.signals[signal]));
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  // The reader, such as `head`, has seen enough.
  if (error.code === "EPIPE") process.exit();
  throw error;
});
process.on("uncaughtException", (error) => {
  // Only to stderr, since it may be stdout that failed.
  reportFailure(error, {});
  process.exit();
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
  else reportFailure(error, options);
}
