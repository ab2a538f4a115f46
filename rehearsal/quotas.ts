// Adds up a namespace's pods against its quotas. What a quota demands of one pod is the API server's to judge.
import { sum } from "../model/collections.ts";
import type { Pod } from "../model/kubernetes/objects.ts";
import { podRequest } from "../model/kubernetes/pods.ts";
import { parseMillicores, parseUnits } from "../model/kubernetes/quantity.ts";
import type { Reason } from "../model/kubernetes/reasons.ts";
import { selects } from "../model/kubernetes/selectors.ts";
import type { Quota } from "../model/kubernetes/snapshot.ts";

function limitOf({ spec }: Pod, resource: string): number {
  const asRequests = <T extends Pick<Pod["spec"], "resources">>(one: T): T => ({
    ...one,
    resources: { requests: one.resources?.limits },
  });
  const [containers, initContainers] = [spec.containers.map(asRequests), spec.initContainers?.map(asRequests)];
  return podRequest({ ...asRequests(spec), containers, initContainers }, resource);
}

function usageOf(pod: Pod, key: string): number {
  if (key === "pods" || key === "count/pods") return 1;
  if (key.startsWith("limits.")) return limitOf(pod, key.slice("limits.".length));
  return podRequest(pod.spec, key.replace(/^requests\./, ""));
}

function isInScope(pod: Pod, { spec }: Quota): boolean {
  const isBestEffort = ["cpu", "memory"].every((resource) => podRequest(pod.spec, resource) === 0);
  const facts = {
    [isBestEffort ? "BestEffort" : "NotBestEffort"]: "",
    [pod.spec.activeDeadlineSeconds === undefined ? "NotTerminating" : "Terminating"]: "",
    ...(pod.spec.priorityClassName && { PriorityClass: pod.spec.priorityClassName }),
  };
  const demands = [
    ...(spec?.scopes ?? []).map((key) => ({ key, operator: "Exists" })),
    ...(spec?.scopeSelector?.matchExpressions ?? []).map(({ scopeName: key, ...rest }) => ({ key, ...rest })),
  ];
  return selects({ matchExpressions: demands }, facts);
}

/** The quota that a pod would break beside the other pods of its namespace, if any. */
export function exceededQuota(pod: Pod, quotas: readonly Quota[], neighbours: () => Pod[]): Reason | undefined {
  for (const quota of quotas.filter((one) => isInScope(pod, one))) {
    const others = neighbours().filter((other) => isInScope(other, quota));
    for (const [key, hard] of Object.entries(quota.spec?.hard ?? {})) {
      const own = usageOf(pod, key);
      const most = /(^|\.)cpu$/.test(key) ? parseMillicores(hard) : parseUnits(hard);
      if (own > 0 && own + sum(others.map((other) => usageOf(other, key))) > most)
        return {
          kind: "quota",
          quota: quota.metadata.name,
          words: `exceeded quota: ${quota.metadata.name}, limited: ${key}=${hard}`,
        };
    }
  }
  return undefined;
}
