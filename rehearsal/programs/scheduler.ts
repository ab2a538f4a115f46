// Asks kube-scheduler where pods go. It is told only how a cluster differs from the one of the last question.
import { csiNode } from "../../model/azure/disks.ts";
import { type Host, hostName } from "../../model/kubernetes/hosts.ts";
import type { KubeObject, Pod } from "../../model/kubernetes/objects.ts";
import type { Snapshot } from "../../model/kubernetes/snapshot.ts";
import { tolerates } from "../../model/kubernetes/taints.ts";
import { BARRIER_STORAGE, BARRIER_TAINT, barrierLimits, barrierNode, barrierPod } from "./barrier.ts";
import { fixedObjects, REAL_NODE, schedulableNode, schedulablePod } from "./scheduler-objects.ts";
import { type Profile, SchedulerProcess, type Sent } from "./scheduler-process.ts";
import { TieBreaker } from "./tie-breaker.ts";

/** Past this many pods to take away, a new scheduler is quicker than telling the old one. */
const RESTART_ABOVE = 1000;

export interface Scene {
  hosts: readonly Host[];
  /** The pods that have a node, DaemonSets' aside, each with the node's name. */
  seated: ReadonlyMap<Pod, string>;
}

export interface Request {
  pod: Pod;
  /** A node to try before all others. */
  home?: string;
}

export interface Decision {
  node?: string;
  /** The scheduler's own words. */
  failure?: string;
}

class Session {
  readonly process: SchedulerProcess;
  readonly hosts = new Map<string, Host>();
  readonly pods = new Map<Pod, Sent>();
  round = 0;
  barrier?: Sent;

  constructor(objects: readonly KubeObject[], ties?: TieBreaker) {
    this.process = new SchedulerProcess([...objects, ...BARRIER_STORAGE, barrierNode(0), barrierLimits(0)], ties);
  }
}

export class Scheduler {
  readonly #snapshot: Snapshot;
  readonly #fixed: KubeObject[];
  readonly #ties?: TieBreaker;
  #session: Session;

  /** Starts the program, which gets ready while the first question is being worked out. */
  constructor(snapshot: Snapshot, isRepeatable = false) {
    this.#ties = isRepeatable ? new TieBreaker() : undefined;
    [this.#snapshot, this.#fixed] = [snapshot, fixedObjects(snapshot)];
    this.#session = new Session(this.#fixed, this.#ties);
  }

  #showHosts(hosts: readonly Host[]): void {
    const { hosts: shown, process } = this.#session;
    const emit = (type: "ADDED" | "MODIFIED" | "DELETED", host: Host): void => {
      process.api.emit(type, schedulableNode(host.node));
      process.api.emit(type, csiNode(hostName(host), host.volumeLimits));
    };
    const wanted = new Set(hosts.map(hostName));
    this.#ties?.rank([...wanted]);
    for (const [name, host] of shown) if (!wanted.has(name) && shown.delete(name)) emit("DELETED", host);
    for (const host of hosts) {
      const before = shown.get(hostName(host));
      if (before !== host) emit(before ? "MODIFIED" : "ADDED", host);
      shown.set(hostName(host), host);
    }
  }

  async #show({ hosts, seated }: Scene): Promise<void> {
    const wanted = new Map(seated);
    for (const host of hosts) for (const daemon of host.daemons) wanted.set(daemon, hostName(host));
    const stale = [...this.#session.pods].filter(([pod, { node }]) => !node || wanted.get(pod) !== node);
    if (stale.length > RESTART_ABOVE) {
      const old = this.#session;
      this.#session = new Session(this.#fixed, this.#ties);
      await old.process.stop();
    }
    const { pods, process } = this.#session;
    for (const [pod, sent] of stale) if (pods.delete(pod)) process.remove(sent);
    this.#showHosts(hosts);
    for (const [pod, node] of wanted)
      if (!pods.has(pod)) pods.set(pod, process.add(schedulablePod(pod, this.#snapshot), { node }));
    await this.#passBarrier();
  }

  async #passBarrier(): Promise<void> {
    const session = this.#session;
    const { process } = session;
    session.round++;
    process.api.emit("MODIFIED", barrierNode(session.round));
    process.api.emit("MODIFIED", barrierLimits(session.round));
    do {
      if (session.barrier) process.remove(session.barrier);
      session.barrier = process.add(barrierPod(session.round), { profile: "spread" });
      await process.settle();
    } while (!session.barrier.node);
  }

  #queued({ pod, home }: Request): Pod {
    const { spec, ...rest } = schedulablePod(pod, this.#snapshot);
    const nodeSelector = tolerates(spec.tolerations, BARRIER_TAINT)
      ? { ...spec.nodeSelector, ...REAL_NODE }
      : spec.nodeSelector;
    return { ...rest, spec: { ...spec, nodeSelector }, status: { nominatedNodeName: home } };
  }

  /** Tries each pod once, in order among those of one priority. Only the profile `preempt` has victims. */
  async place(
    scene: Scene,
    requests: readonly Request[],
    profile: Profile,
  ): Promise<{ decisions: Map<Pod, Decision>; victims: Pod[] }> {
    await this.#show(scene);
    const { pods, process } = this.#session;
    const decisions = new Map<Pod, Decision>();
    for (const request of requests.toSorted((a, b) => (b.pod.spec.priority ?? 0) - (a.pod.spec.priority ?? 0))) {
      const sent = process.add(this.#queued(request), { profile });
      pods.set(request.pod, sent);
      decisions.set(request.pod, sent);
    }
    await process.settle();
    const victims = process.victims.size === 0 ? [] : [...pods].filter(([, sent]) => process.victims.delete(sent));
    return { decisions, victims: victims.map(([pod]) => pod) };
  }

  async stop(): Promise<void> {
    await this.#session.process.stop();
    await this.#ties?.close();
  }
}
