// Applies changes in order. At each: find the pods that lose their place, admit their replacements, and schedule them.
import { refusesPremiumDisks } from "../model/azure/disks.ts";
import { poolNameOf } from "../model/azure/node-pool.ts";
import { groupBy } from "../model/collections.ts";
import { evictionJudge } from "../model/kubernetes/budgets.ts";
import { accepts, type Host, hostName, isUsable } from "../model/kubernetes/hosts.ts";
import { type Node, type Pod, qualifiedName } from "../model/kubernetes/objects.ts";
import { dependsOnOtherPods, isRecreated } from "../model/kubernetes/pods.ts";
import type { Reason } from "../model/kubernetes/reasons.ts";
import type { Snapshot } from "../model/kubernetes/snapshot.ts";
import { isJobsLastTry, isTiedToNode } from "../model/kubernetes/templates.ts";
import { hasPremiumDisk, reachesVolumes } from "../model/kubernetes/volumes.ts";
import { LABEL } from "../model/well-known.ts";
import { type NewPod, newPods } from "./new-pods.ts";
import type { Change, Fate, Outcome, Step, When } from "./outcome.ts";
import { place, type Waiting } from "./placing.ts";
import type { Programs } from "./programs/index.ts";
import { exceededQuota } from "./quotas.ts";
import { asksForNoMore } from "./room.ts";
import { type PodId, placeholderFor, type Replica, type World, withoutReplicas } from "./world.ts";

function whyNotRecreated(pod: Pod, snapshot: Snapshot): "no-controller" | "tied-to-node" | "last-try" | undefined {
  if (!isRecreated(pod)) return "no-controller";
  if (isTiedToNode(pod, snapshot)) return "tied-to-node";
  return isJobsLastTry(pod, snapshot) ? "last-try" : undefined;
}

const sizeOf = (node?: Node): string => node?.metadata.labels?.[LABEL.instanceType] ?? "";

class Simulation {
  world: World;
  readonly fates = new Map<PodId, Fate>();
  readonly blocked = new Map<PodId, { replica: Replica; reason: Reason }>();
  readonly grown = new Map<string, string[]>();
  readonly #programs: Programs;
  #judge?: ReturnType<typeof evictionJudge>;

  constructor(programs: Programs, world: World) {
    [this.#programs, this.world] = [programs, world];
  }

  async apply(changes: readonly Change[]): Promise<void> {
    for (const change of changes) {
      const next = change(this.world);
      await (Array.isArray(next) ? this.apply(next) : this.#step(next));
    }
  }

  /** A pod that went now is remembered so, whatever happens to it later. */
  #when({ id }: Replica, when: When): When {
    const earlier = this.fates.get(id);
    return earlier?.kind === "moves" && earlier.when === "now" ? "now" : when;
  }

  #drop(gone: readonly Replica[]): void {
    this.world = withoutReplicas(this.world, gone);
  }

  #checkBudgets(evicted: readonly Replica[]): void {
    if (evicted.length === 0) return;
    this.#judge ??= evictionJudge(this.world.snapshot);
    const open = new Set(this.world.hosts.filter(isUsable).map(hostName));
    const isOnOpenNode = (pod: Pod): boolean => open.has(this.world.replicas.get(qualifiedName(pod))?.node ?? "");
    for (const replica of evicted) {
      const reason = this.#judge(replica.origin, isOnOpenNode);
      if (reason) this.blocked.set(replica.id, { replica, reason });
    }
  }

  /** Leaves out the pods that nothing makes again, or not anywhere else. */
  #recreated(lost: readonly Replica[]): Replica[] {
    const gone = lost.filter((replica) => {
      const kind = whyNotRecreated(replica.origin, this.world.snapshot);
      if (kind) this.fates.set(replica.id, { replica, when: "now", kind: "stranded", reason: { kind } });
      return kind;
    });
    this.#drop(gone);
    return lost.filter(({ id }) => this.world.replicas.has(id));
  }

  /** The replicas with the pods that admission gives them. Those that it refuses get their fate here. */
  async #admitted(
    written: readonly Replica[],
    when: When,
    shaped: readonly Replica[] = [],
  ): Promise<Map<Replica, Pod>> {
    const [{ snapshot, hosts }, replicas] = [this.world, [...written, ...shaped]];
    if (replicas.length === 0) return new Map();
    // The stack's policies leave a DaemonSet's pods alone, and quotas do not.
    const governed = written.filter(({ workload }) => workload.kind !== "DaemonSet");
    const answers = await newPods(this.#programs.apiServer, this.world, governed);
    const made = new Map(governed.map((replica, index) => [replica, answers[index]]));
    const [admitted, refused] = [new Map<Replica, Pod>(), [] as Replica[]];
    const everyPod = (): [unknown, Pod][] => [
      ...[...this.world.replicas].map(([id, { pod }]): [unknown, Pod] => [id, pod]),
      ...hosts.flatMap(({ daemons }) => daemons.map((pod): [unknown, Pod] => [pod, pod])),
    ];
    const counted = groupBy(
      snapshot.all("ResourceQuota").length > 0 ? everyPod() : [],
      ([, pod]) => pod.metadata.namespace,
    );
    const inUse = new Map([...counted].map(([namespace, pods]) => [namespace, new Map(pods)]));
    for (const replica of replicas) {
      const { pod, refusal }: NewPod = made.get(replica) ?? { pod: replica.pod };
      const { namespace } = replica.workload;
      const others = inUse.get(namespace) ?? new Map<unknown, Pod>();
      inUse.set(namespace, others);
      others.delete(replica.id);
      const reason = pod
        ? exceededQuota(pod, snapshot.inNamespace("ResourceQuota", namespace), () => [...others.values()])
        : refusal;
      if (pod && !reason) admitted.set(replica, pod);
      if (reason) this.fates.set(replica.id, { replica, when, kind: "refused", reason });
      if (reason && when === "now") refused.push(replica);
      else others.set(replica.id, admitted.get(replica) ?? replica.pod);
    }
    this.#drop(refused);
    return admitted;
  }

  #hold(replicas: readonly Replica[]): void {
    const held = replicas.map(({ pod, node = "" }) => [placeholderFor(pod), node] as const);
    if (held.length > 0) this.world = { ...this.world, held: new Map([...this.world.held, ...held]) };
  }

  /** Pods restart in no set order, so one that leaves its node makes no room there for another. */
  async #restart(replicas: readonly Replica[]): Promise<void> {
    const { snapshot, hosts } = this.world;
    const homes = new Map(hosts.map((host) => [hostName(host), host]));
    const restarted = replicas.filter(
      ({ origin, node = "" }) => homes.has(node) && isRecreated(origin) && !isTiedToNode(origin, snapshot),
    );
    const groups = groupBy(await this.#admitted(restarted, "at its next restart"), ([replica, pod]) => {
      const home = homes.get(replica.node ?? "") as Host;
      if (!isUsable(home) || !accepts(home.node, pod) || !reachesVolumes(home.node, pod, snapshot)) return "leaves";
      if (!asksForNoMore(replica.pod, pod)) return "grows";
      return dependsOnOtherPods(pod) ? "needs others" : "stays";
    });
    for (const name of ["needs others", "grows", "leaves"] as const) {
      const group = groups.get(name) ?? [];
      const old = group.map(([replica]) => replica);
      if (name === "leaves") this.#hold(old);
      await this.#place(
        group.map(([replica, pod]) => ({ ...replica, pod, home: replica.node })),
        "at its next restart",
      );
      if (name !== "leaves") this.#hold(old.filter(({ id, node }) => this.world.replicas.get(id)?.node !== node));
    }
  }

  async #step(
    { world, lost = [], evicted = [], restarted = [], created = [], admitted = [], queued = [] }: Step,
    when: When = "now",
  ): Promise<void> {
    this.world = world;
    this.#checkBudgets(evicted);
    const made = await this.#admitted([...created, ...this.#recreated([...lost, ...evicted])], "now", admitted);
    const waiting = [...queued, ...[...made].map(([replica, pod]) => ({ ...replica, pod }))];
    await this.#place(waiting, when);
    if (restarted.length > 0) await this.#restart(restarted);
  }

  async #place(waiting: readonly Waiting[], when: When): Promise<void> {
    if (waiting.length === 0) return;
    const { world, leftOver, preempted, added } = await place(this.#programs.scheduler, this.world, waiting);
    this.world = world;
    for (const [pool = "", hosts] of groupBy(added, ({ node }) => poolNameOf(node)))
      this.grown.set(pool, [...(this.grown.get(pool) ?? []), ...hosts.map(hostName)]);
    const sizes = new Map(world.hosts.map(({ node }) => [node.metadata.name, sizeOf(node)]));
    for (const replica of waiting) {
      const to = world.replicas.get(replica.id)?.node ?? "";
      const vmSize = sizes.get(to) ?? "";
      // The scheduler does not know a disk's type, so such a pod gets its node and never starts.
      const isUnfit =
        refusesPremiumDisks(vmSize) &&
        vmSize !== sizeOf(world.snapshot.find("Node", replica.origin.spec.nodeName)) &&
        hasPremiumDisk(replica.pod, world.snapshot);
      const reason = leftOver.get(replica) ?? (isUnfit ? ({ kind: "disk-type", vmSize } as const) : undefined);
      if (reason) this.fates.set(replica.id, { replica, when, kind: "stranded", reason });
      else if (to && to !== replica.home)
        this.fates.set(replica.id, { replica, when: this.#when(replica, when), kind: "moves", to });
    }
    if (preempted.length > 0) await this.#step({ world, lost: preempted }, when);
  }
}

export async function simulate(programs: Programs, before: World, changes: readonly Change[]): Promise<Outcome> {
  const simulation = new Simulation(programs, before);
  await simulation.apply(changes);
  const { world, fates, blocked, grown } = simulation;
  return { world, fates, blocked, grown };
}
