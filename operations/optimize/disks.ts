// What a layout does to the cost of OS disks, which the search leaves out.
import { findVmSize } from "../../model/azure/vm-sizes.ts";
import { sum } from "../../model/collections.ts";
import { groupOf } from "../../model/cost/bill.ts";
import { toCents } from "../../model/cost/money.ts";
import { type BilledNode, nodeCost } from "../../model/cost/node-cost.ts";
import type { Advice, Optimum } from "./advice.ts";

/** How much more a month they cost than now, as `cost` counts them. Unknown if one has no price. */
export function addedDiskCost({ prices, view }: Optimum, { subject, move }: Advice): number | undefined {
  if (!move) return undefined;
  const { declared, isSpot: spot, pools } = subject;
  const successor = (name: string): BilledNode | undefined => {
    const vmSize = findVmSize(name, view.stack?.vmSizes);
    return vmSize && { ...(declared ? groupOf(declared).node : { spot, provisioner: "agentPool" }), vmSize };
  };
  const disks = (nodes: number, node?: BilledNode): number =>
    nodes && nodes * ((node && nodeCost(prices, node).disk) ?? Number.NaN);
  const added =
    sum(move.parts.map(({ nodes, pool, vmSize }) => disks(nodes, pool?.billed ?? successor(vmSize)))) -
    sum(pools.map(({ nodes, billed }) => disks(nodes, billed)));
  return Number.isNaN(added) ? undefined : toCents(added);
}
