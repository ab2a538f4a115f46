// Notices a recommendation that swings back and forth. Pure.
import { HOUR } from "./time.ts";

/** Where a recommendation stood after its last large move, and which way that went. */
export interface Swing {
  level: number;
  direction: number;
  at: number;
}

/** Small steps add up until they make a large move. A large move against the last one, within the hour, oscillates. */
export function nextSwing(
  last: Swing | undefined,
  level: number,
  percent: number,
  now: number,
): { swing: Swing; oscillates: boolean } {
  if (!last?.level) return { swing: { level, direction: 0, at: now }, oscillates: false };
  if (Math.abs(level - last.level) * 100 <= last.level * percent) return { swing: last, oscillates: false };
  const direction = Math.sign(level - last.level);
  return { swing: { level, direction, at: now }, oscillates: direction === -last.direction && now - last.at <= HOUR };
}
