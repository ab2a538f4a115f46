// Commands about money.
import { Option } from "commander";
import { repeated } from "../options.ts";

export interface PriceFlags {
  prices?: string[];
}

export function pricesOption(): Option {
  return new Option("--prices <file>", "pages of Azure's Retail Prices API, or a CSV; repeatable").argParser(repeated);
}
