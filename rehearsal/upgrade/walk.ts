// One pool's upgrade, wave by wave, in one of the ways that Azure may take.
import type { Pace } from "../../model/azure/upgrade-pace.ts";
import { accepts, copyOf, type Host, hostName } from "../../model/kubernetes/hosts.ts";
import { isTooLarge } from "../../model/kubernetes/reasons.ts";
import { reachesVolumes } from "../../model/kubernetes/volumes.ts";
import type { Pool } from "../../model/stack/pool.ts";
import { isSpot } from "../../model/stack/roles.ts";
import { retryWaiting } from "../changes/drain.ts";
import { addNodes, drainTogether, reimaged, surgeHosts, takeDown } from "../changes/upgrade.ts";
import { type Change, type Failure, type Fate, failuresOf, type Outcome } from "../outcome.ts";
import type { Programs } from "../programs/index.ts";
import { simulate } from "../simulate.ts";
import { type PodId, type Replica, replicasOn, stageIn, type World } from "../world.ts";
import { type Harm, starvedBy } from "./harm.ts";
import type { Way } from "./ways.ts";

export interface Wave {
  number: number;
  added: readonly Host[];
  drained: readonly Host[];
  /** The last wave of a pool with surge deletes its nodes. The others reimage theirs. */
  deletes: boolean;
  evicted: number;
  harms: Harm[];
  /** Pods that tolerate the cordon, and came back to a node that was being drained. */
  returned: Replica[];
}

export interface Walk {
  waves: Wave[];
  outcome: Outcome;
}

class Walker {
  readonly fates = new Map<PodId, Fate>();
  readonly grown = new Map<string, string[]>();
  world: World;
  readonly #programs: Programs;
  readonly #start: World;
  readonly #pool: Pool;
  readonly #way: Way;

  constructor(programs: Programs, start: World, pool: Pool, way: Way) {
    [this.#programs, this.#start, this.#pool, this.#way] = [programs, start, pool, way];
    // Azure does not say that the autoscaler grows a pool while it is being upgraded.
    this.world = { ...start, pools: start.pools.filter(({ name }) => name !== pool.name) };
  }

  async apply(changes: readonly Change[]): Promise<Outcome> {
    const outcome = await simulate(this.#programs, this.world, changes);
    this.world = outcome.world;
    for (const [id, fate] of outcome.fates) this.fates.set(id, fate);
    for (const [name, nodes] of outcome.grown) this.grown.set(name, [...(this.grown.get(name) ?? []), ...nodes]);
    return outcome;
  }

  #reimaged = (host: Host): Host => reimaged(host, this.#way.hosts, this.#pool);

  #ran = ({ replica }: { replica: Replica }): boolean => stageIn(this.#start, replica) === "running";

  #harmOf = ({ replica, kind, reason }: Failure): Harm => {
    const home = this.#way.hosts.find((host) => hostName(host) === this.#start.replicas.get(replica.id)?.node);
    const takes = ({ node }: Host): boolean =>
      accepts(node, replica.pod) && reachesVolumes(node, replica.pod, this.world.snapshot);
    const isPinned = kind === "stranded" && home && takes(home) && !takes(copyOf(this.#reimaged(home), "another"));
    const wantsRoom = kind === "stranded" && "pools" in reason && reason.kind !== "taint" && !isTooLarge(reason);
    return { replica, kind, reason, isAvoidable: wantsRoom && !isPinned, isPinned };
  };

  async wave(number: number, added: readonly Host[], drained: readonly Host[], deletes: boolean): Promise<Wave> {
    const evicted = replicasOn(this.world, drained);
    const drain = await this.apply([drainTogether(drained, this.#way.sorted)]);
    const returned = replicasOn(this.world, drained);
    const waiting = this.#waiting();
    // Nothing drains a spot node: its pods get a notice, and budgets do not count.
    const [blocked, starved] = isSpot(this.#pool)
      ? [[], []]
      : [
          [...drain.blocked.values()].filter(this.#ran),
          starvedBy(
            waiting.map(({ replica }) => replica),
            evicted,
            this.world.snapshot,
          ),
        ];
    const end = await this.apply([takeDown(drained, deletes ? [] : drained.map(this.#reimaged)), retryWaiting]);
    // A surge node goes as soon as it is empty, so a pod that only its presence holds back does not wait.
    const isPassing = ({ replica }: Failure): boolean =>
      deletes && starved.length === 0 && this.world.replicas.get(replica.id)?.node !== undefined;
    const failures = [...failuresOf(end), ...waiting, ...failuresOf(drain)].filter(
      (failure) => this.#ran(failure) && !isPassing(failure),
    );
    const harms = [
      ...[...new Map(failures.map((failure) => [failure.replica.id, failure])).values()].map(this.#harmOf),
      ...blocked.map((one): Harm => ({ ...one, kind: "blocked", isAvoidable: false })),
      ...starved,
    ];
    return { number, added, drained, deletes, evicted: evicted.length, harms, returned };
  }

  /** The pods that ran, and now wait for a node. */
  #waiting(): Failure[] {
    const { replicas } = this.world;
    return [...this.fates.values()].filter(
      (fate): fate is Failure => fate.kind === "stranded" && replicas.has(fate.replica.id) && this.#ran(fate),
    );
  }
}

/** With `stopsEarly`, the walk ends at the first harm that other waves could avoid. */
export async function walk(
  programs: Programs,
  start: World,
  { pool, pace, way, stopsEarly }: { pool: Pool; pace: Pace; way: Way; stopsEarly: boolean },
): Promise<Walk> {
  const [walker, waves] = [new Walker(programs, start, pool, way), [] as Wave[]];
  const surge = surgeHosts(start, pool, pace.surge, way.surgeZones);
  const groups = Array.from({ length: Math.ceil(way.hosts.length / pace.atOnce) }, (_, index) =>
    way.hosts.slice(index * pace.atOnce, (index + 1) * pace.atOnce),
  );
  // Pods that wait already are the first to take the new room.
  await walker.apply([addNodes(surge), retryWaiting]);
  for (const drained of surge.length > 0 ? [...groups, surge] : groups) {
    const wave = await walker.wave(waves.length + 1, waves.length === 0 ? surge : [], drained, drained === surge);
    waves.push(wave);
    if (stopsEarly && wave.harms.some(({ isAvoidable }) => isAvoidable)) break;
  }
  const { world, fates, grown } = walker;
  return { waves, outcome: { world: { ...world, pools: start.pools }, fates, grown, blocked: new Map() } };
}

export const harmsOf = ({ waves }: Walk): Harm[] => waves.flatMap(({ harms }) => harms);
