// Rehearses a cluster with a change and without it, so that the change is blamed only for what differs.
import { isDeepStrictEqual } from "node:util";
import { poolLabelOf, poolNameOf } from "../model/azure/node-pool.ts";
import { groupBy } from "../model/collections.ts";
import { hostName } from "../model/kubernetes/hosts.ts";
import { isAboutRoom, isTooLarge, poolsIn, type Reason } from "../model/kubernetes/reasons.ts";
import { inTrials } from "./chance/trials.ts";
import { retryWaiting } from "./changes/drain.ts";
import type { Order } from "./changes/order.ts";
import { restartAll } from "./changes/restart.ts";
import { nextPods, peakPods } from "./future-pods.ts";
import { type Change, type Failure, type Fate, failuresOf, type Outcome } from "./outcome.ts";
import type { Programs } from "./programs/index.ts";
import { placementOf } from "./programs/scheduler-objects.ts";
import { failuresAlone, keyOf, keysOf } from "./search.ts";
import { simulate } from "./simulate.ts";
import { rolloutFailures } from "./surge.ts";
import { stageIn, type World, withDrainedPoolsOpen } from "./world.ts";

/**
 * Which pod a failure is about: one that runs or waits now, one that the change makes, the next one of a workload
 * that runs none, one that an HPA may add, or the extra one with which a rollout starts. With `update`, it is
 * about the workload itself, when it is next applied.
 */
export type Stage = "running" | "waiting" | "new" | "next" | "peak" | "surge" | "update";

export type Trouble = Failure & {
  stage: Stage;
  /** It holds without the change too. */
  isOlder: boolean;
  /** It fails in some runs only, by the order of pods and the scheduler's ties. */
  isChancy?: boolean;
};
export type Move = Extract<Fate, { kind: "moves" }>;

export interface Comparison {
  /** Both once every pod has restarted. */
  before: Outcome;
  after: Outcome;
  troubles: Trouble[];
  /** The moves that the change causes. */
  moves: Move[];
  /** The workloads with little room for which a large cluster left time for only a few trials. */
  seldomTried?: string[];
}

export interface Proposal {
  /** What it does, when pods that are evicted at once come back in this order. */
  changesIn: (order: Order) => readonly Change[];
  /** The names of the pools that it alters. */
  touched: ReadonlySet<string>;
}

type Staged = Failure & { stage: Stage };

const causeOf = (reason: Reason): unknown =>
  isAboutRoom(reason) ? "room" : [reason.kind, reason.kind === "policy" && reason.policy];
/** Among victims of one priority and pool, the scheduler's ties choose. */
const likenessOf = ({ replica, stage, reason, victim }: Staged): string =>
  JSON.stringify([keyOf(replica), stage, victim ? [victim.pod.spec.priority ?? 0, poolsIn(reason)] : causeOf(reason)]);

/** A pod that an HPA or a rollout may add only gets a warning. One that a rollout puts out for good is an error. */
export const isSevere = ({ stage, victim }: Staged): boolean =>
  stage !== "peak" && (stage !== "surge" || victim !== undefined);

const staged = (outcome: Outcome, start: World): Staged[] =>
  failuresOf(outcome).map((failure) => ({ ...failure, stage: stageIn(start, failure.replica) }));

/** Failures of pods that do not exist yet. They are worked out from `start`, so both sides are asked the same. */
async function futureFailures(programs: Programs, start: World, world: World): Promise<Staged[]> {
  const at = (stage: Stage, failures: Failure[]): Staged[] => failures.map((failure) => ({ ...failure, stage }));
  return [
    ...at("next", await failuresAlone(programs, world, nextPods(start))),
    ...at("peak", await failuresAlone(programs, world, peakPods(start))),
    ...at("surge", await rolloutFailures(programs, start, world)),
  ];
}

class Blame {
  readonly moves: Move[];
  readonly #before: Outcome;
  readonly #start: World;
  readonly #older: Map<string, Staged[]>;
  /** The labels of the pools that the change alters, or sends pods to. */
  readonly #disturbed: Set<string>;

  constructor(start: World, before: Outcome, older: readonly Staged[], after: Outcome, touched: ReadonlySet<string>) {
    [this.#start, this.#before, this.#older] = [start, before, groupBy(older, likenessOf)];
    const hosts = [...before.world.hosts, ...after.world.hosts];
    const labels = new Map(hosts.map((host) => [hostName(host), poolLabelOf(host.node, after.world.poolLabel)]));
    this.moves = [...after.fates.values()].filter((fate): fate is Move => {
      const anyway = before.fates.get(fate.replica.id);
      return (
        fate.kind === "moves" &&
        (fate.when === "now" || anyway?.kind !== "moves" || labels.get(anyway.to) !== labels.get(fate.to))
      );
    });
    const altered = hosts.filter(({ node }) => touched.has(poolNameOf(node) ?? "")).map(hostName);
    const declared = [...start.pools, ...after.world.pools].filter(({ name }) => touched.has(name));
    this.#disturbed = new Set([
      ...[...altered, ...this.moves.map(({ to }) => to)].flatMap((name) => labels.get(name) ?? []),
      ...declared.flatMap(({ nodeLabels }) => nodeLabels[after.world.poolLabel] ?? []),
    ]);
  }

  /** In a pool that the change leaves alone, who gets the last room is the scheduler's tie-break. */
  #isLuck(failure: Staged): boolean {
    const [pools, anyway] = [poolsIn(failure.reason), this.#before.fates.get(failure.replica.id)];
    if (!isAboutRoom(failure.reason) || pools.some((label) => this.#disturbed.has(label))) return false;
    if (anyway?.kind !== "moves")
      return isDeepStrictEqual(
        this.#older
          .get(likenessOf(failure))
          ?.slice(0, 1)
          .map(({ reason }) => poolsIn(reason)),
        [pools],
      );
    const host = this.#before.world.hosts.find((one) => hostName(one) === anyway.to);
    const asksTheSame = isDeepStrictEqual(placementOf(anyway.replica.pod.spec), placementOf(failure.replica.pod.spec));
    return asksTheSame && host !== undefined && pools.includes(poolLabelOf(host.node, this.#start.poolLabel));
  }

  troubles(failures: readonly Staged[]): Trouble[] {
    const alike = groupBy(failures, likenessOf);
    return failures.map((failure) => {
      const { stage, when } = failure;
      const losesItsNode = stage === "new" || (stage === "running" && when === "now");
      const older = this.#older.get(likenessOf(failure)) ?? [];
      // A passing shortage does not excuse a lasting one.
      const isForGood = isTooLarge(failure.reason) && !older.some(({ reason }) => isTooLarge(reason));
      const isNoWorse = !isForGood && older.length >= (alike.get(likenessOf(failure))?.length ?? 0);
      return { ...failure, isOlder: stage === "waiting" || (!losesItsNode && (isNoWorse || this.#isLuck(failure))) };
    });
  }
}

export async function compare(programs: Programs, world: World, { changesIn, touched }: Proposal): Promise<Comparison> {
  // Both sides start from one placement of the pods that wait, or chance alone would make them differ.
  const { world: start } = await simulate(programs, world, [retryWaiting]);
  const before = await simulate(programs, start, [restartAll]);
  const older = [
    ...staged(before, start),
    ...(await futureFailures(programs, start, withDrainedPoolsOpen(before.world))),
  ];
  const unfold = async (order: Order) => {
    const after = await simulate(programs, start, [...changesIn(order), restartAll]);
    const blame = new Blame(start, before, older, after, touched);
    return { after, blame, troubles: blame.troubles(staged(after, start)) };
  };
  const isSound = ({ troubles }: { troubles: Trouble[] }): boolean => troubles.every(({ isOlder }) => isOlder);
  let worst = await unfold("largest first");
  if (isSound(worst) && worst.blame.moves.filter(({ when }) => when === "now").length > 1) {
    const other = await unfold("smallest first");
    if (!isSound(other)) worst = other;
  }
  const { after, blame, troubles } = worst;
  const named = keysOf(troubles.filter(({ isOlder }) => !isOlder));
  const future = (await futureFailures(programs, start, after.world)).filter(
    ({ replica }) => !named.has(keyOf(replica)),
  );
  const comparison = { before, after, troubles: [...troubles, ...blame.troubles(future)], moves: blame.moves };
  if (comparison.troubles.some((one) => !one.isOlder && isSevere(one))) return comparison;
  const tried = await inTrials(programs, start, changesIn("as listed"), comparison);
  return { ...comparison, ...tried, troubles: [...comparison.troubles, ...tried.troubles] };
}
