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

/** Azure ignores case in size names, so we do too, and answer with the usual spelling. */
export function findVmSize(name: string, described: DescribedSizes = {}): VmSize | undefined {
  const own = Object.entries(described).map(([key, size]) => ({ name: key, ...size }));
  return [...own, ...KNOWN_VM_SIZES].find((size) => size.name.toLowerCase() === name.toLowerCase());
}
