import { UserError } from "../../model/errors.ts";
import type { Finding } from "../../model/findings.ts";
import type { Pod } from "../../model/kubernetes/objects.ts";
import { workloadOf } from "../../model/kubernetes/pods.ts";
import { freePercent, shownHeadroom, shownUsage } from "../../model/kubernetes/usage.ts";
import { plural } from "../../model/text.ts";
import { Rehearsal } from "../../rehearsal/rehearsal.ts";
import { budgetFindings, rehearsalGaps } from "../budget-findings.ts";
import type { ClusterView } from "../cluster-view.ts";
import { finding, type Progress, type Result, result } from "../result.ts";
import { requireEssentials } from "../snapshot/snapshot.ts";
import { type Hardware, poolQuestion } from "./pool-question.ts";
import { type Demands, type Outcome, Trial } from "./trial.ts";

export interface FitOptions extends Demands, Hardware {
  pool: string;
  nodes: number;
  /** Pass the pods through the stack's policies first. */
  admit?: boolean;
}

/** The scheduler's words for each limit. */
const LIMITS: [RegExp, string][] = [
  [/Insufficient cpu/, "CPU"],
  [/Insufficient memory/, "memory"],
  [/Too many pods/, "maxPods"],
  [/max volume count/, "disk attachments"],
  [/PersistentVolume's node affinity|volume node affinity|volume zone/, "a zonal volume"],
  [/anti-affinity/, "required anti-affinity"],
  [/pod affinity/, "required pod affinity"],
  [/topology spread/, "topology spread"],
  [/free ports/, "host ports"],
  [/Insufficient nvidia/, "GPUs"],
  [/Insufficient ephemeral/, "ephemeral storage"],
  [/node affinity\/selector/, "a node selector or affinity"],
  [/untolerated taint|were unschedulable/, "the number of usable nodes"],
];

/** What stops the most pods; or, if none is stopped, what is fullest. */
export function bindingLimit({ leftOver, usage, podSlots }: Outcome): string {
  const shares = {
    CPU: 100 - freePercent(usage.cpu),
    memory: 100 - freePercent(usage.memory),
    maxPods: (100 * usage.pods) / (podSlots || 1),
  };
  if (podSlots === 0) return "the number of usable nodes";
  const [fullest = "CPU", share = 0] = Object.entries(shares).sort(([, a], [, b]) => b - a)[0] ?? [];
  if (leftOver.size === 0 || share > 100) return fullest;
  const named = [...leftOver.values()].map(
    (reason) => LIMITS.find(([words]) => words.test(reason))?.[1] ?? "the scheduler's other rules",
  );
  const count = (limit: string): number => named.filter((other) => other === limit).length;
  const limit = [...new Set(named)].sort((a, b) => count(b) - count(a))[0] ?? fullest;
  return limit === "CPU" || limit === "memory" ? `${limit}, which is free only in fragments` : limit;
}

export function outcomeFindings(
  outcome: Outcome,
  hopeless: Map<Pod, string>,
  { pool, headroom }: FitOptions,
): Finding[] {
  const shortOfRoom = `Free: ${shownHeadroom(outcome.usage)}. Wanted: ${headroom ?? 0}% of each. Add a node, or cut requests with \`rightsize\`.`;
  return [
    ...[...outcome.leftOver].map(([pod, reason]) => finding("error", "no-node", pod, reason)),
    ...(outcome.fits || outcome.leftOver.size > 0 ? [] : [finding("error", "headroom", { name: pool }, shortOfRoom)]),
    ...[...hopeless].map(([pod, reason]) => {
      const { kind, name } = workloadOf(pod);
      return finding(
        "warning",
        "never-fits",
        pod,
        `No number of nodes would help ${kind} ${name}; fix its tolerations, selector or requests. ${reason}`,
      );
    }),
  ];
}

async function admitted(
  rehearsal: Rehearsal,
  { stack }: ClusterView,
  pods: Pod[],
): Promise<{ pods: Pod[]; refused: Finding[] }> {
  if (!stack) throw new UserError("--admit needs the stack's policies. Pass --stack or --config.");
  const answers = [...(await rehearsal.admit(stack, pods))];
  return {
    pods: answers.map(([pod, answer]) => answer.admitted ?? pod),
    refused: answers.flatMap(([pod, { refusal }]) => (refusal ? [finding("warning", "refused", pod, refusal)] : [])),
  };
}

function summaryOf({ pool, nodes }: FitOptions, outcome: Outcome, smallest: number | undefined): string {
  const where = `${plural(nodes, "node")}${outcome.losing ? ` after losing ${outcome.losing}` : ""}`;
  const fewest = smallest === undefined ? "No number of nodes fits." : `The fewest nodes that fit: ${smallest}.`;
  if (outcome.fits) return `Yes: pool ${pool} fits on ${where}. ${fewest}`;
  const leftOver = outcome.leftOver.size > 0 ? `, with ${plural(outcome.leftOver.size, "pod")} left over` : "";
  return `No: pool ${pool} does not fit on ${where}${leftOver}. The limit is ${bindingLimit(outcome)}. ${fewest}`;
}

export async function checkFit(view: ClusterView, options: FitOptions, progress: Progress): Promise<Result> {
  const { snapshot } = view;
  requireEssentials(snapshot);
  const question = poolQuestion(view, options.pool, options);
  progress(`Rehearsing ${plural(question.pods.length, "pod")} on kube-scheduler`);
  return Rehearsal.run(snapshot, async (rehearsal) => {
    const { pods, refused } = options.admit
      ? await admitted(rehearsal, view, question.pods)
      : { pods: question.pods, refused: [] };
    const trial = new Trial(rehearsal, { ...question, pods }, options);
    const outcome = await trial.on(options.nodes);
    const tight = outcome.fits && !(await trial.on(options.nodes, true)).fits;
    const smallest = await trial.smallest(options.nodes, outcome.fits);
    const tightness = "The fit is tight: it holds when the largest pods arrive first, and fails when the smallest do.";
    const { usage } = outcome;
    return result({
      summary: summaryOf(options, outcome, smallest),
      findings: [
        ...outcomeFindings(outcome, trial.hopeless, options),
        ...(tight ? [finding("warning", "tight-fit", { name: options.pool }, tightness)] : []),
        ...budgetFindings(snapshot, question.pods, "warning"),
        ...refused,
      ],
      notChecked: rehearsalGaps(snapshot, question.pods),
      tables: [
        {
          title: "Wanted of allocatable, DaemonSets included",
          head: ["CPU", "Memory, GiB", "Pods", "Headroom"],
          rows: [
            [
              shownUsage(usage, "cpu"),
              shownUsage(usage, "memory"),
              `${usage.pods} of ${outcome.podSlots}`,
              shownHeadroom(usage),
            ],
          ],
        },
      ],
      data: {
        pool: options.pool,
        nodes: options.nodes,
        fits: outcome.fits,
        limit: bindingLimit(outcome),
        smallestNodeCount: smallest ?? null,
        headroomPercent: { cpu: freePercent(usage.cpu), memory: freePercent(usage.memory) },
        usage,
      },
    });
  });
}
