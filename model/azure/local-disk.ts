// The local storage that can hold an ephemeral OS disk: the larger of a size's cache and its temporary disk.
// Figures from Azure's size tables and its Resource SKUs API.
import type { VmSize } from "./vm-sizes.ts";

/** By series, with `#` for the number in a size's name. The first match counts. */
const GIB_PER_VCPU: [series: RegExp, gib: number | undefined][] = [
  [/^[DE]#b?a?p?l?ds?_v[45]$/, 37.5],
  [/^[DE]#a?p?l?ds_v6$/, 55],
  [/^[DE]#s_v3$/, 25],
  [/^F#s_v2$/, 16],
  [/^DS#_v2$/, 43],
  // From v4 on a local disk is spelt with a `d`, except in these.
  [/^[DE]#as?_v4$/, undefined],
  [/^[DEF]#[abilmps]*_v[4-7]$/, 0],
  [/^B#[a-z]+_v2$/, 0],
  // Their temporary disk cannot hold an OS.
  [/^[DE]#_v[23]$/, 0],
];

/** Beyond this many vCPUs, local storage stops growing in step. */
const LINEAR_UP_TO = 64;

/** The most that an ephemeral OS disk can have: 0 if the size takes none, and `undefined` if we do not know. */
export function ephemeralDiskGiB(size: VmSize): number | undefined {
  const series = size.name.replace(/^Standard_/, "").replace(/\d+/, "#");
  if (/^B#m?s$/.test(series)) return Math.max(30, 2 * size.memoryGiB);
  const rate = GIB_PER_VCPU.find(([pattern]) => pattern.test(series))?.[1];
  return rate && (size.cpu <= LINEAR_UP_TO ? Math.floor(rate * size.cpu) : undefined);
}
