import { podRequests, workloadKey } from "../../model/kubernetes/pods.ts";
import type { Replica } from "../world.ts";

/** Pods that come at once reach the scheduler in no set order. The first two are the kindest and the hardest. */
export type Order = "largest first" | "smallest first" | "as listed";

/** By whichever of CPU and memory a pod takes more of, at the usual 4 GiB a core. */
export function inOrder(replicas: readonly Replica[], order: Order): Replica[] {
  if (order === "as listed") return [...replicas];
  const sized = replicas.map((replica) => {
    const { cpu, memory } = podRequests(replica.pod);
    return { replica, size: Math.max(cpu, memory / 2 ** 22) };
  });
  return sized
    .sort((a, b) => (order === "largest first" ? b.size - a.size : a.size - b.size))
    .map(({ replica }) => replica);
}

/** The first replica of each workload, then the second of each, and so on. */
export function inWaves(replicas: readonly Replica[]): Replica[][] {
  const [waves, seen] = [[] as Replica[][], new Map<string, number>()];
  for (const replica of replicas) {
    const index = seen.get(workloadKey(replica.workload)) ?? 0;
    seen.set(workloadKey(replica.workload), index + 1);
    if (index === waves.length) waves.push([]);
    waves[index]?.push(replica);
  }
  return waves;
}
