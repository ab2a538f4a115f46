// Whether pods are sure of a place wherever the running ones land, so that trials would be wasted on them.
import { sum } from "../../model/collections.ts";
import { type Host, hostName, isUsable } from "../../model/kubernetes/hosts.ts";
import type { Pod } from "../../model/kubernetes/objects.ts";
import { mayPreempt } from "../../model/kubernetes/pods.ts";
import { selects } from "../../model/kubernetes/selectors.ts";
import { makesPoolGrow } from "../placing.ts";
import { askedBy, isPlain, roomsIn, staysOpen } from "../room.ts";
import { keyOf } from "../search.ts";
import { surgeOf } from "../surge.ts";
import type { Replica } from "../world.ts";
import type { Surroundings } from "./surroundings.ts";

const shunnedBy = ({ pod: { spec } }: Replica) =>
  (spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? []).map(
    (one) => one.labelSelector,
  );

/**
 * Gives the function that says so of one workload's further pods. `movers` running pods may each take a new node,
 * and so may each rollout that stops no old pod first.
 */
export function marginsIn(surroundings: Surroundings, movers: number): (further: readonly Replica[]) => boolean {
  const { world, spares, running } = surroundings;
  const roomOn = roomsIn({ ...world, replicas: new Map() });
  const shunned = running.flatMap(({ members }) => members.flatMap(shunnedBy));
  const asksOnlyForRoom = (pod: Pod): boolean =>
    isPlain(pod) && !shunned.some((selector) => selects(selector, pod.metadata.labels));
  return (further) =>
    surroundings.crowdsOf(further).every((own) => {
      const hosts = surroundings.hostsOf([own]).filter(isUsable);
      const rivals = running.filter(({ places }) => hosts.some((host) => places.has(hostName(host))));
      const all = [askedBy(further.map(({ pod }) => pod)), ...rivals.map(({ asked }) => asked)];
      const [cpu = 0, memory = 0, pods = 0] = (["cpu", "memory", "pods"] as const).map((kind) =>
        sum(all.map((asked) => asked[kind])),
      );
      const rolling = rivals.flatMap(({ members }) => members.filter((one) => surgeOf(one, world.snapshot).isNeeded));
      const newNodes = movers + new Set(rolling.map(keyOf)).size + further.length;
      const near = rivals.flatMap(({ members }) => members.map(({ pod }) => pod));
      // Preemption comes before growth.
      const preempts = mayPreempt([...near, ...hosts.flatMap(({ daemons }) => daemons)]);
      const live = hosts.filter((host) => !spares.has(host)).map(roomOn);
      return own.members.every((replica) => {
        const holds = (host: Host): boolean => spares.has(host) && staysOpen([roomOn(host)], replica.pod, askedBy([]));
        const getsNewNode = makesPoolGrow(replica) && !preempts(replica.pod) && hosts.filter(holds).length >= newNodes;
        return asksOnlyForRoom(replica.pod) && (getsNewNode || staysOpen(live, replica.pod, { cpu, memory, pods }));
      });
    });
}
