// Rehearses one eviction, and says whether it helps.
import { groupBy } from "../../model/collections.ts";
import { accepts, hostName, isUsable } from "../../model/kubernetes/hosts.ts";
import type { KubeObject, Node, Pod } from "../../model/kubernetes/objects.ts";
import { controllerOf } from "../../model/kubernetes/pods.ts";
import type { Snapshot } from "../../model/kubernetes/snapshot.ts";
import { evictPod } from "../../rehearsal/changes/evict.ts";
import type { Programs } from "../../rehearsal/programs/index.ts";
import { simulate } from "../../rehearsal/simulate.ts";
import type { World } from "../../rehearsal/world.ts";
import type { Aim, Seat } from "./goals.ts";
import type { Obstacle } from "./obstacles.ts";

/** The scheduler breaks ties at random. An even chance passes this many rehearsals once in 256 times. */
const REHEARSALS = 8;

export interface Landing {
  world: World;
  replacement: Pod;
  to: Node;
  /** The names of the pools that had to grow. */
  grown: string[];
}

/** The scheduler spreads a pod that has no rule of its own by its controller's selector, which a dump may lack. */
export function withControllers(snapshot: Snapshot): Snapshot {
  const owned = groupBy(snapshot.all("Pod"), (pod) => {
    const { kind, name } = controllerOf(pod) ?? {};
    const isLacking = kind === "ReplicaSet" && !snapshot.find(kind, name, pod.metadata.namespace);
    return isLacking ? `${pod.metadata.namespace}/${name}` : undefined;
  });
  const lacking = [...owned].flatMap(([key, pods]): (KubeObject & { spec: object })[] => {
    const [namespace, name] = key?.split("/") ?? [];
    const shared = Object.entries(pods[0]?.metadata.labels ?? {}).filter(([label, value]) =>
      pods.every(({ metadata }) => metadata.labels?.[label] === value),
    );
    const spec = { selector: { matchLabels: Object.fromEntries(shared) } };
    return name ? [{ apiVersion: "apps/v1", kind: "ReplicaSet", metadata: { name, namespace }, spec }] : [];
  });
  return lacking.length > 0 ? snapshot.including(lacking) : snapshot;
}

async function tryOnce(programs: Programs, before: World, aim: Aim, seat: Seat): Promise<Landing | Obstacle> {
  const { id } = seat.replica;
  const { world, fates, grown } = await simulate(programs, before, [evictPod(id)]);
  const fate = fates.get(id);
  if (fate && fate.kind !== "moves") return { kind: "no-place", reason: fate.reason };
  if ([...fates.keys()].some((other) => other !== id)) return { kind: "preempts" };
  const { pod, node } = world.replicas.get(id) ?? seat.replica;
  const to = world.hosts.find((host) => hostName(host) === node)?.node;
  return to && aim.helps(seat, pod, to)
    ? { world, replacement: pod, to, grown: [...grown.keys()] }
    : { kind: "no-gain" };
}

export async function tryEviction(
  programs: Programs,
  before: World,
  aim: Aim,
  seat: Seat,
): Promise<Landing | Obstacle> {
  const first = await tryOnce(programs, before, aim, seat);
  if ("kind" in first) return first;
  const pod = first.replacement;
  const couldMiss = before.hosts.some(
    (host) => isUsable(host) && accepts(host.node, pod) && !aim.helps(seat, pod, host.node),
  );
  for (let asked = 1; couldMiss && asked < REHEARSALS; asked++)
    if ("kind" in (await tryOnce(programs, before, aim, seat))) return { kind: "by-chance" };
  return first;
}
