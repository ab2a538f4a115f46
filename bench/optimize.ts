import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { nodeArguments } from "../local/package-files.ts";
import { scratchFolder } from "../local/process.ts";
import { amountText } from "../model/cost/money.ts";
import { Snapshot } from "../model/kubernetes/snapshot.ts";
import { ClusterView } from "../operations/cluster-view.ts";
import { loadPrices } from "../operations/cost/prices.ts";
import { shownLayout } from "../operations/optimize/best.ts";
import { choicesFor } from "../operations/optimize/choices.ts";
import { Demand } from "../operations/optimize/demand.ts";
import { pose, worthwhile } from "../operations/optimize/pose.ts";
import { subjectOf } from "../operations/optimize/subject.ts";
import { greedyCost } from "./greedy.ts";
import { type Figure, interleaved, median, timeRatio } from "./measure.ts";
import { MADE_UP_PRICES, mixedCluster } from "./mixed-cluster.ts";

interface Answer {
  layout: { vmSize: string; nodes: number }[];
  best: number;
  lowerBound: number;
  rehearsals: number;
}

/** The baseline gets the same sizes and the same room, and is spared the anti-affinity. */
async function baselineOf(view: ClusterView, priceFile: string): Promise<number> {
  const prices = await loadPrices("westeurope", { prices: [priceFile] });
  const subject = subjectOf(view, "apps", prices);
  const pods = subject.question.replicas.map(({ pod }) => pod);
  const demand = new Demand(view.snapshot, pods);
  const choices = worthwhile(choicesFor(view, subject, prices, {}), demand, pods);
  return greedyCost(pose(subject, { demand, choices, pods, idle: [], leastNodes: 0 }));
}

async function figuresAt(podCount: number, timedRounds = 0): Promise<Figure[]> {
  const [{ nodes, pods }, folder] = [mixedCluster(podCount), scratchFolder()];
  const [dump, prices, items] = [join(folder, "dump.json"), join(folder, "prices.csv"), [...nodes, ...pods]];
  writeFileSync(dump, JSON.stringify({ apiVersion: "v1", kind: "List", items }));
  writeFileSync(prices, MADE_UP_PRICES);
  const [answers, floors] = [[] as Answer[], [] as number[]];
  const optimize = async (): Promise<void> => {
    const args = ["optimize", "--from", dump, "--prices", prices, "--format", "json"];
    answers.push(JSON.parse((await execa(process.execPath, [...nodeArguments("cli/main"), ...args])).stdout).pools[0]);
  };
  const floor = async (): Promise<void> => {
    floors.push(Number((await execa(process.execPath, [...nodeArguments("bench/scheduler-alone"), dump])).stdout));
  };
  const [time] = await interleaved(timedRounds || 1, timedRounds ? [optimize, floor] : [optimize]);
  const { layout, best, lowerBound, rehearsals } = answers[0] as Answer;
  const greedy = await baselineOf(new ClusterView(new Snapshot(items)), prices);
  const what = `\`optimize\`, ${podCount.toLocaleString("en-US")} pods of mixed shapes`;
  const over = (baseline: number): string => `${amountText(best)} / ${amountText(baseline)} USD a month`;
  return [
    {
      what: `${what}: cost over its lower bound`,
      target: 1.1,
      ratio: best / lowerBound,
      detail: `${over(lowerBound)}; ${shownLayout(layout)}, in ${rehearsals} rehearsals`,
    },
    { what: "The same, over a greedy choice of nodes", ratio: best / greedy, detail: over(greedy) },
    ...(timedRounds ? [timeRatio("The same: time over the scheduler alone", 10, time, median(floors))] : []),
  ];
}

export async function benchOptimize(): Promise<Figure[]> {
  return [...(await figuresAt(150)), ...(await figuresAt(1000)), ...(await figuresAt(5000, 3))];
}
