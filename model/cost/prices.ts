// One region's prices, whatever they were read from.
import { type DescribedSizes, findVmSize, KNOWN_VM_SIZES, type VmSize } from "../azure/vm-sizes.ts";
import { unique } from "../collections.ts";
import { listed } from "../text.ts";

export const HOURS_A_MONTH = 730;

/** A regular VM, a spot VM, a managed disk, or the control plane's tier. */
export type RateKind = "vm" | "spot" | "disk" | "tier";

export interface Rate {
  region: string;
  kind: RateKind;
  /** A VM size, a disk tier such as P10, or Standard or Premium, as the source spells it. */
  name: string;
  monthly: number;
  currency: string;
}

/** What one source gives. */
export interface PriceSheet {
  rates: Rate[];
  /** Every region that it has rows for, whether or not they were kept. */
  regions: string[];
  /** The day that it says its prices are from. */
  date?: string;
  /** What is wrong with it, short of a reason to refuse it. */
  remarks: string[];
}

export interface PriceSource {
  name: string;
  date: string;
  /** How the date is known: the source states it, its file was last written then, or it was downloaded then. */
  dated: "as of" | "saved" | "fetched";
}

export interface Prices {
  region: string;
  currency: string;
  sources: PriceSource[];
  /** By `rateKey`. */
  monthly: ReadonlyMap<string, number>;
  /** Lines for a result's `notChecked`. */
  remarks: string[];
}

/** The portal writes `West Europe` for `westeurope`. */
export const regionKey = (region: string): string => region.toLowerCase().replace(/[\s\p{P}]/gu, "");

/** Azure spells one size `Standard_D2s_v3`, `D2s v3` and `D2sv3`. */
export function rateKey({ kind, name }: Pick<Rate, "kind" | "name">): string {
  const bare = name.toLowerCase().replace(/^standard[_\s]/, "");
  return `${kind} ${bare.replace(/[_\s]/g, "")}`;
}

/** `undefined` is "no price", which is never the same as free. */
export function monthlyRate(prices: Prices, kind: RateKind, name: string): number | undefined {
  return prices.monthly.get(rateKey({ kind, name }));
}

/** The sizes that have a price, and whose CPU and memory we or the stack file know. */
export function pricedSizes(prices: Prices, spot = false, described: DescribedSizes = {}): VmSize[] {
  const names = [...KNOWN_VM_SIZES.map(({ name }) => name), ...Object.keys(described)];
  return unique(names.map((name) => name.toLowerCase()))
    .filter((name) => monthlyRate(prices, spot ? "spot" : "vm", name) !== undefined)
    .flatMap((name) => findVmSize(name, described) ?? []);
}

/** "USD for westeurope, from prices.csv (as of 2026-08-22)". */
export function provenance({ currency, region, sources }: Prices): string {
  const named = sources.map(({ name, dated, date }) => `${name} (${dated} ${date})`);
  return `${currency} for ${region}, from ${listed(named, 3)}`;
}

/** The fields that go with money in any command's JSON. */
export type PriceFields = { currency: string; prices: { region: string; sources: PriceSource[] } };

export function priceFields({ currency, region, sources }: Prices): PriceFields {
  return { currency, prices: { region, sources } };
}
