const partsOf = (version: string): number[] => version.split(".").map(Number);

/** Compares only the parts that both have, so "1.36" equals "1.36.2". */
export function compareVersions(left: string, right: string): number {
  const others = partsOf(right);
  return partsOf(left).reduce((order, part, index) => order || part - (others[index] ?? part), 0);
}

export function minorOf(version: string): number {
  return partsOf(version)[1] ?? 0;
}

/** Whether `live` is `wanted` or a later patch of it, as an automatic upgrade leaves it. */
export function satisfiesVersion(live: string | undefined, wanted: string): boolean {
  if (live === undefined || minorOf(live) !== minorOf(wanted)) return false;
  return (partsOf(live)[2] ?? 0) >= (partsOf(wanted)[2] ?? 0);
}

/** An automatic patch upgrade is never undone. */
export function versionToSend(live: string | undefined, wanted: string): string {
  return live !== undefined && satisfiesVersion(live, wanted) ? live : wanted;
}

export const hasNativeValidation = (version: string): boolean => minorOf(version) >= 30;
export const hasNativeMutation = (version: string): boolean => minorOf(version) >= 36;
