// Each step gets a line on stderr. On a terminal, a step that takes long also counts its seconds.
import { printable } from "../model/text.ts";
import type { Progress } from "../operations/result.ts";

const QUIET_SECONDS = 2;
const CLEAR_LINE = "\r\x1b[K";

let clock: NodeJS.Timeout | undefined;
let isShown = false;

/** Call it before anything else writes to the terminal. */
export function stopClock(): void {
  clearInterval(clock);
  if (isShown) process.stderr.write(CLEAR_LINE);
  isShown = false;
}

export function startClock(): void {
  stopClock();
  if (!process.stderr.isTTY) return;
  const start = Date.now();
  const tick = (): void => {
    const seconds = Math.round((Date.now() - start) / 1000);
    if (seconds < QUIET_SECONDS) return;
    process.stderr.write(`${CLEAR_LINE}Working, ${seconds} s\r`);
    isShown = true;
  };
  clock = setInterval(tick, 1000).unref();
}

export const progress: Progress = (step) => {
  startClock();
  console.error(`${printable(step)}...`);
};
