import { nearest } from "../text.ts";
import { VM_SERIES } from "./vm-series.ts";

export interface VmSize {
  name: string;
  cpu: number;
  memoryGiB: number;
  gpus: number;
  arch: "amd64" | "arm64";
  maxDataDisks: number;
}

/** Sizes that a stack file describes itself, by name. */
export type DescribedSizes = Record<string, Omit<VmSize, "name">>;

function sizeOf(series: string, figures: string): VmSize {
  const [number = "", memoryGiB, maxDataDisks, gpus = 0] = figures.split("/");
  const [inName = "", cpu = inName] = number.split("=");
  return {
    name: `Standard_${series.replace("#", inName)}`,
    cpu: Number(cpu),
    memoryGiB: Number(memoryGiB),
    gpus: Number(gpus),
    arch: series.includes("#p") ? "arm64" : "amd64",
    maxDataDisks: Number(maxDataDisks),
  };
}

export const KNOWN_VM_SIZES: readonly VmSize[] = Object.entries(VM_SERIES).flatMap(([names, sizes]) =>
  names.split(" ").flatMap((series) => sizes.split(" ").map((figures) => sizeOf(series, figures))),
);

const BY_LOWER_CASE = new Map(KNOWN_VM_SIZES.map((size) => [size.name.toLowerCase(), size]));

/** Azure ignores case in size names, so we do too, and answer with the usual spelling. */
export function findVmSize(name: string, described: DescribedSizes = {}): VmSize | undefined {
  const own = Object.entries(described).map(([key, size]) => ({ name: key, ...size }));
  return own.find((size) => size.name.toLowerCase() === name.toLowerCase()) ?? BY_LOWER_CASE.get(name.toLowerCase());
}

export function nearestVmSize(name: string): string | undefined {
  return nearest(
    name,
    KNOWN_VM_SIZES.map((size) => size.name),
  );
}
