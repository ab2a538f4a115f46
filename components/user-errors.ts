import { inspect } from "node:util";
import * as pulumi from "@pulumi/pulumi";
import { UserError } from "../model/errors.ts";

/** Pulumi prints a stack trace for every error but its own `RunError`. */
export class ProgramError extends pulumi.RunError {
  constructor(message: string) {
    super(message);
    // Pulumi would put "error serializing property" before it, once for each resource that waits for the value.
    Object.defineProperty(this, "message", { get: () => message, set: () => undefined });
  }

  /** Pulumi hangs a promise on an error thrown in `apply` and inspects it, which walks every resource of the program. */
  [inspect.custom](): string {
    return this.message;
  }
}

export async function asRunError<T>(work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof UserError ? new ProgramError(error.message) : error;
  }
}
