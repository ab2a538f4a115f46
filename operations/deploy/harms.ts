// What goes wrong in a deploy, workload by workload.
import { groupBy } from "../../model/collections.ts";
import { type Workload, workloadKey } from "../../model/kubernetes/pods.ts";
import type { Reason } from "../../model/kubernetes/reasons.ts";
import { plural } from "../../model/text.ts";
import { placedIn, presentIn } from "../../rehearsal/changes/roll-out.ts";
import type { Deployed } from "../../rehearsal/deploys.ts";
import { type Failure, type Fate, failuresOf } from "../../rehearsal/outcome.ts";
import { type Release, workloadFrom } from "../../rehearsal/release.ts";
import { stageIn, type World } from "../../rehearsal/world.ts";
import { systemPoolsOf } from "../comparison-report.ts";
import { BY_CHANCE, type Harm } from "../wording/harms.ts";
import { wordsFor } from "../wording/reasons.ts";
import type { Answer } from "./admission.ts";

const byWorkload = <T extends Fate>(fates: readonly T[]): T[][] => [
  ...groupBy(fates, ({ replica }) => workloadKey(replica.workload)).values(),
];

function errorOf(workload: Workload, reason: Reason, world: World): Omit<Harm, "rule" | "event" | "facts" | "detail"> {
  const [why, fix] = wordsFor(reason, systemPoolsOf(world.stack));
  return { severity: "error", workload, reason, why, fix };
}

export function refusalHarms(answers: readonly Answer[], world: World): Harm[] {
  return answers.flatMap(({ object, refusal, fix }) =>
    refusal
      ? {
          ...errorOf(workloadFrom(object), refusal, world),
          ...(fix && { fix }),
          ...{
            rule: "refused",
            subject: "The template",
            event: "would be refused by admission",
            facts: {},
            detail: "None of its new pods would be made.",
          },
        }
      : [],
  );
}

function shortOf(alike: readonly Failure[], world: World, event: string, isChancy: boolean, of?: number): Harm {
  const { kind, replica, reason } = alike[0] as Failure;
  const short = of === undefined ? plural(alike.length, "pod") : `${alike.length} of ${plural(of, "pod")}`;
  return {
    ...errorOf(replica.workload, reason, world),
    ...{ rule: kind, event, fields: { pods: alike.length } },
    facts: { Short: `${short}${isChancy ? ", by chance" : ""}` },
    detail: `That is ${short}.${isChancy ? ` ${BY_CHANCE}` : ""}`,
  };
}

function rolloutHarm(release: Release, failures: readonly Failure[], { outcome: { world }, isChancy }: Deployed): Harm {
  const { old, made, style } = release;
  const short = shortOf(failures, world, "would be short of pods", isChancy, made.length);
  const [updated, left] = [placedIn(world, made), presentIn(world, old).length];
  if (left === 0) return short;
  const isSurge = style === "rolling" && release.unavailable === 0;
  return {
    ...short,
    rule: "rollout-stalls",
    event: "would stall mid-rollout",
    facts: { Updated: `${updated} of ${made.length}${isChancy ? ", by chance" : ""}`, "Old pods left": String(left) },
    detail: `It stops with ${updated} of ${plural(made.length, "pod")} updated and ${left} old.${isChancy ? ` ${BY_CHANCE}` : ""}`,
    fix: isSurge ? `${short.fix}. If only the surge lacks a place, set \`maxUnavailable: 1\`` : short.fix,
  };
}

/** `start` is the cluster before the deploy. */
export function deployHarms(deployed: Deployed, start: World): Harm[] {
  const { releases, further, runs, outcome, isChancy } = deployed;
  const failed = new Map(deployed.failures.map((failure) => [failure.replica.id, failure]));
  const rollouts = releases.flatMap((release) => {
    const own = release.made.flatMap(({ id }) => failed.get(id) ?? []);
    return own.length > 0 ? [rolloutHarm(release, own, deployed)] : [];
  });
  const peak = byWorkload(further.flatMap(({ id }) => failed.get(id) ?? [])).map((alike) =>
    shortOf(alike, start, "could not scale to the peak", isChancy),
  );
  const jobs = [...runs].flatMap(([{ made }, run]) => {
    const own = failuresOf(run).filter(({ replica }) => made.some(({ id }) => id === replica.id));
    return own.length > 0 ? [shortOf(own, start, "could not start a run", false, made.length)] : [];
  });
  const replaced = new Set(releases.flatMap(({ old }) => old.map(({ id }) => id)));
  const displaced = [outcome, ...runs.values()]
    .flatMap(({ fates }) => [...fates.values()])
    .filter(({ replica }) => stageIn(start, replica) === "running" && !replaced.has(replica.id));
  const victims = byWorkload([...new Map(displaced.map((fate) => [fate.replica.id, fate])).values()]).map(
    (alike): Harm => {
      const lasting = alike.filter((fate) => fate.kind !== "moves");
      if (lasting.length > 0) return shortOf(lasting, start, "would lose pods to preemption for good", isChancy);
      return {
        ...{ severity: "warning", rule: "preempted", workload: (alike[0] as Fate).replica.workload },
        ...{
          event: "would have pods preempted",
          facts: { Pods: String(alike.length) },
          detail: `That is ${plural(alike.length, "pod")}.`,
        },
        why: "makes way for a new one of higher priority, and finds another node",
        fix: "Give the pool more room, or the new pods a class with `preemptionPolicy: Never`",
      };
    },
  );
  return [...rollouts, ...peak, ...jobs, ...victims];
}
