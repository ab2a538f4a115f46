// Asks the scheduler whether a pool's pods fit on a number of nodes.
import { groupBy, unique } from "../../model/collections.ts";
import { accepts, copyOf, type Host, hostName, lost, resized, zoneOf } from "../../model/kubernetes/hosts.ts";
import type { Pod } from "../../model/kubernetes/objects.ts";
import { podRequests, workloadKey, workloadOf } from "../../model/kubernetes/pods.ts";
import { parseUnits } from "../../model/kubernetes/quantity.ts";
import { allocatableOf, freePercent, RESOURCES, type Usage, usageOf } from "../../model/kubernetes/usage.ts";
import { claimsOf } from "../../model/kubernetes/volumes.ts";
import type { Rehearsal } from "../../rehearsal/rehearsal.ts";
import type { PoolQuestion } from "./pool-question.ts";

export interface Demands {
  lose?: "node" | "zone";
  /** The percentage of CPU and of memory that must stay free. */
  headroom?: number;
}

export interface Outcome {
  fits: boolean;
  /** The node or zone whose loss is the worst. */
  losing?: string;
  usage: Usage;
  podSlots: number;
  leftOver: Map<Pod, string>;
}

interface Loss {
  losing?: string;
  gone: Host[];
}

const MOST_NODES = 1000;

/** The losses that differ: each zone, or one node of each kind in each zone, the largest first. */
function losses(hosts: readonly Host[], lose: Demands["lose"], special: ReadonlySet<string>): Loss[] {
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

export class Trial {
  /** Pods that no number of nodes would help, with the reason. They are left out of every verdict. */
  readonly hopeless = new Map<Pod, string>();
  readonly #rehearsal: Rehearsal;
  readonly #question: PoolQuestion;
  readonly #demands: Demands;
  readonly #probed = new Set<Pod>();
  #spares = 0;
  #sawWhole = false;

  constructor(rehearsal: Rehearsal, question: PoolQuestion, demands: Demands) {
    [this.#rehearsal, this.#question, this.#demands] = [rehearsal, question, demands];
  }

  get pods(): Pod[] {
    return this.#question.pods.filter((pod) => !this.hopeless.has(pod));
  }

  /** Offers each kind of left-over pod an empty node in every zone, beside the pods that were just placed. */
  async #probe(leftOver: readonly Pod[]): Promise<void> {
    const likeness = (pod: Pod): string =>
      JSON.stringify([
        workloadKey(workloadOf(pod)),
        podRequests(pod),
        claimsOf(pod),
        pod.spec.nodeSelector,
        pod.spec.tolerations,
      ]);
    const kinds = [
      ...groupBy(
        leftOver.filter((pod) => !this.#probed.has(pod)),
        likeness,
      ).values(),
    ];
    if (kinds.length === 0) return;
    const { current, proposed } = this.#question;
    const models = unique([current, proposed]).flatMap((all) => [
      ...new Map(all.map((host) => [zoneOf(host), host])).values(),
    ]);
    const hosts = kinds.flatMap(() => models.map((model) => copyOf(model, `spare-${this.#spares++}`)));
    const answer = await this.#rehearsal.placeMore({ hosts, moving: kinds.flatMap((pods) => pods.slice(0, 1)) });
    for (const pods of kinds) {
      const reason = pods[0] && answer.leftOver.get(pods[0]);
      for (const pod of pods) {
        this.#probed.add(pod);
        // A pod that rightly has a node today can lose it only by the change.
        const own = current.find((host) => hostName(host) === pod.spec.nodeName);
        const isAtHome = pod.spec.nodeName && (!own || accepts(own.node, pod));
        if (reason && !isAtHome) this.hopeless.set(pod, reason);
      }
    }
  }

  #bySums(hosts: readonly Host[], { gone, losing }: Loss): Outcome {
    const left = hosts.filter((host) => !gone.includes(host));
    const usage = usageOf(
      left.map(({ node }) => node),
      [...left.flatMap(({ daemons }) => daemons), ...this.pods],
    );
    const podSlots = left.reduce((slots, { node }) => slots + parseUnits(node.status?.allocatable?.pods ?? 110), 0);
    const hasRoom = (resource: "cpu" | "memory"): boolean =>
      usage[resource].requested <= usage[resource].allocatable &&
      freePercent(usage[resource]) >= (this.#demands.headroom ?? 0);
    return { fits: RESOURCES.every(hasRoom) && usage.pods <= podSlots, losing, usage, podSlots, leftOver: new Map() };
  }

  async #rehearse(hosts: readonly Host[], loss: Loss, smallestFirst: boolean): Promise<Outcome> {
    const { others } = this.#question;
    const scene = {
      hosts: [...hosts.map((host) => (loss.gone.includes(host) ? lost(host) : host)), ...others.hosts],
      staying: others.staying,
    };
    const { leftOver } = await this.#rehearsal.place({ ...scene, moving: this.pods, smallestFirst });
    if (loss.gone.length === 0) await this.#probe([...leftOver.keys()]);
    for (const pod of leftOver.keys()) {
      // The first reason is about the real pool, without our spare nodes.
      if (this.hopeless.has(pod)) this.hopeless.set(pod, leftOver.get(pod) ?? "");
    }
    const counted = new Map([...leftOver].filter(([pod]) => !this.hopeless.has(pod)));
    const sums = this.#bySums(hosts, loss);
    return { ...sums, fits: sums.fits && counted.size === 0, leftOver: counted };
  }

  /** The worst case on this many nodes. */
  async on(count: number, smallestFirst = false): Promise<Outcome> {
    const hosts = resized(this.#question.proposed, count);
    const [first = { gone: [] }, ...rest] = losses(hosts, this.#demands.lose, this.#question.irreplaceable);
    // What is hopeless is settled with nothing lost, or a lost zone would excuse the pods that it strands.
    if (first.gone.length > 0 && !this.#sawWhole) await this.#rehearse(hosts, { gone: [] }, false);
    this.#sawWhole = true;
    let worst = await this.#rehearse(hosts, first, smallestFirst);
    for (const loss of rest) {
      if (!worst.fits) break;
      const outcome = await this.#rehearse(hosts, loss, smallestFirst);
      if (!outcome.fits) worst = outcome;
    }
    return worst;
  }

  #fitsBySums(count: number): boolean {
    const hosts = resized(this.#question.proposed, count);
    return losses(hosts, this.#demands.lose, this.#question.irreplaceable).every(
      (loss) => this.#bySums(hosts, loss).fits,
    );
  }

  /** The fewest nodes that fit, given the answer for `count`. Sums rule out the small counts for free. */
  async smallest(count: number, fits: boolean): Promise<number | undefined> {
    const most = fits ? count : Math.min(MOST_NODES, Math.max(count + 1, 3 * this.pods.length + 3));
    let low = await firstThat(fits ? 1 : count + 1, most + 1, async (nodes) => this.#fitsBySums(nodes));
    const works = async (nodes: number): Promise<boolean> => (fits && nodes === count) || (await this.on(nodes)).fits;
    for (let step = 1; low <= most; step *= 4) {
      const high = Math.min(low + step - 1, most);
      if (await works(high)) return firstThat(low, high, works);
      low = high + 1;
    }
    return fits ? count : undefined;
  }
}

/** The first number from `low` for which `holds` is true, taking it to be true at `high`. */
async function firstThat(low: number, high: number, holds: (value: number) => Promise<boolean>): Promise<number> {
  if (low >= high) return high;
  const middle = Math.floor((low + high) / 2);
  return (await holds(middle)) ? firstThat(low, middle, holds) : firstThat(middle + 1, high, holds);
}
