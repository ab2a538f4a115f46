import { isCovered } from "../../model/kubernetes/budgets.ts";
import { type Host, hostName } from "../../model/kubernetes/hosts.ts";
import type { PoolLayout } from "../../model/stack/pool.ts";
import type { Change } from "../outcome.ts";
import { addedTo, including, isStopped } from "../scale-set.ts";
import { hostsOfPool, replicasOn, withHosts } from "../world.ts";
import { cordon } from "./drain.ts";
import { inOrder, type Order } from "./order.ts";

export function growToMinimum(layout: PoolLayout): Change {
  return (world) => {
    const own = hostsOfPool(world, layout.name);
    const missing = layout.min - own.filter((host) => !isStopped(host)).length;
    return { world: missing > 0 ? including(world, addedTo(world, own, missing, layout)) : world };
  };
}

/** Azure cordons the nodes, drains them together, and deletes them. */
export function removeNodes(hosts: readonly Host[], order: Order): Change {
  const names = new Set(hosts.map(hostName));
  return (before) => {
    const evicted = inOrder(replicasOn(before, hosts), order);
    // A cordoned node can be what holds a replacement back. Under a budget the drain then never ends.
    const remove: Change = (world) => ({
      world: withHosts(world, (host) => (names.has(hostName(host)) ? undefined : host)),
      queued: evicted.flatMap(({ id }) => {
        const replica = world.replicas.get(id);
        const isOnRemovedNode = replica?.node !== undefined && names.has(replica.node);
        return replica && (isOnRemovedNode || (!replica.node && !isCovered(world.snapshot, replica.origin)))
          ? [replica]
          : [];
      }),
    });
    return [cordon(hosts), (world) => ({ world, evicted }), remove];
  };
}
