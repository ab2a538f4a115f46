import { readdirSync, readFileSync } from "node:fs";
import { basename, resolve } from "node:path";
import { messageOf, UserError } from "../model/errors.ts";
import { type ParsedStack, parseStack } from "../model/stack/parse-stack.ts";
import { readStackYaml } from "../model/stack/stack-yaml.ts";
import { decodeText } from "../model/text.ts";

export interface StackFile extends ParsedStack {
  path: string;
  /** The Pulumi stack's name. */
  name: string;
  config: Record<string, unknown>;
}

const STACK_FILE_NAME = /^Pulumi\.([\w.-]+)\.ya?ml$/;

export function loadStackFile(path: string): StackFile {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (cause) {
    const here = readdirSync(".").flatMap((file) => STACK_FILE_NAME.exec(file)?.[1] ?? []);
    const stacks = here.length > 0 ? ` (here: ${here.join(", ")})` : "";
    throw new UserError(
      `Cannot read the stack file ${path}: ${messageOf(cause)}. Pass --config FILE, or --stack NAME${stacks}.`,
    );
  }
  const config = readStackYaml(decodeText(bytes), path);
  const name = STACK_FILE_NAME.exec(basename(path))?.[1] ?? "sandbox";
  return { ...parseStack(config, path), path: resolve(path), name, config };
}
