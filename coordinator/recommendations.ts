import { KIND, ref } from "../kube/paths.ts";
import { Mirror } from "../kube/watch.ts";
import type { Resources } from "../model/azure/allocatable.ts";
import { groupBy, sum } from "../model/collections.ts";
import type { Pod } from "../model/kubernetes/objects.ts";
import { containerRequest, podRequests, workloadKey, workloadOf } from "../model/kubernetes/pods.ts";
import { RESOURCES } from "../model/kubernetes/usage.ts";
import { isKeptByAks, modeOfVpa, type Vpa } from "../model/vpa/vpa.ts";
import type { Context } from "./context.ts";
import { nextSwing, type Swing } from "./oscillation.ts";

interface KeptVpa {
  namespace: string;
  name: string;
  workload: string;
  mode: string;
  /** Such a VPA says nothing about the rollout, so it is in no metric. */
  ofAks: boolean;
  targets: ({ container: string } & Partial<Resources>)[];
  swings?: { cpu?: Swing; memory?: Swing };
}

function keep(vpa: Vpa): KeptVpa {
  const { name, namespace = "" } = vpa.metadata;
  const targets = (vpa.status?.recommendation?.containerRecommendations ?? []).map(({ containerName, target }) => {
    const recommended = { resources: { requests: target } };
    return {
      container: containerName,
      cpu: containerRequest(recommended, "cpu"),
      memory: containerRequest(recommended, "memory"),
    };
  });
  const { kind = "", name: targetName = "" } = vpa.spec?.targetRef ?? {};
  return {
    namespace,
    name,
    workload: workloadKey({ namespace, kind, name: targetName }),
    mode: modeOfVpa(vpa),
    ofAks: isKeptByAks(vpa),
    targets,
  };
}

/** Follows VPAs: what they recommend, and whether that oscillates. */
export class Recommendations {
  readonly vpas: Mirror<Vpa, KeptVpa>;
  readonly #context: Context;
  readonly #byWorkload = new Map<string, KeptVpa>();

  constructor(context: Context) {
    this.#context = context;
    const { client, signal, onError } = context;
    this.vpas = new Mirror(client, KIND.vpa, {
      signal,
      onError,
      keep,
      onChange: (now, before) => this.#changed(now, before),
    });
  }

  #changed(now: KeptVpa | undefined, before: KeptVpa | undefined): void {
    if (before && this.#byWorkload.get(before.workload) === before) this.#byWorkload.delete(before.workload);
    if (!now) return;
    this.#byWorkload.set(now.workload, now);
    if (now.ofAks) return;
    const { settings, clock, metrics, events } = this.#context;
    now.swings = { ...before?.swings };
    for (const resource of RESOURCES) {
      const level = sum(now.targets.map((target) => target[resource] ?? 0));
      if (level === 0) continue;
      const { swing, oscillates } = nextSwing(now.swings[resource], level, settings.limits.maxReversalPercent, clock());
      now.swings[resource] = swing;
      if (!oscillates) continue;
      metrics.oscillations.inc();
      const message = `Its ${resource} target swung back by more than ${settings.limits.maxReversalPercent}% within the hour.`;
      events.record({
        about: ref(KIND.vpa, now.name, now.namespace),
        reason: "RecommendationOscillates",
        message,
        warning: true,
      });
    }
  }

  /** The requests that the pod's replacement would get. */
  targetFor(pod: Pod): Resources {
    const targets = this.#byWorkload.get(workloadKey(workloadOf(pod)))?.targets ?? [];
    const total = podRequests(pod);
    for (const container of pod.spec.containers) {
      const target = targets.find((candidate) => candidate.container === container.name);
      for (const resource of RESOURCES) {
        const wanted = target?.[resource];
        if (wanted !== undefined) total[resource] += wanted - (containerRequest(container, resource) ?? 0);
      }
    }
    return total;
  }

  exportMetrics(): void {
    const { vpas, recommendation } = this.#context.metrics;
    const all = [...this.vpas.items.values()].filter(({ ofAks }) => !ofAks);
    vpas.reset();
    for (const { mode, targets } of all) vpas.inc({ mode, recommending: String(targets.length > 0) });
    recommendation.reset();
    for (const [namespace, own] of groupBy(all, (vpa) => vpa.namespace)) {
      for (const [container, targets] of groupBy(
        own.flatMap((vpa) => vpa.targets),
        (target) => target.container,
      )) {
        for (const resource of RESOURCES) {
          const levels = targets.flatMap((target) => target[resource] ?? []);
          if (levels.length > 0)
            recommendation.set(
              { namespace, container, resource },
              sum(levels) / levels.length / (resource === "cpu" ? 1000 : 1),
            );
        }
      }
    }
  }
}
