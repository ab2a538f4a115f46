import * as pulumi from "@pulumi/pulumi";
import { parseStack } from "../model/stack/parse-stack.ts";
import { formatProblem } from "../model/stack/problems.ts";
import type { Stack } from "../model/stack/stack.ts";
import { asRunError } from "./user-errors.ts";

/** Builds the model from the current stack's config, and logs its warnings. */
export function readStackConfig(): Promise<Stack> {
  return asRunError(async () => {
    const { stack, warnings } = parseStack(pulumi.runtime.allConfig(), `The config of stack ${pulumi.getStack()}`);
    for (const warning of warnings) await pulumi.log.warn(formatProblem(warning));
    return stack;
  });
}
