import { existsSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { messageOf, UserError } from "../model/errors.ts";

/** Writes a file whole or not at all, so that an interruption cannot cost what it held before. */
export function writeWhole(path: string, text: string): void {
  const draft = `${path}.${process.pid}.tmp`;
  try {
    // A device or a pipe must be written to, not replaced.
    if (existsSync(path) && !statSync(path).isFile()) {
      writeFileSync(path, text);
      return;
    }
    writeFileSync(draft, text, { flush: true });
    renameSync(draft, path);
  } catch (cause) {
    if (existsSync(draft)) rmSync(draft);
    // Node's message ends with the draft's name, which would mean nothing to the user.
    const why = messageOf(cause).replace(/, \w+ '.*/s, "");
    throw new UserError(`Cannot write ${path}: ${why}. Choose another path with -o.`);
  }
}
