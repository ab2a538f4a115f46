import * as pulumi from "@pulumi/pulumi";
import { parseStack } from "../model/parse-stack.ts";
import { formatProblem } from "../model/problems.ts";
import type { Stack } from "../model/stack.ts";
import { asRunError } from "./user-errors.ts";

/** Builds the model from the current stack's config, and logs its warnings. */
export function readStackConfig(): Promise<Stack> {
  return asRunError(async () => {
    const { stack, warnings } = parseStack(pulumi.runtime.allConfig(), `The config of stack ${pulumi.getStack()}`);
    for (const warning of warnings) await pulumi.log.warn(formatProblem(warning));
    return stack;
  });
}
