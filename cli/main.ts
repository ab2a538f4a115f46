#!/usr/bin/env node
import { fstatSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import { CommanderError } from "commander";
import { UserError } from "../model/errors.ts";
import { reportFailure } from "./failure.ts";
import type { OutputOptions } from "./output.ts";
import { createProgram } from "./program.ts";
import { startClock } from "./progress.ts";

// Exiting, unlike dying of the signal, removes scratch folders.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const)
  process.on(signal, () => process.exit(128 + constants.signals[signal]));
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  // The reader, such as `head`, has seen enough.
  if (error.code === "EPIPE") process.exit();
  throw new UserError(`Cannot write the output: ${error.message}. Check that its disk has room.`);
});
// Node drops the rest of a write that fills the disk, without a word. `writeFileSync` goes on, and so meets the error.
if (fstatSync(process.stdout.fd).isFile()) {
  process.stdout._write = (chunk: Buffer, _, done) => {
    try {
      writeFileSync(process.stdout.fd, chunk);
    } catch (error) {
      return done(error as Error);
    }
    done();
  };
}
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
      // `sandbox exec` hands the terminal to another program.
      if (running.name() !== "exec") startClock();
    })
    .parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else reportFailure(error, options);
}
