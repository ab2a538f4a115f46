// Empties nodes through the Eviction API, and watches the rest of the cluster for harm.
import type { KubeClient } from "../../kube/client.ts";
import { KIND, ref } from "../../kube/paths.ts";
import { hasStatus } from "../../kube/transport.ts";
import { type Patience, waitFor } from "../../kube/wait.ts";
import { Mirror } from "../../kube/watch.ts";
import { groupBy } from "../../model/collections.ts";
import { UserError } from "../../model/errors.ts";
import { type Pod, qualifiedName } from "../../model/kubernetes/objects.ts";
import {
  controllerOf,
  isMovable,
  isReady,
  isTerminating,
  unschedulableReason,
  workloadKey,
  workloadOf,
} from "../../model/kubernetes/pods.ts";

import { WANTED_READY } from "./unsettled.ts";

/** The drain has made something worse, and stops. */
export class Regression extends UserError {}

interface Watched {
  name: string;
  pod: Pod;
  workload: string;
  node?: string;
  movable: boolean;
  ready: boolean;
  leaving: boolean;
  /** A Job's pod may finish instead of turning ready. */
  runsToCompletion: boolean;
  priority: number;
  unschedulable?: string;
}

function watched(pod: Pod): Watched {
  const { name, namespace, uid } = pod.metadata;
  return {
    name: qualifiedName(pod),
    pod: { ...KIND.pod, metadata: { name, namespace, uid }, spec: { containers: [] } },
    workload: workloadKey(workloadOf(pod)),
    node: pod.spec.nodeName,
    movable: isMovable(pod),
    ready: isReady(pod),
    leaving: isTerminating(pod),
    runsToCompletion: controllerOf(pod)?.kind === "Job",
    priority: pod.spec.priority ?? 0,
    unschedulable: unschedulableReason(pod),
  };
}

export interface EvictorOptions {
  timeoutMs: number;
  /** How long a replacement may wait for a node: an autoscaler needs minutes, and otherwise there is no reason to. */
  pendingMs: number;
  signal: AbortSignal;
}

export class Evictor {
  readonly #client: KubeClient;
  readonly #options: EvictorOptions;
  readonly #pods: Mirror<Pod, Watched>;
  /** How many ready pods each workload that we have touched had before. */
  readonly #wantedReady = new Map<string, number>();
  readonly #strandedBefore = new Set<string | undefined>();
  readonly #pendingSince = new Map<string, number>();

  constructor(client: KubeClient, options: EvictorOptions) {
    [this.#client, this.#options] = [client, options];
    this.#pods = new Mirror(client, KIND.pod, { signal: options.signal, keep: watched });
  }

  #assertNoneStranded(): void {
    for (const { name, workload, unschedulable, pod } of this.#pods.items.values()) {
      if (!unschedulable || !this.#wantedReady.has(workload) || this.#strandedBefore.has(pod.metadata.uid)) continue;
      const since = this.#pendingSince.get(name) ?? Date.now();
      this.#pendingSince.set(name, since);
      if (Date.now() - since >= this.#options.pendingMs)
        throw new Regression(`Pod ${name} has no node: ${unschedulable}`);
    }
  }

  async #until(what: () => string, done: () => Promise<boolean> | boolean, patience: Patience = {}): Promise<void> {
    const look = (): Promise<boolean> | boolean => {
      this.#assertNoneStranded();
      return done();
    };
    await waitFor(what, look, { timeoutMs: this.#options.timeoutMs, ...patience });
  }

  async #evict({ name, pod }: Watched): Promise<void> {
    let refusal = "";
    const tryOnce = (): Promise<boolean> =>
      this.#client.evict(pod).then(
        () => true,
        (error: unknown) => {
          // 409: a StatefulSet has already put another pod in this one's name.
          if (hasStatus(error, 404, 409)) return true;
          if (!hasStatus(error, 429))
            throw hasStatus(error, 500) ? new Regression(`Pod ${name} cannot be evicted: ${error.message}`) : error;
          refusal = error.message;
          return false;
        },
      );
    await this.#until(() => `the eviction of ${name} (${refusal})`, tryOnce, { intervalMs: 2000 });
  }

  #notReadyAgain(): string[] {
    const all = groupBy(this.#pods.items.values(), ({ workload }) => workload);
    return [...this.#wantedReady].flatMap(([workload, wanted]) => {
      const pods = (all.get(workload) ?? []).filter(({ movable, leaving }) => movable && !leaving);
      const isWaiting = pods.some(({ node, pod }) => !node && !this.#strandedBefore.has(pod.metadata.uid));
      return isWaiting || pods.filter(({ ready }) => ready).length < wanted ? [workload] : [];
    });
  }

  /** Returns how many pods it evicted, once their replacements are ready. */
  async empty(node: string): Promise<number> {
    await this.#pods.ready;
    const onNode = (): Watched[] => [...this.#pods.items.values()].filter((pod) => pod.node === node && pod.movable);
    const all = groupBy(this.#pods.items.values(), ({ workload }) => workload);
    // Critical pods go last, since the others may need them to stop and start.
    const pods = onNode()
      .filter(({ leaving }) => !leaving)
      .sort((a, b) => a.priority - b.priority);
    this.#wantedReady.clear();
    for (const { workload, runsToCompletion } of pods) {
      const replicas = all.get(workload) ?? [];
      this.#wantedReady.set(workload, runsToCompletion ? 0 : replicas.filter(({ ready }) => ready).length);
      for (const { unschedulable, pod } of replicas) if (unschedulable) this.#strandedBefore.add(pod.metadata.uid);
    }
    await this.#remember(node, JSON.stringify(Object.fromEntries(this.#wantedReady)));
    const evicted = new Set<string>();
    for (const pod of pods) {
      // Without a budget, nothing else keeps two replicas on one node from going down together.
      if (evicted.has(pod.workload)) await this.#settle();
      await this.#evict(pod);
      await this.#until(
        () => `pod ${pod.name} to start leaving`,
        () => !onNode().some((other) => other.pod.metadata.uid === pod.pod.metadata.uid && !other.leaving),
      );
      evicted.add(pod.workload);
    }
    await this.#until(
      () =>
        `${onNode()
          .map(({ name }) => name)
          .join(", ")} to leave ${node}`,
      () => onNode().length === 0,
    );
    await this.#settle();
    await this.#remember(node, null);
    return pods.length;
  }

  /** Kept on the node, so that a run after an interruption knows what to wait for. */
  async #remember(node: string, wantedReady: string | null): Promise<void> {
    await this.#client.patch(ref(KIND.node, node), { metadata: { annotations: { [WANTED_READY]: wantedReady } } });
  }

  #settle(): Promise<void> {
    return this.#until(
      () => `the replacements of ${this.#notReadyAgain().join(", ")} to be ready`,
      () => this.#notReadyAgain().length === 0,
    );
  }
}
