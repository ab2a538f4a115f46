import { setTimeout as sleep } from "node:timers/promises";
import { UserError } from "../model/errors.ts";

export class WaitTimeout extends UserError {}

export interface Patience {
  timeoutMs?: number;
  /** The longest pause between two looks. Pauses start short and grow to this. */
  intervalMs?: number;
}

/** Polls until `look` gives something truthy. `what` completes "waiting for". */
export async function waitFor<T>(
  what: string | (() => string),
  look: () => Promise<T> | T,
  { timeoutMs = 120_000, intervalMs = 200 }: Patience = {},
): Promise<Exclude<NonNullable<T>, false>> {
  const deadline = Date.now() + timeoutMs;
  for (let pause = 10; ; pause = Math.min(pause * 1.5, intervalMs)) {
    const found = await look();
    if (found) return found as Exclude<NonNullable<T>, false>;
    if (Date.now() > deadline) {
      throw new WaitTimeout(
        `Gave up after ${timeoutMs / 1000} s of waiting for ${typeof what === "string" ? what : what()}.`,
      );
    }
    await sleep(pause);
  }
}
