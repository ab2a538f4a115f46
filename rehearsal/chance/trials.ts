// Pods come in no set order, a restarted one lands where the scheduler likes, and ties fall at random. So a change that
// has passed once, with little to spare, is carried out again and again.
import { groupBy } from "../../model/collections.ts";
import { isRecreated } from "../../model/kubernetes/pods.ts";
import { isTiedToNode } from "../../model/kubernetes/templates.ts";
import { MOST_STEPS, wander } from "../changes/wander.ts";
import type { Comparison, Trouble } from "../compare.ts";
import { nextPods, nextRuns } from "../future-pods.ts";
import { newPods } from "../new-pods.ts";
import { type Change, type Failure, failuresOf } from "../outcome.ts";
import type { Programs } from "../programs/index.ts";
import { failuresAlone, keyOf, keysOf } from "../search.ts";
import { simulate } from "../simulate.ts";
import { arranged } from "../ways.ts";
import { type Replica, stageIn, type World, withDrainedPoolsOpen, withoutReplicas } from "../world.ts";
import { exposedIn, type Side } from "./exposed.ts";
import { rollsOut, Sightings } from "./sightings.ts";
import { Surroundings } from "./surroundings.ts";

const MOST_TRIALS = 32;
const TRIALS_PER_POD = 6;
/** What all trials of a change may cost, in questions to the scheduler about a small cluster. */
const EFFORT = 800;
/** A large cluster gets a trial in each kind of order, whatever that costs. */
const FEWEST_TRIALS = 4;
/** With fewer than this, the result says that a harm may have been missed. */
const ENOUGH_TRIALS = 12;
/** A workload that has failed only in rollouts gets up to this many times the trials, to see if plain restarts harm it. */
const SECOND_LOOK = 3;
const MOST_CONTROLS_PER_TRIAL = 4;

/** What each trial does: the changes, a restart of these running pods, and a start of these idle ones. */
interface Course {
  changes: readonly Change[];
  restarted: Replica[];
  idle: Replica[];
}

/** The replicas with the pods that admission would give them. One that it refuses stays as it is. */
async function admittedIn(programs: Programs, world: World, replicas: readonly Replica[]): Promise<Replica[]> {
  const made = await newPods(programs.apiServer, world, replicas);
  return replicas.map((replica, index) => ({ ...replica, pod: made[index]?.pod ?? replica.pod }));
}

async function sideOf(programs: Programs, world: World, idle: readonly Replica[], failing: Set<string>): Promise<Side> {
  const mayRestart = (replica: Replica): boolean =>
    replica.node !== undefined &&
    replica.workload.kind !== "DaemonSet" &&
    !failing.has(keyOf(replica)) &&
    isRecreated(replica.origin) &&
    !isTiedToNode(replica.origin, world.snapshot);
  return {
    surroundings: new Surroundings(world),
    running: [...world.replicas.values()].filter(mayRestart),
    idle: await admittedIn(programs, world, idle),
  };
}

async function courseFor(
  programs: Programs,
  side: Side,
  keys: ReadonlySet<string>,
  changes: readonly Change[] = [],
): Promise<Course> {
  const [running = [], idle = []] = [side.running, side.idle].map((some) => some.filter((one) => keys.has(keyOf(one))));
  const near = new Set(side.surroundings.around([...running, ...idle]).flatMap(({ members }) => members));
  const restarted = side.running.filter((one) => near.has(one));
  return { changes, restarted: await admittedIn(programs, side.surroundings.world, restarted), idle };
}

/** By turns as listed, the other way round, shuffled, and shuffled by whole workloads. */
function inOrderOf(trial: number, replicas: Replica[]): Replica[] {
  if (trial % 4 < 2) return trial % 4 === 0 ? replicas : replicas.toReversed();
  return trial % 4 === 2 ? arranged(replicas, trial) : [...groupBy(arranged(replicas, trial), keyOf).values()].flat();
}

async function failuresIn(programs: Programs, start: World, course: Course, trial: number): Promise<Trouble[]> {
  const replicas = new Map(inOrderOf(trial, [...start.replicas.values()]).map((one) => [one.id, one]));
  const changed = await simulate(programs, { ...start, replicas }, course.changes);
  const replacements = new Map(course.restarted.map(({ id, pod }) => [id, pod]));
  const due = new Set(course.idle.filter(({ workload }) => workload.kind === "CronJob").map(keyOf));
  const ended = trial % 3 === 2 ? [] : [...replicas.values()].filter((one) => due.has(keyOf(one)));
  const restarts = [wander(replacements, rollsOut(trial))];
  const restarted = await simulate(programs, withoutReplicas(changed.world, ended), restarts);
  const later = failuresOf(restarted)
    .filter(({ replica }) => !restarted.world.replicas.get(replica.id)?.node)
    .map((failure): Failure => ({ ...failure, when: "at its next restart" }));
  const next = await failuresAlone(programs, restarted.world, course.idle);
  return [
    ...[...failuresOf(changed), ...later].map((failure) => ({ ...failure, stage: stageIn(start, failure.replica) })),
    ...next.map((failure) => ({ ...failure, stage: "next" as const })),
  ].flatMap((failure) => (failure.stage === "waiting" ? [] : { ...failure, isOlder: false, isChancy: true }));
}

function trialsAfforded({ replicas }: World, { restarted, idle }: Course, displaced: number): number {
  const questions = Math.min(restarted.length, MOST_STEPS) + Math.sqrt(displaced) + Math.sign(idle.length);
  const cost = questions * (1 + replicas.size / 300) + (restarted.length + displaced + idle.length) / 5;
  return Math.max(FEWEST_TRIALS, Math.floor(EFFORT / cost));
}

const isAtOnce = ({ stage, when }: Trouble): boolean => stage !== "next" && when === "now";

/** What one rehearsal of `changes`, the one in `comparison`, was lucky to miss. */
export async function inTrials(
  programs: Programs,
  start: World,
  changes: readonly Change[],
  comparison: Comparison,
): Promise<Pick<Comparison, "troubles" | "seldomTried">> {
  const { before, after, troubles, moves } = comparison;
  const failing = keysOf(troubles.filter(({ stage }) => stage === "running" || stage === "next"));
  const idle = [...nextPods(start), ...nextRuns(start)].filter((one) => !failing.has(keyOf(one)));
  const now = await sideOf(programs, after.world, idle, failing);
  const then = await sideOf(programs, withDrainedPoolsOpen(before.world), idle, failing);
  const { toOrder, toRestarts } = exposedIn(start, comparison, then, now);
  if (toOrder.size + toRestarts.size === 0) return { troubles: [] };

  const course = await courseFor(programs, now, toRestarts, changes);
  const displaced = moves.filter(({ when }) => when === "now").length;
  const afforded = trialsAfforded(start, course, displaced);
  const trials = Math.min(afforded, MOST_TRIALS, TRIALS_PER_POD * (course.restarted.length + displaced));
  const [found, sightings] = [new Map<string, Trouble[]>(), new Sightings()];
  while (sightings.trials < (sightings.hasOnlyInRollouts ? SECOND_LOOK * trials : trials)) {
    const failures = await failuresIn(programs, start, course, sightings.trials);
    // A pod that loses its node is never excused, so there is no more to find out.
    if (failures.some(isAtOnce)) return { troubles: failures.filter(isAtOnce) };
    for (const [key, own] of groupBy(failures, ({ replica }) => keyOf(replica)))
      if (!found.has(key)) found.set(key, own);
    sightings.add(keysOf(failures));
  }

  const control = await courseFor(programs, then, new Set(found.keys()));
  const blamed = await sightings.rarerIn(MOST_CONTROLS_PER_TRIAL * trials, async (trial) =>
    keysOf(await failuresIn(programs, withDrainedPoolsOpen(start), control, trial)),
  );
  return {
    troubles: [...found].flatMap(([key, failures]) => failures.map((one) => ({ ...one, isOlder: !blamed.has(key) }))),
    seldomTried: afforded < ENOUGH_TRIALS ? [...toOrder, ...toRestarts] : [],
  };
}
