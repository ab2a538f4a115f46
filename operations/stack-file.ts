import { closeSync, openSync, readdirSync, readSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { withCustomPolicies } from "../loading/custom-policies.ts";
import { messageOf, UserError } from "../model/errors.ts";
import { LIMITS, MIB } from "../model/input-limits.ts";
import { type ParsedStack, parseStack } from "../model/stack/parse-stack.ts";
import { warning } from "../model/stack/problems.ts";
import { stackFileText } from "../model/stack/stack-bytes.ts";
import { hasUnreadDocument, readStackYaml } from "../model/stack/stack-yaml.ts";

export interface StackFile extends ParsedStack {
  path: string;
  /** The Pulumi stack's name. */
  name: string;
  config: Record<string, unknown>;
  text: string;
}

const STACK_FILE_NAME = /^Pulumi\.([\w.-]+)\.ya?ml$/;

const UNREAD_DOCUMENT = warning(
  ["config:"],
  undefined,
  "Pulumi reads only the file's first YAML document, and more follows it",
  "Move the rest above the `---` or `...` line, or delete it",
);

/** A pipe or a device has no size to ask for, and may never end. */
function readUpTo(path: string, limit: number): Buffer {
  const [file, bytes] = [openSync(path, "r"), Buffer.allocUnsafe(limit)];
  try {
    for (let size = 0; ; ) {
      const read = readSync(file, bytes, size, limit - size, null);
      size += read;
      if (read === 0 || size === limit) return bytes.subarray(0, size);
    }
  } finally {
    closeSync(file);
  }
}

/** The Pulumi stack that a file's name gives, if it is named as Pulumi names them. */
export const stackNameOf = (path: string): string | undefined => STACK_FILE_NAME.exec(basename(path))?.[1];

export function readStackBytes(path: string): Buffer {
  try {
    return readUpTo(path, LIMITS.stackFileMiB * MIB + 1);
  } catch (cause) {
    const here = readdirSync(".").flatMap((file) => STACK_FILE_NAME.exec(file)?.[1] ?? []);
    const stacks = here.length > 0 ? ` (here: ${here.join(", ")})` : "";
    throw new UserError(
      `Cannot read the stack file ${path}: ${messageOf(cause)}. Pass --config FILE, or --stack NAME${stacks}.`,
    );
  }
}

/** What `text` would mean as the file at `path`. Errors name it as `source`. */
export function stackFileOf(text: string, path: string, source = path): StackFile {
  const config = readStackYaml(text, source);
  const parsed = parseStack(config, source);
  const warnings = [...parsed.warnings, ...(hasUnreadDocument(text) ? [UNREAD_DOCUMENT] : [])];
  const stack = withCustomPolicies(parsed.stack, dirname(path));
  return { stack, warnings, path: resolve(path), name: stackNameOf(path) ?? "sandbox", config, text };
}

export const loadStackFile = (path: string): StackFile => stackFileOf(stackFileText(readStackBytes(path), path), path);
