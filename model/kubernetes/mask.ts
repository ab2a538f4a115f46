import { isRecord } from "../collections.ts";

/** `true` keeps a value whole; a map keeps the named fields, of each item in a list; a function decides for itself. */
export type Mask = true | { [field: string]: Mask } | ((value: unknown) => unknown);

export const fields = (...names: string[]): Record<string, Mask> =>
  Object.fromEntries(names.map((name) => [name, true]));

export function masked(value: unknown, mask: Mask): unknown {
  if (mask === true) return value;
  if (typeof mask === "function") return mask(value);
  if (Array.isArray(value)) return value.map((item) => masked(item, mask));
  if (!isRecord(value)) return undefined;
  const kept: Record<string, unknown> = {};
  for (const field in mask) if (value[field] != null) kept[field] = masked(value[field], mask[field] ?? true);
  return kept;
}
