// Arithmetic on free room. It only spares the scheduler a question, and never gives a pod its fate.
import type { Resources } from "../model/azure/allocatable.ts";
import { groupBy } from "../model/collections.ts";
import { type Host, hostName } from "../model/kubernetes/hosts.ts";
import type { Pod } from "../model/kubernetes/objects.ts";
import { controllerOf, dependsOnOtherPods, podRequests } from "../model/kubernetes/pods.ts";
import { parseUnits } from "../model/kubernetes/quantity.ts";
import { allocatableOf, RESOURCES, total } from "../model/kubernetes/usage.ts";
import { claimsOf } from "../model/kubernetes/volumes.ts";
import { seatedIn, type World } from "./world.ts";

export type Room = Resources & { pods: number };

/** Whether a node's CPU, memory and pod slots are all that the pod competes for. */
export function isPlain(pod: Pod): boolean {
  const isOrdinary = ({ ports, resources }: Pod["spec"]["containers"][number]): boolean =>
    !ports?.some(({ hostPort }) => hostPort || pod.spec.hostNetwork) &&
    Object.keys({ ...resources?.limits, ...resources?.requests }).every((name) => name === "cpu" || name === "memory");
  const isBound = dependsOnOtherPods(pod) || claimsOf(pod).length > 0 || controllerOf(pod)?.kind === "DaemonSet";
  return !isBound && pod.spec.containers.every(isOrdinary);
}

/** Whether the room that a pod leaves is enough for its replacement. */
export function asksForNoMore(old: Pod, pod: Pod): boolean {
  const [before, after] = [podRequests(old), podRequests(pod)];
  return RESOURCES.every((resource) => after[resource] <= before[resource]);
}

/** Gives the function that says what a node has free in this world. */
export function roomsIn(world: World): (host: Host) => Room {
  const [seated, known] = [groupBy(seatedIn(world), ([, node]) => node), new Map<Host, Room>()];
  const measure = (host: Host): Room => {
    const pods = [...host.daemons, ...(seated.get(hostName(host)) ?? []).map(([pod]) => pod)];
    const [has, used] = [allocatableOf(host.node), total(pods.map(podRequests))];
    const slots = parseUnits(host.node.status?.allocatable?.pods ?? 110);
    return { cpu: has.cpu - used.cpu, memory: has.memory - used.memory, pods: slots - pods.length };
  };
  return (host) => {
    const room = known.get(host) ?? measure(host);
    known.set(host, room);
    return room;
  };
}
