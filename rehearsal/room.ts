// Arithmetic on free room. It only spares the scheduler a question, and never gives a pod its fate.
import type { Resources } from "../model/azure/allocatable.ts";
import { groupBy, sum } from "../model/collections.ts";
import { accepts, type Host, hostName, isUsable } from "../model/kubernetes/hosts.ts";
import type { Pod } from "../model/kubernetes/objects.ts";
import { controllerOf, dependsOnOtherPods, podRequests } from "../model/kubernetes/pods.ts";
import { parseUnits } from "../model/kubernetes/quantity.ts";
import { allocatableOf, RESOURCES, total } from "../model/kubernetes/usage.ts";
import { claimsOf } from "../model/kubernetes/volumes.ts";
import { placementOf } from "./programs/scheduler-objects.ts";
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

export const askedBy = (pods: readonly Pod[]): Room => ({ ...total(pods.map(podRequests)), pods: pods.length });

const KINDS = [...RESOURCES, "pods"] as const;

/**
 * A bound: whether one of these rooms keeps a place for the pod, wherever the pods land that ask for `asked`.
 * To close a node they must use up one kind of what it has to spare, which is some share of what all have to spare of
 * that kind. So they cannot close every node if the least such shares add up to more than the shares that they ask for.
 */
export function staysOpen(rooms: readonly Room[], pod: Pod, asked: Room): boolean {
  const needs = askedBy([pod]);
  const open = rooms.filter((room) => KINDS.every((kind) => room[kind] >= needs[kind]));
  const wholes = KINDS.map((kind) => [kind, sum(open.map((room) => room[kind] - needs[kind])) || 1] as const);
  const toClose = open.map((room) => Math.min(...wholes.map(([kind, whole]) => (room[kind] - needs[kind]) / whole)));
  return sum(toClose) > sum(wholes.map(([kind, whole]) => asked[kind] / whole));
}

/** Whether all these pods are sure to find a node in this world, however they come. */
export function fitsInAnyOrder(world: World, pods: readonly Pod[]): boolean {
  if (!pods.every(isPlain)) return false;
  const [roomOn, asked, open] = [roomsIn(world), askedBy(pods), world.hosts.filter(isUsable)];
  const distinct = new Map(pods.map((pod) => [JSON.stringify([placementOf(pod.spec), podRequests(pod)]), pod]));
  return [...distinct.values()].every((pod) =>
    staysOpen(open.filter(({ node }) => accepts(node, pod)).map(roomOn), pod, asked),
  );
}
