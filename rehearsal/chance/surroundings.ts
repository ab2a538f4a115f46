// All that can bear on where some pods land: the nodes that they may use, the pods that may come there, and so on.
import { poolNameOf } from "../../model/azure/node-pool.ts";
import { groupBy, unique } from "../../model/collections.ts";
import { accepts, type Host, hostName, isUsable } from "../../model/kubernetes/hosts.ts";
import { podRequests } from "../../model/kubernetes/pods.ts";
import { selects } from "../../model/kubernetes/selectors.ts";
import { claimsOf, reachesVolumes } from "../../model/kubernetes/volumes.ts";
import { placementOf } from "../programs/scheduler-objects.ts";
import { askedBy, type Room } from "../room.ts";
import { including, spareHosts } from "../scale-set.ts";
import { helpersOf } from "../search.ts";
import type { Replica, World } from "../world.ts";

const SPARES_PER_ZONE = 6;

/** Pods that have the same nodes to choose from. */
export interface Crowd {
  places: ReadonlySet<string>;
  members: Replica[];
  asked: Room;
}

const placesOfAll = (crowds: readonly Crowd[]): Set<string> => new Set(crowds.flatMap(({ places }) => [...places]));

/** Those of `others` that share a node with these crowds, those that share one with those, and so on. */
function rivalsAmong(others: readonly Crowd[], own: readonly Crowd[]): Crowd[] {
  const names = [...placesOfAll(own)];
  const rivals = others.filter(({ places }) => names.some((name) => places.has(name)));
  const rest = others.filter((crowd) => !rivals.includes(crowd));
  return rivals.length === 0 ? [] : [...rivals, ...rivalsAmong(rest, rivals)];
}

export class Surroundings {
  readonly world: World;
  /** The nodes that an autoscaler may add. */
  readonly spares: ReadonlySet<Host>;
  readonly #hosts: readonly Host[];
  readonly running: Crowd[];
  readonly #open = new Map<string, string[]>();

  constructor(world: World) {
    [this.world, this.spares] = [world, new Set(spareHosts(world, SPARES_PER_ZONE))];
    this.#hosts = including(world, [...this.spares]).hosts;
    this.running = this.crowdsOf([...world.replicas.values()].filter(({ node }) => node));
  }

  /** The names of the nodes that a pod may use, or is on. */
  #placesOf({ pod, node }: Replica): string[] {
    const key = JSON.stringify([placementOf(pod.spec), pod.metadata.namespace, claimsOf(pod)]);
    const isOpen = (host: Host): boolean =>
      accepts(host.node, pod) && reachesVolumes(host.node, pod, this.world.snapshot);
    const open = this.#open.get(key) ?? this.#hosts.filter(isOpen).map(hostName);
    this.#open.set(key, open);
    return node && !open.includes(node) ? [...open, node] : open;
  }

  crowdsOf(replicas: readonly Replica[]): Crowd[] {
    return [...groupBy(replicas, (replica) => this.#placesOf(replica).join(" "))].map(([places, members]) => ({
      places: new Set(places.split(" ")),
      members,
      asked: askedBy(members.map(({ pod }) => pod)),
    }));
  }

  hostsOf(crowds: readonly Crowd[]): Host[] {
    const names = placesOfAll(crowds);
    return this.#hosts.filter((host) => names.has(hostName(host)));
  }

  /** The running pods that compete with these or that these depend on, directly or through others. */
  around(replicas: readonly Replica[]): Crowd[] {
    const selectors = [
      ...new Map(replicas.flatMap(({ pod }) => helpersOf(pod)).map((one) => [JSON.stringify(one), one])),
    ];
    const isPartner = ({ pod }: Replica): boolean => selectors.some(([, one]) => selects(one, pod.metadata.labels));
    const partners = selectors.length > 0 ? this.running.filter(({ members }) => members.some(isPartner)) : [];
    return rivalsAmong(this.running, [...this.crowdsOf(replicas), ...partners]);
  }

  /** A text that is equal for two worlds if they differ in nothing that bears on these pods. */
  textFor(replicas: readonly Replica[]): string {
    const crowds = [...this.crowdsOf(replicas), ...this.around(replicas)];
    const pods = crowds
      .flatMap(({ places, members }) => [
        JSON.stringify([...places]),
        ...members.map(({ id, pod }) => JSON.stringify([id, placementOf(pod.spec), podRequests(pod)])),
      ])
      .join();
    const labels = unique(this.#hosts.flatMap(({ node }) => Object.keys(node.metadata.labels ?? {}))).sort();
    const readLabels = labels.filter((label) => pods.includes(JSON.stringify(label)));
    const nodes = this.hostsOf(crowds).map(({ node, daemons }) => [
      readLabels.map((label) => node.metadata.labels?.[label]),
      [isUsable({ node }), node.spec?.taints ?? [], node.status?.allocatable, daemons.map(podRequests)],
      this.world.pools.find(({ name }) => name === poolNameOf(node))?.max,
    ]);
    return pods + JSON.stringify(nodes);
  }
}
