// Rolls releases out together, then scales to the peak, then tries each Job.
import { addPods } from "./changes/add-pods.ts";
import { onEachNode, rollDaemonSet } from "./changes/roll-daemon-set.ts";
import { presentIn, rollOut, withoutAutoscaler } from "./changes/roll-out.ts";
import { type Change, type Failure, failuresOf, type Outcome } from "./outcome.ts";
import type { Programs } from "./programs/index.ts";
import type { Release } from "./release.ts";
import { furtherPods, numberedLike, type Scaling } from "./scaling.ts";
import { simulate } from "./simulate.ts";
import { arranged, type Worst, worstWay } from "./ways.ts";
import { type Replica, stageIn, type World } from "./world.ts";

export interface Deployed extends Worst {
  /** As they were rolled out: a DaemonSet has a pod for each node here. */
  releases: Release[];
  /** The pods that the peak adds, and those of its workloads that have no node today. */
  further: Replica[];
  /** Each Job and CronJob by itself, on the cluster that the rest leaves, or for an early hook finds. */
  runs: Map<Release, Outcome>;
}

/** A Deployment whose count rises along with a new template first gets more pods of the old one. */
function moreOfTheOld({ workload, old, wanted, unavailable }: Release): Replica[] {
  const [model] = old;
  if (!model || workload.kind !== "Deployment" || unavailable === Number.POSITIVE_INFINITY) return [];
  return Array.from({ length: wanted - old.length }, (_, index) => numberedLike(model, index, "old"));
}

export async function rehearseDeploy(
  programs: Programs,
  world: World,
  given: readonly Release[],
  scalings: readonly Scaling[],
): Promise<Deployed> {
  const extras = new Map(given.map((release) => [release, moreOfTheOld(release)]));
  const releases = given.map((release) =>
    release.style === "daemons"
      ? onEachNode(release, world)
      : { ...release, old: [...release.old, ...(extras.get(release) ?? [])] },
  );
  const daemons = releases.flatMap((release, index) => {
    const template = given[index]?.made[0]?.pod;
    return release.style === "daemons" && template ? [rollDaemonSet(release, template, world.hosts)] : [];
  });
  const [rolling, further] = [
    releases.filter(({ style }) => style === "rolling" || style === "ordered"),
    scalings.flatMap(furtherPods),
  ];
  const waiting = scalings.flatMap((scaling) => scaling.waiting);
  const retry: Change = (now) => ({ world: now, queued: presentIn(now, waiting).filter(({ node }) => !node) });
  const changesOf = (way: number): Change[] => [
    ...(way % 2 === 0 ? daemons : []),
    withoutAutoscaler([(now) => ({ world: now, admitted: [...extras.values()].flat() })]),
    // Some rollouts end before others have got far.
    ...(way % 4 === 3 ? (way % 8 === 3 ? rolling : rolling.toReversed()).map((one) => rollOut([one], way)) : []),
    ...(rolling.length > 0 ? [rollOut(rolling, way)] : []),
    ...(way % 2 === 1 ? daemons : []),
    ...(daemons.length > 0 ? [rollOut(rolling, way)] : []),
    retry,
    addPods(arranged(further, way)),
  ];
  const replaced = new Set(releases.flatMap(({ old }) => old.map(({ id }) => id)));
  const needed = new Set(waiting.map(({ id }) => id));
  const counts = ({ replica }: Failure): boolean =>
    !replaced.has(replica.id) && (needed.has(replica.id) || stageIn(world, replica) !== "waiting");
  const worst = await worstWay(world, async (way) => {
    const outcome = await simulate(programs, world, changesOf(way));
    return { outcome, failures: failuresOf(outcome).filter(counts) };
  });
  const runs = new Map<Release, Outcome>();
  for (const release of releases.filter(({ style }) => style === "run"))
    for (const moment of release.moments) {
      const start = moment === "before" ? world : worst.outcome.world;
      const run = await simulate(programs, start, [(now) => ({ world: now, admitted: release.made })]);
      runs.set(release, run);
      if (failuresOf(run).length > 0) break;
    }
  return { ...worst, releases, further: [...waiting, ...further], runs };
}
