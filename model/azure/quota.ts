// The vCPUs that a stack needs of its subscription, under the names that `az vm list-usage` gives them.

import { groupBy, sortBy } from "../collections.ts";
import { type Demand, demandOf } from "../stack/node-counts.ts";
import type { Pool } from "../stack/pool.ts";
import { isSpot } from "../stack/roles.ts";
import type { Stack } from "../stack/stack.ts";
import { findVmSize } from "./vm-sizes.ts";

export const REGIONAL_QUOTA = "cores";
export const SPOT_QUOTA = "lowPriorityCores";

/** Series whose family does not follow from their name, with `#` for the number in a size's name. */
const IRREGULAR: Record<string, string> = {
  standardBSFamily: "B#ms",
  standardBasv2Family: "B#als_v2 B#as_v2 B#ats_v2",
  standardBpsv2Family: "B#pls_v2 B#ps_v2 B#pts_v2",
  standardBsv2Family: "B#ls_v2 B#s_v2 B#ts_v2",
  standardDadv6Family: "D#ads_v6",
  standardDaldv6Family: "D#alds_v6",
  standardDalv6Family: "D#als_v6",
  standardDav6Family: "D#as_v6",
  standardEadv6Family: "E#ads_v6",
  standardEav6Family: "E#as_v6",
  standardLaosv4Family: "L#aos_v4",
  standardLasv4Family: "L#as_v4",
  standardLsv4Family: "L#s_v4",
  "Standard NCASv3_T4 Family": "NC#as_T4_v3",
  StandardNCADSA10v4Family: "NC#ads_A10_v4",
  StandardNCADSA100v4Family: "NC#ads_A100_v4",
  StandardNCadsH100v5Family: "NC#ads_H100_v5 NC#adis_H100_v5",
  standardNCSv3Family: "NC#rs_v3",
  "standard NDAMSv4_A100Family": "ND#amsr_A100_v4",
  "Standard NDASv4_A100 Family": "ND#asr_v4",
  standardNDISRH200V5Family: "ND#isr_H200_v5",
  standardNDSH100v5Family: "ND#isr_H100_v5",
  standardNDSv2Family: "ND#rs_v2",
  StandardNVADSA10v5Family: "NV#ads_A10_v5 NV#adms_A10_v5",
};

/** `undefined` for a size that only the stack file describes. */
export function quotaFamily(sizeName: string): string | undefined {
  const series = findVmSize(sizeName)?.name.replace("Standard_", "").replace(/\d+/, "#");
  if (!series) return undefined;
  const irregular = Object.keys(IRREGULAR).find((family) => IRREGULAR[family]?.split(" ").includes(series));
  if (irregular) return irregular;
  const [letters = "", version = ""] = series.replace("#", "").split("_");
  return version >= "v6" ? `Standard${letters}${version}Family` : `standard${letters.toUpperCase()}${version}Family`;
}

export interface QuotaNeed extends Demand {
  name: string;
}

/** Each family, then the regional total, then spot, which counts against neither. */
export function quotaNeeds(stack: Stack): QuotaNeed[] {
  const active = stack.pools.filter(({ state }) => state === "active");
  const regular = active.filter((pool) => !isSpot(pool));
  const families = groupBy(regular, ({ vmSize }) => quotaFamily(vmSize.name) ?? vmSize.name);
  const quotas: [string, Pool[]][] = [
    ...sortBy(families, ([family]) => family),
    [REGIONAL_QUOTA, regular],
    [SPOT_QUOTA, active.filter(isSpot)],
  ];
  return quotas
    .filter(([, pools]) => pools.length > 0)
    .map(([name, pools]) => ({ name, ...demandOf(stack, pools, ({ vmSize }) => vmSize.cpu) }));
}
