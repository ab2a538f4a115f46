import pMap from "p-map";
import type { KubeClient } from "../kube/client.ts";
import { type Admission, dryRun } from "../kube/dry-run.ts";
import { KIND } from "../kube/paths.ts";
import { hasStatus } from "../kube/transport.ts";
import { waitFor } from "../kube/wait.ts";
import { Mirror } from "../kube/watch.ts";
import { ensureNamespace, installPolicies } from "../local/admission.ts";
import { ControlPlane } from "../local/control-plane.ts";
import { removeScratch, scratchFolder } from "../local/process.ts";
import { csiNode } from "../model/azure/disks.ts";
import { unique } from "../model/collections.ts";
import { UserError } from "../model/errors.ts";
import { withoutAdditions } from "../model/kubernetes/admission-notes.ts";
import { type Host, hostName } from "../model/kubernetes/hosts.ts";
import { type KubeObject, type Pod, qualifiedName } from "../model/kubernetes/objects.ts";
import { dependsOnOtherPods, podRequests, unschedulableReason } from "../model/kubernetes/pods.ts";
import type { Snapshot } from "../model/kubernetes/snapshot.ts";
import { createdLabels } from "../model/stack/namespaces.ts";
import type { Stack } from "../model/stack/stack.ts";
import { nativeForm } from "../policies/forms.ts";
import { schedulingPolicies } from "../policies/scheduling/index.ts";
import { loadableNode, loadablePod, loadableStorage } from "./scene.ts";

/** These would ask for objects that a snapshot does not hold, or add what its pods have already. */
export const SNAPSHOT_ADMISSION_OFF = [
  "ServiceAccount",
  "Priority",
  "RuntimeClass",
  "PodSecurity",
  "LimitRanger",
  "ResourceQuota",
  "DefaultTolerationSeconds",
];

export const CONCURRENT_REQUESTS = 16;

export interface Scene {
  hosts: readonly Host[];
  /** Pods that keep their node. */
  staying?: readonly Pod[];
  /** Pods for the scheduler to place, wherever they are now. */
  moving: readonly Pod[];
  smallestFirst?: boolean;
  /** Fill a node before starting on the next, as an autoscaler's estimate does. */
  pack?: boolean;
}

export interface Placement {
  /** The node of each moving pod that got one. */
  placed: Map<Pod, string>;
  /** The scheduler's reason for each that did not. */
  leftOver: Map<Pod, string>;
}

/** No kubelet would finish a preemption, and a victim would only be stranded in its turn. */
const NO_PREEMPTION = { postFilter: { disabled: [{ name: "*" }] } };
const PACKING = {
  plugins: { ...NO_PREEMPTION, score: { disabled: [{ name: "*" }], enabled: [{ name: "NodeResourcesFit" }] } },
  pluginConfig: [{ name: "NodeResourcesFit", args: { scoringStrategy: { type: "MostAllocated" } } }],
  percentageOfNodesToScore: 100,
};

/** Largest by whichever of CPU and memory it takes more of, at the usual 4 GiB a core. */
function bySize(pods: readonly Pod[]): Pod[] {
  const sized = pods.map((pod) => {
    const { cpu, memory } = podRequests(pod);
    return { pod, size: Math.max(cpu, memory / 2 ** 22) };
  });
  return sized.sort((a, b) => b.size - a.size).map(({ pod }) => pod);
}

/** A throwaway control plane in which kube-scheduler answers questions about a snapshot. */
export class Rehearsal {
  readonly #plane: ControlPlane;
  readonly #snapshot: Snapshot;
  #leftOver: Pod[] = [];
  #isEmpty = true;

  private constructor(plane: ControlPlane, snapshot: Snapshot) {
    [this.#plane, this.#snapshot] = [plane, snapshot];
  }

  static async run<T>(snapshot: Snapshot, questions: (rehearsal: Rehearsal) => Promise<T>): Promise<T> {
    const dir = scratchFolder();
    const plane = await ControlPlane.start(dir, { withoutAdmission: SNAPSHOT_ADMISSION_OFF });
    try {
      const rehearsal = new Rehearsal(plane, snapshot);
      await rehearsal.#writeNamespaces();
      await rehearsal.#create(
        snapshot.all("PersistentVolumeClaim").flatMap((claim, index) => loadableStorage(claim, snapshot, index)),
      );
      return await questions(rehearsal);
    } finally {
      await plane.stop();
      removeScratch(dir);
    }
  }

  async #writeNamespaces(stack?: Stack): Promise<void> {
    const snapshot = this.#snapshot;
    const inUse = [...snapshot.all("Pod"), ...snapshot.all("PersistentVolumeClaim"), ...snapshot.all("DaemonSet")].map(
      ({ metadata }) => metadata.namespace ?? "default",
    );
    const write = (name: string): Promise<void> => {
      const entry = stack && Object.hasOwn(stack.namespaces, name) ? stack.namespaces[name] : undefined;
      return ensureNamespace(this.#plane.client, name, {
        ...snapshot.namespaceLabels(name),
        ...(stack && entry?.create && createdLabels(stack, entry)),
      });
    };
    await pMap(unique([...inUse, ...snapshot.all("Namespace").map(({ metadata }) => metadata.name)]), write, {
      concurrency: CONCURRENT_REQUESTS,
    });
  }

  async #create(objects: readonly KubeObject[]): Promise<void> {
    const create = async (object: KubeObject): Promise<void> => {
      await this.#plane.client.create(object).catch((error: unknown) => {
        if (!hasStatus(error, 400, 422)) throw error;
        throw new UserError(
          `Kubernetes does not accept ${object.kind} ${qualifiedName(object)}: ${error.message}. Correct it in the input.`,
        );
      });
    };
    await pMap(objects, create, { concurrency: CONCURRENT_REQUESTS });
  }

  async #clear(): Promise<void> {
    if (!this.#isEmpty) await this.#plane.wipe(["pods", "minions", "csinodes"]);
    [this.#leftOver, this.#isEmpty] = [[], true];
  }

  /** Runs `questions` with the stack's scheduling policies in force. */
  async underPolicies<T>(stack: Stack, questions: (client: KubeClient) => Promise<T>): Promise<T> {
    await this.#clear();
    await this.#writeNamespaces(stack);
    const lift = await installPolicies(this.#plane.client, schedulingPolicies(stack).flatMap(nativeForm));
    const answer = await questions(this.#plane.client);
    await lift();
    return answer;
  }

  /** What the stack's policies would make of each pod's replacement. */
  admit(stack: Stack, pods: readonly Pod[]): Promise<Map<Pod, Admission<Pod>>> {
    return this.underPolicies(stack, async (client) => {
      const answers = new Map<string, Promise<Admission<Pod>>>();
      const admit = async (pod: Pod): Promise<[Pod, Admission<Pod>]> => {
        const fresh = loadablePod(withoutAdditions(pod), this.#snapshot);
        fresh.spec.nodeName = undefined;
        // Replicas get the same answer.
        const likeness = JSON.stringify({ ...fresh, metadata: { ...fresh.metadata, name: "" } });
        const asked = answers.get(likeness) ?? dryRun(client, fresh);
        answers.set(likeness, asked);
        const answer = await asked;
        return [pod, answer.admitted ? { ...answer, admitted: { ...pod, spec: answer.admitted.spec } } : answer];
      };
      return new Map(await pMap(pods, admit, { concurrency: CONCURRENT_REQUESTS }));
    });
  }

  /** Places pods in a cluster that holds this scene and nothing else. */
  async place(scene: Scene): Promise<Placement> {
    await this.#clear();
    return this.placeMore(scene);
  }

  /** Adds a scene to the last one, in which the pods that found a node stay. */
  async placeMore({ hosts, staying = [], moving, smallestFirst, pack }: Scene): Promise<Placement> {
    this.#isEmpty = false;
    const limits =
      this.#snapshot.all("PersistentVolumeClaim").length > 0
        ? hosts.map((host) => csiNode(hostName(host), host.volumeLimits))
        : [];
    const bound = [...hosts.flatMap(({ daemons }) => daemons), ...staying].map((pod) =>
      loadablePod(pod, this.#snapshot),
    );
    await this.#create([...hosts.map(({ node }) => loadableNode(node)), ...limits, ...bound]);
    const placement: Placement = { placed: new Map(), leftOver: new Map() };
    let waiting = smallestFirst ? bySize(moving).reverse() : bySize(moving);
    while (waiting.length > 0) {
      const round = await this.#schedule(waiting, pack ? PACKING : { plugins: NO_PREEMPTION });
      for (const [pod, node] of round.placed) placement.placed.set(pod, node);
      placement.leftOver = round.leftOver;
      waiting = [...round.leftOver.keys()];
      // A pod may have been waiting for one that came after it.
      if (round.placed.size === 0 || !waiting.some(dependsOnOtherPods)) break;
    }
    return placement;
  }

  /** The scheduler starts once all pods are in, and takes them by priority, so that the order is exactly ours. */
  async #schedule(pods: readonly Pod[], profile: object): Promise<Placement> {
    const { client } = this.#plane;
    await pMap(this.#leftOver, (pod) => client.delete({ ...pod, ...KIND.pod }, { gracePeriodSeconds: 0 }), {
      concurrency: CONCURRENT_REQUESTS,
    });
    const queued = pods.map((pod) => loadablePod(pod, this.#snapshot));
    await this.#create(
      queued.map((pod, index) => ({
        ...pod,
        spec: { ...pod.spec, nodeName: undefined, priority: pods.length - index },
      })),
    );
    const undecided = new Set(pods.map(qualifiedName));
    const watching = new AbortController();
    const outcomes = new Mirror<Pod, { node?: string; reason?: string }>(client, KIND.pod, {
      signal: watching.signal,
      keep(pod) {
        const outcome = { node: pod.spec.nodeName, reason: unschedulableReason(pod) };
        if (outcome.node || pod.status?.conditions?.some(({ reason }) => reason === "Unschedulable"))
          undecided.delete(qualifiedName(pod));
        return outcome;
      },
    });
    try {
      const scheduler = await this.#plane.startScheduler(profile);
      const isSettled = (): boolean => {
        scheduler.assertRunning();
        return undecided.size === 0;
      };
      await waitFor("the scheduler to try every pod", isSettled, {
        timeoutMs: 120_000 + 50 * pods.length,
        intervalMs: 25,
      }).finally(scheduler.stop);
    } finally {
      watching.abort();
    }
    return this.#placementOf(pods, outcomes.items);
  }

  #placementOf(pods: readonly Pod[], outcomes: Map<string, { node?: string; reason?: string }>): Placement {
    const placement: Placement = { placed: new Map(), leftOver: new Map() };
    for (const pod of pods) {
      const { node, reason = "" } = outcomes.get(qualifiedName(pod)) ?? {};
      if (node) placement.placed.set(pod, node);
      else placement.leftOver.set(pod, reason.replace(/ no new claims to deallocate.*$/, ""));
    }
    this.#leftOver = [...placement.leftOver.keys()];
    return placement;
  }
}
