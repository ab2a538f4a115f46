// Keeps what the API gave for a day, apart for each address and region.
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { z } from "zod";
import { cacheFolder } from "../../local/tools.ts";
import { writeWhole } from "../files.ts";

const DAY_MS = 86_400_000;

const rateSchema = z.object({
  region: z.string(),
  kind: z.enum(["vm", "spot", "disk", "tier"]),
  name: z.string(),
  monthly: z.number().positive(),
  currency: z.string(),
});

const fetchedSchema = z.object({
  fetchedAt: z.number(),
  rates: z.array(rateSchema).min(1),
  regions: z.array(z.string()),
  remarks: z.array(z.string()),
});

export type Fetched = z.infer<typeof fetchedSchema>;

function fileOf(address: URL, region: string): string {
  const key = createHash("sha256").update(`${address.href} ${region}`).digest("hex").slice(0, 16);
  return join(cacheFolder(), "prices", `${key}.json`);
}

/** A file that is old, missing or damaged is as good as none. */
export function readCache(address: URL, region: string): Fetched | undefined {
  try {
    const fetched = fetchedSchema.parse(JSON.parse(readFileSync(fileOf(address, region), "utf8")));
    return Math.abs(Date.now() - fetched.fetchedAt) < DAY_MS ? fetched : undefined;
  } catch {
    return undefined;
  }
}

export function writeCache(address: URL, region: string, fetched: Fetched): void {
  try {
    const file = fileOf(address, region);
    mkdirSync(dirname(file), { recursive: true });
    writeWhole(file, JSON.stringify(fetched));
  } catch {
    // The answer does not depend on the cache, so a home that is read-only only costs time.
  }
}
