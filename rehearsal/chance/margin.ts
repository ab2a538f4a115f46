// Whether a pod has so much room to spare that trials would be wasted on it.
import { sum } from "../../model/collections.ts";
import { type Host, hostName, isUsable } from "../../model/kubernetes/hosts.ts";
import { allocatableOf, RESOURCES, type Resource } from "../../model/kubernetes/usage.ts";
import { isPlain, roomsIn } from "../room.ts";
import type { Replica } from "../world.ts";
import type { Crowd, Surroundings } from "./surroundings.ts";

/** Room is ample if this many of the largest rivals would have to come, and none leave, to use it up. */
const AMPLE = 6;

/** Gives the function that says whether these further pods of one workload have ample room. */
export function marginsIn(surroundings: Surroundings): (further: readonly Replica[]) => boolean {
  const roomOn = roomsIn(surroundings.world);
  const isSpare = (host: Host): boolean => surroundings.spares.has(host);
  const freeShareOf = (crowds: readonly Crowd[], resource: Resource): number => {
    const live = surroundings.hostsOf(crowds).filter((host) => isUsable(host) && !isSpare(host));
    const whole = sum(live.map(({ node }) => allocatableOf(node)[resource]));
    return whole === 0 ? 1 : sum(live.map((host) => roomOn(host)[resource])) / whole;
  };
  return (further) => {
    const [own, ...more] = surroundings.crowdsOf(further);
    if (!own || more.length > 0 || !further.every(({ pod }) => isPlain(pod))) return false;
    const rivals = surroundings.around(further);
    const arrivalsToFill = (resource: Resource): ((host: Host) => number) => {
      // The scheduler prefers the emptiest nodes, so restarts bring each down to the level of the rest.
      const level = Math.min(freeShareOf([own], resource), freeShareOf(rivals, resource));
      return (host) => {
        const levelled = isSpare(host) ? Number.POSITIVE_INFINITY : level * allocatableOf(host.node)[resource];
        const spare = Math.min(roomOn(host)[resource], levelled) - own.largest[resource];
        const comers = [own, ...rivals].filter(({ places }) => places.has(hostName(host)));
        const largest = Math.max(1, ...comers.map((crowd) => crowd.largest[resource]));
        return spare < 0 ? 0 : Math.floor(spare / largest) + 1;
      };
    };
    const counts = [...RESOURCES.map(arrivalsToFill), (host: Host): number => roomOn(host).pods];
    const open = surroundings.hostsOf([own]).filter(isUsable);
    return sum(open.map((host) => Math.min(...counts.map((count) => count(host))))) >= AMPLE + further.length - 1;
  };
}
