import { decodeText, garbledLine } from "../encoding.ts";
import { UserError } from "../errors.ts";
import { LIMITS, MIB } from "../input-limits.ts";

/** A stack file's text. Pulumi refuses bytes that do not decode, so they must not pass as U+FFFD here. */
export function stackFileText(bytes: Uint8Array, source: string): string {
  if (bytes.length > LIMITS.stackFileMiB * MIB)
    throw new UserError(`${source} is over the limit of ${LIMITS.stackFileMiB} MiB for a stack file. Check the path.`);
  const text = decodeText(bytes);
  const line = garbledLine(bytes, text);
  if (line) throw new UserError(`${source} is not UTF-8 at line ${line}, so Pulumi cannot read it. Save it as UTF-8.`);
  return text;
}
