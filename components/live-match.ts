// Whether Azure already shows what a resource's arguments say.
import { isDeepStrictEqual } from "node:util";
import * as pulumi from "@pulumi/pulumi";
import { isRecord, valueAt } from "../model/collections.ts";

/** A key that is left out of one of these is a change. Elsewhere it leaves the choice to Azure. */
const WHOLE_MAPS = ["tags", "nodeLabels"];

/** Azure leaves out what is off or empty. */
const isNothing = (value: unknown): boolean =>
  value === undefined || value === false || (typeof value === "object" && Object.keys(value ?? {}).length === 0);

/** An Output cannot be compared yet, and so counts as a change. */
export function isShownBy(wanted: unknown, live: unknown, key = ""): boolean {
  if (wanted === undefined || (isNothing(wanted) && isNothing(live))) return true;
  if (pulumi.Output.isInstance(wanted) || wanted instanceof Promise) return false;
  if (!isRecord(wanted)) return isDeepStrictEqual(wanted, live);
  if (WHOLE_MAPS.includes(key)) return isDeepStrictEqual({ ...wanted }, { ...Object(live) });
  return Object.entries(wanted).every(([name, value]) => isShownBy(value, valueAt(live, [name]), name));
}

export function without(args: object, keys: readonly string[]): Record<string, unknown> {
  return Object.fromEntries(Object.entries(args).filter(([key]) => !keys.includes(key)));
}
