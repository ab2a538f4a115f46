import { unique } from "../../model/collections.ts";
import type { Node } from "../../model/kubernetes/objects.ts";
import {
  isMovable,
  isReady,
  isTerminating,
  needsPlace,
  podsByWorkload,
  workloadKey,
  workloadOf,
} from "../../model/kubernetes/pods.ts";
import type { Snapshot } from "../../model/kubernetes/snapshot.ts";
import { budgetFindings } from "../budget-findings.ts";

/** On a node being drained: the ready pods that each of its workloads had before, as a JSON map. */
export const WANTED_READY = "aks-platform/wanted-ready";

function wantedReadyOn({ metadata }: Node): [workload: string, ready: number][] {
  return Object.entries(JSON.parse(metadata.annotations?.[WANTED_READY] ?? "{}"));
}

/** What an earlier drain of these nodes has left in motion. */
export function unsettledWorkloads(snapshot: Snapshot, nodes: readonly Node[]): string[] {
  const remaining = snapshot.podsOnAll(nodes).filter(isMovable);
  const existing = podsByWorkload(snapshot.all("Pod").filter(needsPlace));
  const short = nodes.flatMap(wantedReadyOn).filter(([workload, wanted]) => {
    const [namespace, kind, name] = workload.split("/");
    const pods = existing.get(workload) ?? [];
    // The workload may have been scaled down or deleted since.
    const controller =
      kind === "Deployment" || kind === "StatefulSet" ? snapshot.find(kind, name, namespace) : undefined;
    return pods.filter(isReady).length < Math.min(wanted, controller?.spec?.replicas ?? pods.length);
  });
  return unique([
    ...short.map(([workload]) => workload),
    ...remaining.filter(isTerminating).map((pod) => workloadKey(workloadOf(pod))),
    ...budgetFindings(snapshot, remaining, "error")
      .filter(({ rule }) => rule === "pdb-exhausted")
      .map(({ namespace, name }) => `budget ${namespace}/${name}`),
  ]);
}
