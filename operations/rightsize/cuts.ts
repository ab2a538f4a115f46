// Which requests can be cut, and in what steps. Pure.
import { groupBy } from "../../model/collections.ts";
import type { Pod } from "../../model/kubernetes/objects.ts";
import {
  containerRequest,
  podsByWorkload,
  type Workload,
  workloadKey,
  workloadOf,
} from "../../model/kubernetes/pods.ts";
import { cpuQuantity, MIB, memoryQuantity } from "../../model/kubernetes/quantity.ts";
import type { Snapshot } from "../../model/kubernetes/snapshot.ts";
import type { Resource } from "../../model/kubernetes/usage.ts";
import { claimsOf } from "../../model/kubernetes/volumes.ts";

const STEP_KEEPS = 0.75;
const SMALLEST = { cpu: 10, memory: 32 * MIB };
const UNIT = { cpu: 1, memory: MIB };

export interface Cut extends Workload {
  /** Cuts of one stage can go out together. A container is cut once a stage. */
  stage: number;
  container: string;
  resource: Resource;
  from: number;
  to: number;
  /** The highest usage or recommendation among its replicas. */
  used: number;
  replicas: number;
}

export const quantityOf = (resource: Resource, amount: number): string =>
  (resource === "cpu" ? cpuQuantity : memoryQuantity)(amount);

function measured(
  snapshot: Snapshot,
  workload: Workload,
  pods: readonly Pod[],
  container: string,
  resource: Resource,
): number | undefined {
  const metrics = pods.map(
    ({ metadata }) =>
      snapshot.find("PodMetrics", metadata.name, metadata.namespace)?.containers?.find(({ name }) => name === container)
        ?.usage,
  );
  const recommended = snapshot
    .all("VerticalPodAutoscaler")
    .filter(
      ({ metadata, spec }) =>
        metadata.namespace === workload.namespace &&
        spec?.targetRef?.kind === workload.kind &&
        spec.targetRef.name === workload.name,
    )
    .map(
      ({ status }) =>
        status?.recommendation?.containerRecommendations?.find(({ containerName }) => containerName === container)
          ?.target,
    );
  const amounts = [...metrics, ...recommended].flatMap(
    (requests) => containerRequest({ resources: { requests } }, resource) ?? [],
  );
  return amounts.length > 0 ? Math.max(...amounts) : undefined;
}

export function hasUsageData(snapshot: Snapshot, pods: readonly Pod[]): boolean {
  return pods.some((pod) =>
    pod.spec.containers.some(({ name }) => measured(snapshot, workloadOf(pod), [pod], name, "cpu") !== undefined),
  );
}

function cutsOf(snapshot: Snapshot, pods: Pod[], resource: Resource, marginPercent: number): Cut[] {
  const [first] = pods;
  // A pod-level request overrides its containers', so cutting those would free nothing.
  if (!first || first.spec.resources?.requests?.[resource]) return [];
  const workload = workloadOf(first);
  const roundUp = (amount: number): number => Math.ceil(amount / UNIT[resource]) * UNIT[resource];
  return first.spec.containers.flatMap((container) => {
    const used = measured(snapshot, workload, pods, container.name, resource);
    if (used === undefined) return [];
    const floor = Math.max(roundUp((used * (100 + marginPercent)) / 100), SMALLEST[resource]);
    const cuts: Cut[] = [];
    for (let from = containerRequest(container, resource) ?? 0; from > floor; from = cuts.at(-1)?.to ?? 0) {
      const to = Math.max(floor, roundUp(from * STEP_KEEPS));
      cuts.push({
        ...workload,
        stage: cuts.length + 1,
        container: container.name,
        resource,
        from,
        to,
        used,
        replicas: pods.length,
      });
    }
    return cuts;
  });
}

export const savingOf = ({ from, to, replicas }: Cut): number => (from - to) * replicas;

/** Every cut that usage allows, in order: stateless workloads first, stage by stage, the largest saving first. */
export function possibleCuts(
  snapshot: Snapshot,
  pods: readonly Pod[],
  resource: Resource,
  marginPercent: number,
): Cut[] {
  const workloads = [...podsByWorkload(pods).values()];
  const isStateful = (own: Pod[]): boolean =>
    own.some((pod) => workloadOf(pod).kind === "StatefulSet" || claimsOf(pod).length > 0);
  const ordered = (stateful: boolean): Cut[] =>
    workloads
      .filter((own) => isStateful(own) === stateful)
      .flatMap((own) => cutsOf(snapshot, own, resource, marginPercent))
      .sort((a, b) => a.stage - b.stage || savingOf(b) - savingOf(a));
  const stateless = ordered(false);
  return [...stateless, ...ordered(true).map((cut) => ({ ...cut, stage: cut.stage + (stateless.at(-1)?.stage ?? 0) }))];
}

export function withCuts(pods: readonly Pod[], cuts: readonly Cut[]): Pod[] {
  const byWorkload = groupBy(cuts, workloadKey);
  return pods.map((original) => {
    const own = byWorkload.get(workloadKey(workloadOf(original)));
    if (!own) return original;
    // The status has the old sizes, which a pod holds while it is resized in place.
    const pod = structuredClone({ ...original, status: undefined });
    for (const { container: name, resource, to } of own) {
      const container = pod.spec.containers.find((candidate) => candidate.name === name);
      if (!container || (containerRequest(container, resource) ?? 0) <= to) continue;
      container.resources = {
        ...container.resources,
        requests: { ...container.resources?.requests, [resource]: quantityOf(resource, to) },
      };
    }
    return pod;
  });
}
