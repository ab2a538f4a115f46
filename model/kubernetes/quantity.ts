import { UserError } from "../errors.ts";

export const MIB = 2 ** 20;
export const GIB = 2 ** 30;

const QUANTITY = /^([+-]?)(\d*)(?:\.(\d*))?(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?\d{1,3}))?$/;
const POWER_OF_TEN: Record<string, number> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };

/** Exact arithmetic, rounded away from zero as Kubernetes does: in floats, 1.1 * 1000 would round up to 1101. */
function scaled(quantity: string | number, extraDigits: number): number | undefined {
  const [, sign, whole = "", fraction = "", binary, decimal, exponent] = QUANTITY.exec(String(quantity)) ?? [];
  if (whole + fraction === "") return undefined;
  const digits = BigInt(whole + fraction) * 1024n ** BigInt(binary ? "KMGTPE".indexOf(binary) + 1 : 0);
  const shift = (POWER_OF_TEN[decimal ?? ""] ?? Number(exponent ?? 0)) + extraDigits - fraction.length;
  const unit = 10n ** BigInt(Math.abs(shift));
  const size = shift >= 0 ? digits * unit : (digits + unit - 1n) / unit;
  return Number(sign === "-" ? -size : size);
}

function parse(quantity: string | number, extraDigits: number): number {
  const value = scaled(quantity, extraDigits);
  if (value !== undefined) return value;
  throw new UserError(`${JSON.stringify(quantity)} is not a Kubernetes quantity. Write it like 250m, 2 or 1.5Gi.`);
}

export function isQuantity(text: string): boolean {
  return scaled(text, 0) !== undefined;
}

export function parseMillicores(quantity: string | number): number {
  return parse(quantity, 3);
}

/** Bytes, or a count such as pods or GPUs. */
export function parseUnits(quantity: string | number): number {
  return parse(quantity, 0);
}

export function cpuQuantity(millicores: number): string {
  return millicores % 1000 === 0 ? String(millicores / 1000) : `${millicores}m`;
}

export function memoryQuantity(bytes: number): string {
  const units = [["Gi", GIB] as const, ["Mi", MIB] as const, ["Ki", 1024] as const];
  const [suffix, size] = units.find(([, unit]) => bytes > 0 && bytes % unit === 0) ?? ["", 1];
  return `${bytes / size}${suffix}`;
}
