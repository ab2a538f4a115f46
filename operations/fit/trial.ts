// Asks the scheduler whether a pool's pods fit on a number of nodes.
import { isDeepStrictEqual } from "node:util";
import { groupBy } from "../../model/collections.ts";
import { type Host, hostName, lost, zoneOf } from "../../model/kubernetes/hosts.ts";
import { dependsOnOtherPods, podRequests, workloadKey } from "../../model/kubernetes/pods.ts";
import { parseUnits } from "../../model/kubernetes/quantity.ts";
import { allocatableOf, freePercent, RESOURCES, type Usage, usageOf } from "../../model/kubernetes/usage.ts";
import { claimsOf } from "../../model/kubernetes/volumes.ts";
import { placePods } from "../../rehearsal/changes/add-pods.ts";
import { inOrder, type Order } from "../../rehearsal/changes/order.ts";
import { onlyNodes } from "../../rehearsal/changes/set-nodes.ts";
import { type Change, type Failure, failuresOf } from "../../rehearsal/outcome.ts";
import type { Programs } from "../../rehearsal/programs/index.ts";
import { failureOnEmpty, firstThat, nearestThat } from "../../rehearsal/search.ts";
import { simulate } from "../../rehearsal/simulate.ts";
import { type Replica, replicasOn, type World } from "../../rehearsal/world.ts";
import type { PoolQuestion } from "./pool-question.ts";

export interface Demands {
  lose?: "node" | "zone";
  /** The percentage of CPU and of memory that must stay free. */
  headroom?: number;
}

export interface Answer {
  fits: boolean;
  /** The node or zone whose loss is the worst. */
  losing?: string;
  usage: Usage;
  podSlots: number;
  leftOver: Failure[];
  /** Where the scheduler put the pods. */
  world: World;
}

interface Loss {
  losing?: string;
  gone: Host[];
}

const MOST_NODES = 1000;

/** The losses that differ: each zone, or one node of each kind in each zone, the largest first. */
export function losses(hosts: readonly Host[], lose: Demands["lose"], special: ReadonlySet<string>): Loss[] {
  if (!lose || hosts.length === 0) return [{ gone: [] }];
  const size = (gone: Host[]): number =>
    usageOf(
      gone.map(({ node }) => node),
      [],
    ).cpu.allocatable;
  const kindOf = (host: Host): string =>
    special.has(hostName(host))
      ? hostName(host)
      : `${zoneOf(host)} ${allocatableOf(host.node).cpu} ${Math.round(allocatableOf(host.node).memory / 2 ** 30)}`;
  const options =
    lose === "zone"
      ? [...groupBy(hosts, zoneOf)].map(([zone, gone]) => ({
          losing: zone === "0" ? "its only zone" : `zone ${zone}`,
          gone,
        }))
      : [...new Map(hosts.map((host) => [kindOf(host), host])).values()].map((host) => ({
          losing: `node ${hostName(host)}`,
          gone: [host],
        }));
  return options.sort((a, b) => size(b.gone) - size(a.gone));
}

/** Pods that wait, and that no empty node of the pool would take. A pod that runs is never among them. */
async function hopelessIn(programs: Programs, { world, replicas, current, hostsAt }: PoolQuestion): Promise<Failure[]> {
  const likeness = ({ workload, pod }: Replica): string =>
    JSON.stringify([
      workloadKey(workload),
      podRequests(pod),
      claimsOf(pod),
      pod.spec.nodeSelector,
      pod.spec.tolerations,
    ]);
  const hopeless: Failure[] = [];
  for (const alike of groupBy(
    replicas.filter(({ node }) => !node),
    likeness,
  ).values()) {
    const first = alike[0] as Replica;
    const failure = await failureOnEmpty(programs, world, hostsAt(current.length + 3), first);
    if (failure && (await failureOnEmpty(programs, world, current, first)))
      hopeless.push(...alike.map((replica) => ({ ...failure, replica })));
  }
  return hopeless;
}

/** Takes no new pod, whatever that tolerates. */
const closed = ({ node }: Host): Host => ({
  node: { ...node, spec: { ...node.spec, unschedulable: true }, status: { allocatable: { pods: "0" } } },
  daemons: [],
  volumeLimits: {},
});

export class Trial {
  /** They are left out of every verdict. */
  readonly hopeless: readonly Failure[];
  readonly replicas: readonly Replica[];
  readonly #programs: Programs;
  readonly #question: PoolQuestion;
  readonly #demands: Demands;
  /** The other pools and their pods, which matter only where a pod's place depends on other pods. */
  readonly #around: World;

  static async of(programs: Programs, question: PoolQuestion, demands: Demands): Promise<Trial> {
    return new Trial(programs, question, demands, await hopelessIn(programs, question));
  }

  private constructor(programs: Programs, question: PoolQuestion, demands: Demands, hopeless: readonly Failure[]) {
    [this.#programs, this.#question, this.#demands, this.hopeless] = [programs, question, demands, hopeless];
    const [excused, asked] = [
      new Set(hopeless.map(({ replica }) => replica.id)),
      new Set(question.replicas.map(({ id }) => id)),
    ];
    this.replicas = question.replicas.filter(({ id }) => !excused.has(id));
    const neighbours = replicasOn(question.world, question.others).filter(({ id }) => !asked.has(id));
    const matters =
      this.replicas.some(({ pod }) => dependsOnOtherPods(pod)) ||
      neighbours.some(
        ({ pod }) => pod.spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.length,
      );
    this.#around = {
      ...question.world,
      stack: undefined,
      hosts: matters ? question.others.map(closed) : [],
      replicas: new Map((matters ? neighbours : []).map((replica) => [replica.id, replica])),
    };
  }

  #bySums(hosts: readonly Host[], { gone, losing }: Loss): Omit<Answer, "world"> {
    const left = hosts.filter((host) => !gone.includes(host));
    const usage = usageOf(
      left.map(({ node }) => node),
      [...left.flatMap(({ daemons }) => daemons), ...this.replicas.map(({ pod }) => pod)],
    );
    const podSlots = left.reduce((slots, { node }) => slots + parseUnits(node.status?.allocatable?.pods ?? 110), 0);
    const hasRoom = (resource: "cpu" | "memory"): boolean =>
      usage[resource].requested <= usage[resource].allocatable &&
      freePercent(usage[resource]) >= (this.#demands.headroom ?? 0);
    return { fits: RESOURCES.every(hasRoom) && usage.pods <= podSlots, losing, usage, podSlots, leftOver: [] };
  }

  async #answer(before: World, hosts: readonly Host[], loss: Loss, change: Change): Promise<Answer> {
    const standing = hosts.map((host) => (loss.gone.includes(host) ? lost(host) : host));
    const outcome = await simulate(this.#programs, before, [onlyNodes([...standing, ...this.#around.hosts]), change]);
    const [leftOver, sums] = [failuresOf(outcome), this.#bySums(hosts, loss)];
    return { ...sums, fits: sums.fits && leftOver.length === 0, leftOver, world: outcome.world };
  }

  #rehearse(hosts: readonly Host[], loss: Loss, order: Order): Promise<Answer> {
    return this.#answer(this.#around, hosts, loss, placePods(inOrder(this.replicas, order)));
  }

  /** With nothing lost. The pods that run on these nodes stay, and only the others are placed. */
  staying(hosts: readonly Host[], order: Order = "largest first"): Promise<Answer> {
    const names = new Set(hosts.map(hostName));
    // A pod that is to grow must find the room first, on its own node if it can.
    const stays = ({ node = "", pod, origin }: Replica): boolean =>
      names.has(node) && isDeepStrictEqual(podRequests(pod), podRequests(origin));
    const seated = this.replicas.filter(stays).map((replica) => [replica.id, replica] as const);
    const others = this.replicas
      .filter((replica) => !stays(replica))
      .map((replica) => ({ ...replica, home: names.has(replica.node ?? "") ? replica.node : undefined }));
    const before = { ...this.#around, replicas: new Map([...this.#around.replicas, ...seated]) };
    return this.#answer(before, hosts, { gone: [] }, placePods(inOrder(others, order)));
  }

  /** The worst case on this many nodes. */
  on(count: number, order?: Order): Promise<Answer> {
    return this.onHosts(this.#question.hostsAt(count), order);
  }

  async onHosts(hosts: readonly Host[], order: Order = "largest first"): Promise<Answer> {
    const [first = { gone: [] }, ...rest] = losses(hosts, this.#demands.lose, this.#question.irreplaceable);
    let worst = await this.#rehearse(hosts, first, order);
    for (const loss of rest) {
      if (!worst.fits) break;
      const answer = await this.#rehearse(hosts, loss, order);
      if (!answer.fits) worst = answer;
    }
    return worst;
  }

  #fitsBySums(count: number): boolean {
    const hosts = this.#question.hostsAt(count);
    return losses(hosts, this.#demands.lose, this.#question.irreplaceable).every(
      (loss) => this.#bySums(hosts, loss).fits,
    );
  }

  /** The fewest nodes that fit, given the answer for `count`. Sums rule out the small counts for free. */
  async smallest(count: number, fits: boolean): Promise<number | undefined> {
    const most = fits ? count : Math.min(MOST_NODES, Math.max(count + 1, 3 * this.replicas.length + 3));
    const low = await firstThat(fits ? 1 : count + 1, most + 1, (nodes) => this.#fitsBySums(nodes));
    const found = await nearestThat(
      low,
      most,
      async (nodes) => (fits && nodes === count) || (await this.on(nodes)).fits,
    );
    return found ?? (fits ? count : undefined);
  }
}
