// Finds nodes for the pods that wait: the free room first, then by preemption, then on nodes that an autoscaler adds.
import { poolNameOf } from "../model/azure/node-pool.ts";
import { type Host, hostName } from "../model/kubernetes/hosts.ts";
import { type Pod, qualifiedName } from "../model/kubernetes/objects.ts";
import { controllerOf, dependsOnOtherPods, mayPreempt } from "../model/kubernetes/pods.ts";
import type { Reason } from "../model/kubernetes/reasons.ts";
import { daemonFor } from "./changes/relabel-pool.ts";
import type { Scheduler } from "./programs/scheduler.ts";
import type { Profile } from "./programs/scheduler-process.ts";
import { including, spareHosts } from "./scale-set.ts";
import { explainerFor } from "./why-no-node.ts";
import { everyPodIn, type Replica, seatedIn, type World, withHosts } from "./world.ts";

/** The cluster autoscaler adds no node for a pod of lower priority. */
const LEAST_PRIORITY_TO_GROW = -10;

/** A replica with no node, and the node that it tries first. */
export type Waiting = Replica & { home?: string };

export interface Placed {
  world: World;
  leftOver: Map<Replica, Reason>;
  /** Replicas that lost their node to one of higher priority. They are still in `world`, with no node. */
  preempted: Replica[];
  added: Host[];
}

export const makesPoolGrow = ({ pod }: Replica): boolean => (pod.spec.priority ?? 0) >= LEAST_PRIORITY_TO_GROW;

class Placing {
  world: World;
  readonly failures = new Map<Waiting, string>();
  readonly preempted: Replica[] = [];
  readonly #scheduler: Scheduler;
  readonly #replicas: Map<string, Replica>;

  constructor(scheduler: Scheduler, world: World, waiting: readonly Waiting[]) {
    this.#replicas = new Map(world.replicas);
    for (const { home, ...replica } of waiting) this.#replicas.set(replica.id, { ...replica, node: undefined });
    [this.#scheduler, this.world] = [scheduler, { ...world, replicas: this.#replicas }];
  }

  /** Returns the pods that were deleted to make room. */
  async #round(waiting: readonly Waiting[], profile: Profile): Promise<Pod[]> {
    const { decisions, victims } = await this.#scheduler.place(
      { hosts: this.world.hosts, seated: seatedIn(this.world) },
      waiting,
      profile,
    );
    for (const one of waiting) {
      const [{ home, ...replica }, { node, failure = "" } = {}] = [one, decisions.get(one.pod)];
      this.#replicas.set(replica.id, { ...replica, node });
      if (node) this.failures.delete(one);
      else this.failures.set(one, failure);
    }
    return victims;
  }

  /** A pod may have been waiting for one that came after it, so those that fail are tried again. */
  async tryAll(waiting: readonly Waiting[], profile: Profile): Promise<void> {
    for (let left = waiting; left.length > 0; ) {
      await this.#round(left, profile);
      const failed = left.filter((one) => this.failures.has(one));
      left = failed.length < left.length ? failed.filter(({ pod }) => dependsOnOtherPods(pod)) : [];
    }
  }

  /** Held room is that of a pod which has its next place already, and which now only goes there sooner. */
  #unseat(victims: ReadonlySet<Pod>): void {
    const gone = [...this.#replicas.values()].filter(({ pod }) => victims.has(pod));
    const held = new Map([...this.world.held].filter(([pod]) => !victims.has(pod)));
    this.world = withHosts({ ...this.world, held }, (host) => {
      const own = host.daemons.filter((pod) => victims.has(pod) && controllerOf(pod)?.kind === "DaemonSet");
      gone.push(...own.map((pod) => ({ ...daemonFor(pod, host, this.world), id: qualifiedName(pod), origin: pod })));
      return own.length > 0 ? { ...host, daemons: host.daemons.filter((pod) => !own.includes(pod)) } : host;
    });
    this.preempted.push(...gone);
    for (const victim of gone) this.#replicas.set(victim.id, { ...victim, node: undefined });
  }

  async preempt(): Promise<void> {
    const hopeless = new Set<string>();
    if (this.failures.size === 0) return;
    const preempts = mayPreempt(everyPodIn(this.world));
    for (const one of [...this.failures.keys()].filter(({ pod }) => preempts(pod))) {
      const likeness = JSON.stringify([one.workload, one.pod.spec.affinity, one.pod.spec.volumes]);
      const victims = hopeless.has(likeness) ? [] : await this.#round([one], "preempt");
      if (victims.length === 0 && this.failures.has(one)) hopeless.add(likeness);
      if (victims.length === 0) continue;
      this.#unseat(new Set(victims));
      await this.#round([one], "spread");
    }
  }

  /** Offers every node that the pools may add. `world` then holds them all, used or not. */
  async grow(): Promise<Host[]> {
    const waiting = [...this.failures.keys()].filter(makesPoolGrow);
    const spares = spareHosts(this.world, waiting.length);
    if (spares.length === 0) return [];
    this.world = including(this.world, spares);
    await this.tryAll(waiting, "pack");
    return spares;
  }
}

export async function place(scheduler: Scheduler, world: World, waiting: readonly Waiting[]): Promise<Placed> {
  const placing = new Placing(scheduler, world, waiting);
  await placing.tryAll(waiting, "spread");
  await placing.preempt();
  const ungrown = placing.world;
  const spares = await placing.grow();
  const explain = placing.failures.size > 0 ? explainerFor(placing.world) : undefined;
  const { replicas } = placing.world;
  const used = new Set(spares.length > 0 ? waiting.map(({ id }) => replicas.get(id)?.node) : []);
  const added = spares.filter((host) => used.has(hostName(host)) && poolNameOf(host.node));
  const leftOver = [...placing.failures].flatMap(([one, failure]) => {
    const asItRan = { ...one.pod, spec: { ...one.pod.spec, nodeName: one.home ?? one.origin.spec.nodeName } };
    return explain ? [[one, explain(asItRan, failure)] as const] : [];
  });
  return {
    world: including(ungrown, added),
    leftOver: new Map(leftOver),
    preempted: placing.preempted,
    added,
  };
}
