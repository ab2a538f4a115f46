import type { Resources } from "../../model/azure/allocatable.ts";
import type { Pod } from "../../model/kubernetes/objects.ts";
import {
  isMovable,
  podRequests,
  podsByWorkload,
  type Workload,
  workloadKey,
  workloadOf,
} from "../../model/kubernetes/pods.ts";
import { shown, total } from "../../model/kubernetes/usage.ts";

export interface Consumer extends Workload, Resources {
  pods: number;
}

/** The workloads that request the most CPU, then memory. */
export function topConsumers(pods: readonly Pod[], count: number): Consumer[] {
  const workloads = [...podsByWorkload(pods.filter(isMovable)).values()].flatMap((own) =>
    own[0] ? [{ ...workloadOf(own[0]), pods: own.length, ...total(own.map(podRequests)) }] : [],
  );
  return workloads.sort((a, b) => b.cpu - a.cpu || b.memory - a.memory).slice(0, count);
}

export const CONSUMER_HEAD = ["Workload", "Pods", "CPU", "GiB"];

export function consumerRow(consumer: Consumer): string[] {
  return [workloadKey(consumer), String(consumer.pods), shown("cpu", consumer.cpu), shown("memory", consumer.memory)];
}
