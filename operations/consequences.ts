// What becomes of a cluster's pods when its nodes change. `plan` and `retire` share it.

import { poolNameOf } from "../model/azure/node-pool.ts";
import { groupBy } from "../model/collections.ts";
import { daemonSetPods, type Host, hostName, newHost, resized, zoneOf } from "../model/kubernetes/hosts.ts";
import type { Pod } from "../model/kubernetes/objects.ts";
import { isMovable, needsPlace } from "../model/kubernetes/pods.ts";
import type { Snapshot } from "../model/kubernetes/snapshot.ts";
import type { PoolLayout } from "../model/stack/pool.ts";
import type { Rehearsal } from "../rehearsal/rehearsal.ts";

export interface World {
  hosts: Host[];
  /** The pools that an autoscaler may grow to their `max`. */
  layouts: readonly PoolLayout[];
  location: string;
  /** For each pod that needs a node, the pod that would ask for one: itself, or its replacement. */
  moving: Map<Pod, Pod>;
  /** Pods that leave their node and get no replacement. */
  dropped?: ReadonlySet<Pod>;
}

export interface Consequences {
  /** With the nodes that had to be added. */
  hosts: Host[];
  hostOf: Map<Pod, Host>;
  leftOver: Map<Pod, string>;
  /** Nodes added, by pool name. */
  grown: Map<string, number>;
}

/** Pods that have no node among these hosts. */
export function displacedPods(snapshot: Snapshot, hosts: readonly Host[]): Pod[] {
  const names = new Set(hosts.map(hostName));
  const isHomeless = ({ spec: { nodeName } }: Pod): boolean =>
    !nodeName || (!names.has(nodeName) && snapshot.find("Node", nodeName) !== undefined);
  return snapshot.all("Pod").filter((pod) => needsPlace(pod) && isHomeless(pod));
}

/** A pool's hosts at `count`: copies of its own where it has any, since their figures are real. */
export function hostsAt(
  own: readonly Host[],
  layout: PoolLayout,
  count: number,
  fresh: (index: number) => Host,
): Host[] {
  const coversZones = new Set(own.map(zoneOf)).size >= layout.zones.length;
  if (own.length >= count || (own.length > 0 && coversZones)) return resized(own, count);
  return [...own, ...Array.from({ length: count - own.length }, (_, index) => fresh(own.length + index))];
}

function spareHosts(snapshot: Snapshot, { hosts, layouts, location }: World, most: number): Host[] {
  const daemonSets = daemonSetPods(snapshot);
  const byPool = groupBy(hosts, ({ node }) => poolNameOf(node));
  return layouts.flatMap((layout) => {
    const own = byPool.get(layout.name) ?? [];
    const count = Math.min(layout.max, own.length + most * Math.max(1, layout.zones.length));
    if (count <= own.length) return [];
    return hostsAt(own, layout, count, (index) => newHost(layout, index, location, daemonSets)).filter(
      (host) => !own.includes(host),
    );
  });
}

/** Pods that need not move stay where they are. Pools grow only for the pods that are left over. */
export async function consequencesOf(rehearsal: Rehearsal, snapshot: Snapshot, world: World): Promise<Consequences> {
  const { hosts, moving, dropped } = world;
  const stays = (pod: Pod): boolean => isMovable(pod) && !moving.has(pod) && !dropped?.has(pod);
  const hostOf = new Map(
    hosts.flatMap((host) =>
      snapshot
        .podsOn(hostName(host))
        .filter(stays)
        .map((pod) => [pod, host] as const),
    ),
  );
  if (moving.size === 0) return { hosts, hostOf, leftOver: new Map(), grown: new Map() };

  const first = await rehearsal.place({ hosts, staying: [...hostOf.keys()], moving: [...moving.values()] });
  const spares = first.leftOver.size > 0 ? spareHosts(snapshot, world, first.leftOver.size) : [];
  const last =
    spares.length > 0
      ? await rehearsal.placeMore({ hosts: spares, moving: [...first.leftOver.keys()], pack: true })
      : first;

  const byName = new Map([...hosts, ...spares].map((host) => [hostName(host), host]));
  const leftOver = new Map<Pod, string>();
  for (const [pod, asking] of moving) {
    const host = byName.get(first.placed.get(asking) ?? last.placed.get(asking) ?? "");
    if (host) hostOf.set(pod, host);
    else leftOver.set(pod, last.leftOver.get(asking) ?? "");
  }
  const used = new Set(hostOf.values());
  const added = spares.filter((host) => used.has(host));
  const grown = new Map(
    [...groupBy(added, ({ node }) => poolNameOf(node) ?? "")].map(([pool, nodes]) => [pool, nodes.length]),
  );
  return { hosts: [...hosts, ...added], hostOf, leftOver, grown };
}
