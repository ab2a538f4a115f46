// Upgrades pools one after another, and looks for the smallest setting where a pool's own does harm.
import { type AzureRoom, type Limit, type Shortage, shortagesOf, surgeLimits } from "../../model/azure/surge-limits.ts";
import { inPlace, type Pace, pacesOf, surging } from "../../model/azure/upgrade-pace.ts";
import { workloadKey } from "../../model/kubernetes/pods.ts";
import type { Pool } from "../../model/stack/pool.ts";
import { isSpot, isSystem } from "../../model/stack/roles.ts";
import type { Stack } from "../../model/stack/stack.ts";
import { retryWaiting } from "../changes/drain.ts";
import { runningHosts } from "../changes/upgrade.ts";
import type { Programs } from "../programs/index.ts";
import { nearestThat } from "../search.ts";
import { simulate } from "../simulate.ts";
import type { World } from "../world.ts";
import { harmsOf, type Walk, walk } from "./walk.ts";
import { needsNoWalk, type Way, type Ways, waysOf } from "./ways.ts";

export interface Trial {
  pace: Pace;
  /** The one that harms the most workloads comes first. */
  walks: [Walk, ...Walk[]];
}

export interface PoolUpgrade {
  pool: Pool;
  nodes: number;
  declared: Trial;
  /** At the paces that AKS may take instead. */
  fallbacks: Trial[];
  /** Fallbacks that cannot do harm, and were not walked. */
  proven: Pace[];
  /** The declared pace does harm that another could avoid, or Azure has no room for its surge. */
  needsOtherPace: boolean;
  smallestPassing?: Pace;
}

export interface Upgrade {
  stack: Stack;
  start: World;
  /** Those that have nodes. */
  pools: PoolUpgrade[];
  shortages: Shortage[];
}

export interface UpgradeQuestion {
  stack: Stack;
  /** Agent pools, in the order of the stack. */
  pools: readonly Pool[];
  room: AzureRoom;
  onPool?(name: string): void;
}

const isAvoidablyHarmed = (one: Walk): boolean => harmsOf(one).some(({ isAvoidable }) => isAvoidable);
const harmedIn = (one: Walk): number => new Set(harmsOf(one).map(({ replica }) => workloadKey(replica.workload))).size;
const fails = ({ walks }: Trial): boolean => walks.some(isAvoidablyHarmed);

class PoolTrials {
  asReplaced?: World;
  readonly #done = new Map<string, Trial>();
  readonly #programs: Programs;
  readonly #world: World;
  readonly #pool: Pool;

  constructor(programs: Programs, world: World, pool: Pool) {
    [this.#programs, this.#world, this.#pool] = [programs, world, pool];
  }

  /** The start, with the pods that this walk's evictions brought. They may ask for more than those that run. */
  #learnFrom({ outcome: { fates } }: Walk): void {
    const replicas = [...this.#world.replicas].map(
      ([id, replica]) => [id, { ...replica, pod: fates.get(id)?.replica.pod ?? replica.pod }] as const,
    );
    this.asReplaced ??= { ...this.#world, replicas: new Map(replicas) };
  }

  async at(pace: Pace, stopsEarly = false): Promise<Trial> {
    const known = this.#done.get(JSON.stringify(pace));
    if (known) return known;
    const ways = (): Ways => waysOf(this.asReplaced ?? this.#world, this.#pool, pace);
    const take = (way: Way): Promise<Walk> =>
      walk(this.#programs, this.#world, { pool: this.#pool, pace, way, stopsEarly });
    const guessed = ways().worst;
    const first = await take(guessed[0] as Way);
    this.#learnFrom(first);
    const [{ worst, further }, walks] = [ways(), [first]];
    for (const way of [...worst.slice(worst.length === guessed.length ? 1 : 0), ...further]) {
      if ((stopsEarly || further.includes(way)) && walks.some(isAvoidablyHarmed)) break;
      walks.push(await take(way));
    }
    const trial = { pace, walks: walks.sort((a, b) => harmedIn(b) - harmedIn(a)) as Trial["walks"] };
    this.#done.set(JSON.stringify(pace), trial);
    return trial;
  }

  /** A pool that goes without surge is first tried without, and one that has surge is last tried so. */
  async smallestPassing(declared: Pace, mostSurge: number): Promise<Pace | undefined> {
    const passes = async (pace: Pace): Promise<boolean> => !fails(await this.at(pace, true));
    if (declared.surge === 0 && (await passes(inPlace(1)))) return inPlace(1);
    const surge = await nearestThat(1, mostSurge, (count) => passes(surging(count)));
    if (surge) return surging(surge);
    return !isSystem(this.#pool) && (await passes(inPlace(1))) ? inPlace(1) : undefined;
  }
}

/** The largest surge that Azure has room for, beside that of the other pools. */
function mostSurge(limits: readonly Limit[], others: ReadonlyMap<string, number>, name: string, nodes: number): number {
  const fits = (surge: number): boolean =>
    shortagesOf(limits, new Map([...others, [name, surge]])).every(({ pools }) => !pools.includes(name));
  return Array.from({ length: nodes }, (_, index) => index + 1).findLast(fits) ?? 0;
}

export async function upgradePools(programs: Programs, before: World, question: UpgradeQuestion): Promise<Upgrade> {
  const { stack, room, onPool } = question;
  const { world: start } = await simulate(programs, before, [retryWaiting]);
  const pools = question.pools.filter(({ name }) => runningHosts(start, name).length > 0);
  const nodes = start.hosts.map(({ node }) => node);
  const limits = surgeLimits(stack, nodes, room);
  const surges = new Map(
    pools.map((pool) => [pool.name, pacesOf(stack, pool, runningHosts(start, pool.name).length)[0].surge]),
  );
  const shortages = shortagesOf(limits, surges);
  // The pools that are short of room share it out in turn, so the system pool, which must surge, chooses first.
  const short = new Set(shortages.flatMap((shortage) => shortage.pools));
  for (const name of short) surges.delete(name);
  const upgrades: PoolUpgrade[] = [];
  let world = start;
  for (const pool of pools) {
    onPool?.(pool.name);
    const [trials, size] = [new PoolTrials(programs, world, pool), runningHosts(world, pool.name).length];
    const [pace, ...others] = pacesOf(stack, pool, size);
    const [declared, fallbacks] = [await trials.at(pace), [] as Trial[]];
    const isHarmless = harmedIn(declared.walks[0]) === 0;
    const proven = others.filter((other) => isHarmless && needsNoWalk(trials.asReplaced ?? world, pool, other));
    for (const other of others.filter((one) => !proven.includes(one))) fallbacks.push(await trials.at(other));
    const needsOtherPace = !isSpot(pool) && (fails(declared) || short.has(pool.name));
    const smallestPassing = needsOtherPace
      ? await trials.smallestPassing(pace, mostSurge(limits, surges, pool.name, size))
      : undefined;
    if (smallestPassing) surges.set(pool.name, smallestPassing.surge);
    upgrades.push({ pool, nodes: size, declared, fallbacks, proven, needsOtherPace, smallestPassing });
    // The next pool is not blamed for this one's harm.
    if (isHarmless) world = declared.walks[0].outcome.world;
  }
  return { stack, start, pools: upgrades, shortages };
}
