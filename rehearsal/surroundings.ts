// All that can bear on where some pods land: the nodes that they may use, the pods that may come there, and so on.
import { poolNameOf } from "../model/azure/node-pool.ts";
import { groupBy, unique } from "../model/collections.ts";
import { accepts, type Host, hostName, isUsable } from "../model/kubernetes/hosts.ts";
import { podRequests } from "../model/kubernetes/pods.ts";
import { claimsOf, reachesVolumes } from "../model/kubernetes/volumes.ts";
import { placementOf } from "./programs/scheduler-objects.ts";
import { addedTo } from "./scale-set.ts";
import { hostsOfPool, type Replica, type World } from "./world.ts";

/** A node in each zone of each pool that may still grow. */
function hostsToCome(world: World): Host[] {
  return world.pools.flatMap((layout) => {
    const own = hostsOfPool(world, layout.name);
    const room = layout.min < layout.max ? layout.max - own.filter(isUsable).length : 0;
    return room > 0 ? addedTo(world, own, Math.min(room, Math.max(1, layout.zones.length)), layout) : [];
  });
}

/** The names of the nodes that a pod may use, or is on. */
function placesIn({ snapshot }: World, hosts: readonly Host[]): (replica: Replica) => string[] {
  const known = new Map<string, string[]>();
  return ({ pod, node }) => {
    const key = JSON.stringify([placementOf(pod.spec), pod.metadata.namespace, claimsOf(pod)]);
    const open =
      known.get(key) ??
      hosts.filter((host) => accepts(host.node, pod) && reachesVolumes(host.node, pod, snapshot)).map(hostName);
    known.set(key, open);
    return node && !open.includes(node) ? [...open, node] : open;
  };
}

/** Pods that have the same nodes to choose from. */
interface Crowd {
  places: string[];
  text: string;
}

function crowdsOf(replicas: readonly Replica[], placesOf: (replica: Replica) => string[]): Crowd[] {
  return [...groupBy(replicas, (replica) => placesOf(replica).join(" "))].map(([places, members]) => ({
    places: places.split(" "),
    text: JSON.stringify([places, members.map(({ id, pod }) => [id, placementOf(pod.spec), podRequests(pod)])]),
  }));
}

/** These crowds, those that share a node with them, those that share one with those, and so on. */
function withRivals(own: readonly Crowd[], others: readonly Crowd[]): Crowd[] {
  const names = new Set(own.flatMap(({ places }) => places));
  const rivals = others.filter((crowd) => !own.includes(crowd) && crowd.places.some((name) => names.has(name)));
  return rivals.length === 0 ? [...own] : withRivals([...own, ...rivals], others);
}

/** Gives a text that is equal for two worlds if they differ in nothing that bears on these pods. */
export function surroundingsIn(world: World): (replicas: readonly Replica[]) => string {
  const hosts = [...world.hosts, ...hostsToCome(world)];
  const placesOf = placesIn(world, hosts);
  const running = crowdsOf(
    [...world.replicas.values()].filter(({ node }) => node),
    placesOf,
  );
  const labels = unique(hosts.flatMap(({ node }) => Object.keys(node.metadata.labels ?? {}))).sort();
  return (replicas) => {
    const crowds = withRivals(crowdsOf(replicas, placesOf), running);
    const [pods, names] = [crowds.map(({ text }) => text).join(), new Set(crowds.flatMap(({ places }) => places))];
    const readLabels = labels.filter((label) => pods.includes(JSON.stringify(label)));
    const nodes = hosts
      .filter((host) => names.has(hostName(host)))
      .map(({ node, daemons }) => [
        readLabels.map((label) => node.metadata.labels?.[label]),
        [isUsable({ node }), node.spec?.taints ?? [], node.status?.allocatable, daemons.map(podRequests)],
        world.pools.find(({ name }) => name === poolNameOf(node))?.max,
      ]);
    return pods + JSON.stringify(nodes);
  };
}
