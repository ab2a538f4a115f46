import { setTimeout as sleep } from "node:timers/promises";
import type { KubeClient } from "../kube/client.ts";
import { KIND } from "../kube/paths.ts";
import { unless } from "../kube/transport.ts";
import { Mirror } from "../kube/watch.ts";
import { messageOf } from "../model/errors.ts";
import { type Pod, qualifiedName } from "../model/kubernetes/objects.ts";
import { isTerminating } from "../model/kubernetes/pods.ts";

const RETRY_MS = 500;

/** A pod with this label set to "true" runs and never turns ready, as one that fails its probe. */
export const NEVER_READY_LABEL = "sandbox.aks-platform/never-ready";

async function tend(client: KubeClient, pod: Pod): Promise<void> {
  if (isTerminating(pod)) {
    if (pod.metadata.deletionGracePeriodSeconds === 0) return;
    await client.delete(pod, { gracePeriodSeconds: 0, preconditions: { uid: pod.metadata.uid } });
  } else if (pod.status?.phase === "Pending") {
    const status = pod.metadata.labels?.[NEVER_READY_LABEL] === "true" ? "False" : "True";
    const ready = { type: "Ready", status, lastTransitionTime: new Date().toISOString() };
    const conditions = [...(pod.status.conditions ?? []), ready];
    const state = { running: { startedAt: ready.lastTransitionTime } };
    const containerStatuses = pod.spec.containers.map(({ name, image, resources }) => ({
      name,
      image,
      resources,
      state,
      ready: status === "True",
    }));
    const running = { phase: "Running", conditions, containerStatuses };
    await client.patch(pod, { metadata: { uid: pod.metadata.uid }, status: running }, "status");
  }
}

/** Stands in for every kubelet: bound pods turn ready, and deletions finish. No container runs. */
export function runKubelet(client: KubeClient, signal: AbortSignal): void {
  const report = (error: unknown): void => {
    if (!signal.aborted) console.error(`kubelet: ${messageOf(error)}`);
  };
  const tendWhileCurrent = (pod: Pod): void => {
    // The pod may be gone, or replaced by one of the same name, by the time we act.
    unless([404, 409, 422], tend(client, pod)).catch(async (error: unknown) => {
      report(error);
      // No other event may ever come for this pod.
      await sleep(RETRY_MS);
      const isCurrent = versions.items.get(qualifiedName(pod)) === pod.metadata.resourceVersion;
      if (isCurrent && !signal.aborted) tendWhileCurrent(pod);
    });
  };
  const versions = new Mirror<Pod, string>(client, KIND.pod, {
    signal,
    fieldSelector: "spec.nodeName!=",
    keep(pod) {
      tendWhileCurrent(pod);
      return pod.metadata.resourceVersion ?? "";
    },
    onError: report,
  });
}
