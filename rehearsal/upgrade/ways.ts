// Azure does not say in which order it takes nodes, or where it puts the surge. These are the ways that are tried.
import { createHash } from "node:crypto";
import type { Pace } from "../../model/azure/upgrade-pace.ts";
import { groupBy, sortBy, sum, unique } from "../../model/collections.ts";
import { type Host, hostName, isUsable, zoneOf } from "../../model/kubernetes/hosts.ts";
import type { Pod } from "../../model/kubernetes/objects.ts";
import { dependsOnOtherPods, podRequests } from "../../model/kubernetes/pods.ts";
import { requiredTerms } from "../../model/kubernetes/selectors.ts";
import { RESOURCES, usageOf } from "../../model/kubernetes/usage.ts";
import { claimsOf, volumeOf } from "../../model/kubernetes/volumes.ts";
import type { PoolLayout } from "../../model/stack/pool.ts";
import { inOrder } from "../changes/order.ts";
import { runningHosts } from "../changes/upgrade.ts";
import { type Replica, replicasOn, type World, waitingIn } from "../world.ts";

export interface Way {
  /** The pool's nodes, in the order in which they are drained. */
  hosts: readonly Host[];
  /** Of the pool's declared zones, those that the surge nodes take in turn. */
  surgeZones: readonly string[];
  /** The order in which a wave's pods reach the scheduler. */
  sorted(replicas: Replica[]): Replica[];
}

export interface Ways {
  /** Each is tried, since each can harm other workloads. */
  worst: Way[];
  /** For a pool on which chance decides. These are tried until one does harm. */
  further: Way[];
}

const MOST_FURTHER_WAYS = 32;
/** How many placements the further ways may take together. A wave costs as much as `WAVE_COST` of them. */
const EFFORT = 4000;
const WAVE_COST = 10;

const affordableWays = (pods: number, waves: number): number => Math.floor(EFFORT / (2 * pods + WAVE_COST * waves));

function isTiedToZones(pod: Pod, { snapshot }: World): boolean {
  const { nodeSelector, affinity, topologySpreadConstraints } = pod.spec;
  const demands = [
    nodeSelector,
    requiredTerms(pod.spec),
    affinity?.podAffinity?.requiredDuringSchedulingIgnoredDuringExecution,
    affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution,
    topologySpreadConstraints?.filter(({ whenUnsatisfiable }) => whenUnsatisfiable === "DoNotSchedule"),
    claimsOf(pod).map((claim) => volumeOf(pod, claim, snapshot)?.spec?.nodeAffinity),
  ];
  return JSON.stringify(demands).includes("/zone");
}

/** Whether the open nodes keep room for the largest pod on one of them, however the others fall. */
function isRoomy(hosts: readonly Host[], pods: readonly Pod[], closed: number): boolean {
  const open = hosts.filter(isUsable).slice(closed);
  const usage = usageOf(
    open.map(({ node }) => node),
    [...pods, ...open.flatMap(({ daemons }) => daemons)],
  );
  return RESOURCES.every((resource) => {
    const largest = pods.reduce((most, pod) => Math.max(most, podRequests(pod)[resource]), 0);
    return usage[resource].allocatable - usage[resource].requested >= open.length * largest;
  });
}

function fullestFirst(hosts: readonly Host[], replicas: readonly Replica[]): Host[] {
  const seated = groupBy(replicas, ({ node }) => node);
  const loadOf = (host: Host): number => {
    const usage = usageOf(
      [host.node],
      (seated.get(hostName(host)) ?? []).map(({ pod }) => pod),
    );
    return sum(RESOURCES.map((resource) => usage[resource].requested / (usage[resource].allocatable || 1)));
  };
  const loads = new Map(hosts.map((host) => [host, loadOf(host)]));
  return sortBy(hosts, hostName).sort((a, b) => (loads.get(b) ?? 0) - (loads.get(a) ?? 0));
}

/** The same in every run. */
const shuffled = <Item>(items: readonly Item[], nameOf: (item: Item) => string, round: number): Item[] =>
  sortBy(items, (item) =>
    createHash("sha256")
      .update(`${round} ${nameOf(item)}`)
      .digest("hex"),
  );

/** Small pods that come first spread out, and leave no node with room for a large one. */
const smallestFirst = (replicas: Replica[]): Replica[] => inOrder(replicas, "smallest first");

/**
 * With a surge of one, each wave has an empty node for all that the drained one held. That is enough unless a pod
 * needs a zone or other pods, or one that waits takes the node first. Only a large pool is spared the walk.
 */
export function needsNoWalk(world: World, layout: PoolLayout, { surge }: Pace): boolean {
  const hosts = runningHosts(world, layout.name);
  const pods = replicasOn(world, hosts).map(({ pod }) => pod);
  return (
    surge === 1 &&
    affordableWays(pods.length, hosts.length) === 0 &&
    waitingIn(world).length === 0 &&
    isRoomy(hosts, pods, 0) &&
    !pods.some((pod) => isTiedToZones(pod, world)) &&
    ![...world.replicas.values()].some(({ pod }) => dependsOnOtherPods(pod))
  );
}

export function waysOf(world: World, layout: PoolLayout, { surge, atOnce }: Pace): Ways {
  const own = runningHosts(world, layout.name);
  const replicas = replicasOn(world, own);
  const [hosts, pods] = [fullestFirst(own, replicas), replicas.map(({ pod }) => pod)];
  const zones = unique(hosts.map(zoneOf));
  // A surge that doubles the pool doubles each zone.
  const awayFrom = (zone = ""): readonly string[] => {
    const at = layout.zones.findIndex((one) => zone.endsWith(`-${one}`));
    const others = [...layout.zones.slice(at + 1), ...layout.zones.slice(0, Math.max(0, at))];
    return surge < hosts.length && others.length > 0 ? others : [...others, ...layout.zones.slice(at, at + 1)];
  };
  const zoneFirst = (zone: string): Way => ({
    hosts: hosts.toSorted((a, b) => Number(zoneOf(b) === zone) - Number(zoneOf(a) === zone)),
    surgeZones: awayFrom(zone),
    sorted: smallestFirst,
  });
  const isZonal = zones.length > 1 && pods.some((pod) => isTiedToZones(pod, world));
  const isSafe = !isZonal && !pods.some(dependsOnOtherPods) && isRoomy(hosts, pods, surge > 0 ? 0 : atOnce);
  const affordable = affordableWays(pods.length, Math.ceil(hosts.length / atOnce));
  const further = Array.from(
    { length: isSafe ? 0 : Math.min(MOST_FURTHER_WAYS, affordable) },
    (_, round): Way => ({
      hosts: round < zones.length ? sortBy(hosts, hostName) : shuffled(hosts, hostName, round),
      surgeZones: awayFrom(zones[round % zones.length]),
      sorted: round % 4 === 3 ? (some) => shuffled(some, ({ id }) => id, round) : smallestFirst,
    }),
  );
  return {
    worst: isZonal ? zones.map(zoneFirst) : [{ hosts, surgeZones: awayFrom(zones[0]), sorted: smallestFirst }],
    further,
  };
}
