import { existsSync, renameSync, statSync, writeFileSync } from "node:fs";
import { messageOf, UserError } from "../model/errors.ts";

/** Writes a file whole or not at all, so that an interruption cannot cost what it held before. */
export function writeWhole(path: string, text: string): void {
  try {
    // A device or a pipe must be written to, not replaced.
    if (existsSync(path) && !statSync(path).isFile()) {
      writeFileSync(path, text);
      return;
    }
    const draft = `${path}.${process.pid}.tmp`;
    writeFileSync(draft, text, { flush: true });
    renameSync(draft, path);
  } catch (cause) {
    throw new UserError(`Cannot write ${path}: ${messageOf(cause)}. Choose another path with -o.`);
  }
}
