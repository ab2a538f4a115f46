// The pod that a replica gets when its controller makes one, or the reason why admission refuses it.
import type { Admission } from "../kube/dry-run.ts";
import { commonNodeLabels } from "../model/azure/aks-node.ts";
import { unique } from "../model/collections.ts";
import { withoutAdditions } from "../model/kubernetes/admission-notes.ts";
import type { Pod, PodSpec } from "../model/kubernetes/objects.ts";
import type { Reason } from "../model/kubernetes/reasons.ts";
import { asksFor } from "../model/kubernetes/selectors.ts";
import { allowedPools } from "../model/stack/namespaces.ts";
import { knownKeys } from "../model/stack/pool-keys.ts";
import { withoutReplacedPools } from "../model/stack/stack.ts";
import { LABEL } from "../model/well-known.ts";
import { admissible, withoutSizes } from "./admissible.ts";
import { asDeclared, makerOf } from "./declared.ts";
import type { ApiServer } from "./programs/api-server.ts";
import { atVpaSize } from "./vpa-size.ts";
import { missingPriorityClass } from "./workloads.ts";
import type { Replica, World } from "./world.ts";

export type NewPod = { pod: Pod; refusal?: undefined } | { pod?: undefined; refusal: Reason };

function asAdmitted(pod: Pod, { metadata: { labels }, spec }: Pod): Pod {
  // A custom mutation may add a container, or put one ahead of the others.
  const sized = (written: PodSpec["containers"] = [], admitted: PodSpec["containers"] = []) =>
    admitted.map((container) => ({
      ...(written.find(({ name }) => name === container.name) ?? container),
      resources: container.resources,
    }));
  const [containers, initContainers] = [
    sized(pod.spec.containers, spec.containers),
    sized(pod.spec.initContainers, spec.initContainers),
  ];
  const { nodeSelector, tolerations, affinity, topologySpreadConstraints } = spec;
  return {
    ...pod,
    metadata: { ...pod.metadata, labels },
    spec: { ...pod.spec, nodeSelector, tolerations, affinity, topologySpreadConstraints, containers, initContainers },
  };
}

/** Why our guard refuses, worked out from the pod and not from the guard's message. */
function poolRefusal(
  { metadata: { namespace = "default" }, spec }: Pod,
  { stack, snapshot }: World,
): Reason | undefined {
  if (!stack) return undefined;
  const keys = knownKeys(stack);
  const decides = (key: string): boolean =>
    Object.hasOwn(keys, key) && keys[key] !== LABEL.zone && keys[key] !== LABEL.hostname;
  const { pools } = withoutReplacedPools(stack);
  const open = unique(pools.filter((pool) => asksFor(spec, commonNodeLabels(pool), decides)).map(({ label }) => label));
  const forbidden = open.filter(
    (label) => !allowedPools(stack, namespace, snapshot.namespaceLabels(namespace)).includes(label),
  );
  if (open.length === 0) return { kind: "unknown-pool" };
  return forbidden.length === open.length ? { kind: "forbidden-pool", pools: forbidden } : undefined;
}

export function reasonOfRefusal(pod: Pod, { policy, refusal = "" }: Admission<unknown>, world: World): Reason {
  const words = refusal.replace(/^pods ".*?" is forbidden: /, "");
  const quota = /(?:failed|exceeded) quota: ([\w.-]+)/.exec(words)?.[1];
  if (policy)
    return { ...((policy === "guard-pod-pools" && poolRefusal(pod, world)) || { kind: "policy", policy }), words };
  if (quota) return { kind: "quota", quota, words };
  // A limit range's default limit can be below the pod's own request.
  return {
    kind: /(usage|ratio) per (Container|Pod)|or equal to \S+ limit/.test(words) ? "limit-range" : "other",
    words,
  };
}

export async function newPods(apiServer: ApiServer, world: World, replicas: readonly Replica[]): Promise<NewPod[]> {
  const { snapshot } = world;
  const written = replicas.map(({ origin, workload }): Pod => {
    const authored = withoutAdditions({ ...origin, status: undefined });
    const pod = atVpaSize(asDeclared(authored, makerOf(origin, workload, snapshot)), workload, snapshot);
    return { ...pod, spec: { ...pod.spec, nodeName: undefined, schedulingGates: undefined } };
  });
  const withItsClass = (pod: Pod): NewPod => {
    const words = missingPriorityClass(pod, snapshot);
    return words ? { refusal: { kind: "other", words } } : { pod };
  };
  if (written.length === 0 || !apiServer.hasRules(world.stack)) return written.map(withItsClass);
  const needs = apiServer.needsOf(world.stack);
  const isSized = written.map(({ metadata }) => apiServer.readsSizes(world.stack, metadata.namespace));
  const answers = await apiServer.admit(
    world.stack,
    written.map((pod, index) => admissible(isSized[index] ? pod : withoutSizes(pod), needs)),
  );
  return written.map((pod, index): NewPod => {
    const answer = answers[index] as Admission<Pod>;
    if (!answer.admitted) return { refusal: reasonOfRefusal(pod, answer, world) };
    const { containers, initContainers } = (isSized[index] ? answer.admitted : pod).spec;
    return withItsClass(
      asAdmitted(pod, { ...answer.admitted, spec: { ...answer.admitted.spec, containers, initContainers } }),
    );
  });
}
