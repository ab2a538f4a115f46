import {
  chmodSync,
  chownSync,
  lstatSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, resolve } from "node:path";
import { temporaryPrefix } from "../local/leftovers.ts";
import { messageOf, UserError } from "../model/errors.ts";

/** Where a chain of links ends, even if no file is there yet. */
function targetOf(path: string): string {
  const isLink = lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLink ? targetOf(resolve(realpathSync(dirname(path)), readlinkSync(path))) : path;
}

function inherit(draft: string, { uid, gid, mode }: Stats): void {
  try {
    chownSync(draft, uid, gid);
  } catch {
    // Only root may give a file away.
  }
  chmodSync(draft, mode);
}

/** Written here because write-file-atomic takes a write that fills the disk for a whole one. */
function replace(target: string, text: string, old: Stats | undefined): void {
  const draft = `${temporaryPrefix(dirname(target), ".aks-platform-")}.tmp`;
  try {
    writeFileSync(draft, text, { flush: true, flag: "wx", mode: old?.mode });
    if (old) inherit(draft, old);
    renameSync(draft, target);
  } finally {
    rmSync(draft, { force: true });
  }
}

/** Writes a file whole or not at all, through any link, and keeps its mode and owner. */
export function writeWhole(path: string, text: string, remedy = "Choose another path with -o"): void {
  try {
    // This also refuses a loop of links.
    const old = statSync(path, { throwIfNoEntry: false });
    // A device or a pipe must be written to, not replaced.
    if (old && !old.isFile()) writeFileSync(path, text);
    else replace(targetOf(path), text, old);
  } catch (cause) {
    // Node's message ends with the draft's name, which would mean nothing to the user.
    const why = messageOf(cause).replace(/, \w+ '.*/s, "");
    throw new UserError(`Cannot write ${path}: ${why}. ${remedy}.`);
  }
}
