import { LABEL } from "../well-known.ts";
import type { Toleration } from "./objects.ts";

export interface Taint {
  key: string;
  value?: string;
  effect: string;
}

export const SYSTEM_TAINT: Taint = { key: "CriticalAddonsOnly", value: "true", effect: "NoSchedule" };
export const SPOT_TAINT: Taint = { key: LABEL.spot, value: "spot", effect: "NoSchedule" };
export const GPU_TAINT: Taint = { key: "sku", value: "gpu", effect: "NoSchedule" };

/** Reads Azure's `key=value:Effect` form, in which the value may be missing. */
export function parseTaint(text: string): Taint | undefined {
  const [, key, value, effect] = /^([^=:]+)(?:=([^=:]*))?:(NoSchedule|PreferNoSchedule|NoExecute)$/.exec(text) ?? [];
  return key && effect ? { key, ...(value ? { value } : {}), effect } : undefined;
}

export function formatTaint({ key, value, effect }: Taint): string {
  return `${key}=${value ?? ""}:${effect}`;
}

export function includesTaint(taints: readonly Taint[] | undefined, taint: Taint): boolean {
  return (taints ?? []).some((other) => formatTaint(other) === formatTaint(taint));
}

/** A hard taint keeps pods away; a soft one only discourages them. */
export function isHard(taint: Taint): boolean {
  return taint.effect !== "PreferNoSchedule";
}

export function tolerationFor({ key, value, effect }: Taint): Toleration {
  return value ? { key, operator: "Equal", value, effect } : { key, operator: "Exists", effect };
}

export function tolerates(tolerations: readonly Toleration[] | undefined, taint: Taint): boolean {
  return (tolerations ?? []).some(
    ({ key, operator, value, effect }) =>
      (!effect || effect === taint.effect) &&
      (!key || key === taint.key) &&
      (operator === "Exists" || (value ?? "") === (taint.value ?? "")),
  );
}
