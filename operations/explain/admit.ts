// What admission makes of a manifest's workloads and of their pods.
import type { Admission } from "../../kube/dry-run.ts";
import { unique } from "../../model/collections.ts";
import type { KubeObject, Pod } from "../../model/kubernetes/objects.ts";
import type { Snapshot } from "../../model/kubernetes/snapshot.ts";
import { intermediateOf, isBuiltInWorkload } from "../../model/kubernetes/templates.ts";
import type { Stack } from "../../model/stack/stack.ts";
import { customPolicies } from "../../policies/custom/governed.ts";
import type { ApiServer } from "../../rehearsal/programs/api-server.ts";
import { missingPriorityClass } from "../../rehearsal/workloads.ts";
import type { Explained } from "./present.ts";

interface Workload {
  object: KubeObject;
  pod: Pod;
}

const CLUSTER_SCOPED =
  /^(Namespace|Node|PersistentVolume|\w+Class|\w+AdmissionPolicy(Binding)?|\w+WebhookConfiguration)$/;

/** With a name and a namespace, and without the metadata that only a stored object has. */
export function asApplied({ metadata, ...rest }: KubeObject, fallback: string): KubeObject {
  const { name, generateName, namespace, labels, annotations, ownerReferences } = metadata;
  return {
    ...rest,
    metadata: {
      name: name ?? `${generateName}x`,
      ...(!CLUSTER_SCOPED.test(rest.kind) && { namespace: namespace || fallback }),
      labels,
      annotations,
      ownerReferences,
    },
  };
}

/** A custom kind cannot be created here, so only its pod is asked about. */
export async function admit(
  apiServer: ApiServer,
  stack: Stack | undefined,
  known: Snapshot,
  workloads: readonly Workload[],
): Promise<Explained[]> {
  const whole = workloads.filter(({ object }) => isBuiltInWorkload(object.kind)).map(({ object }) => object);
  const answers = await apiServer.admit(stack, [...whole, ...workloads.map(({ pod }) => pod)]);
  const custom = (stack ? customPolicies(stack) : []).map(({ name }) => name);
  const isCustom = (words: string): boolean => custom.some((name) => words.startsWith(`${name}: `));
  const agents = workloads
    .filter(({ object }) => object.kind === "DaemonSet" && custom.length > 0)
    .map(({ pod }) => pod);
  const asAgents = await apiServer.admit(stack, agents, { asDaemonSetController: true });
  const between = workloads.map(({ object }) =>
    custom.length > 0 && whole.includes(object) ? intermediateOf(object) : undefined,
  );
  const asked = between.flatMap((one) => one ?? []);
  const asBetween = await apiServer.admit(stack, asked);
  return workloads.map(({ object, pod }, index) => {
    const [asWorkload, asPod] = [answers[whole.indexOf(object)], answers[whole.length + index] as Admission<Pod>];
    if (asWorkload?.refusal !== undefined) return { object, answer: asWorkload };
    const asMade = asBetween[asked.indexOf(between[index] as KubeObject)];
    if (asMade?.refusal !== undefined && isCustom(asMade.refusal)) return { object, answer: asMade };
    const warnings = [...(asWorkload?.warnings ?? []), ...(asMade?.warnings.filter(isCustom) ?? [])];
    const refusal = missingPriorityClass(pod, known);
    if (refusal) return { object, answer: { refusal, warnings } };
    // The built-in rules say the same of a workload and of its pod.
    if (object.kind !== "DaemonSet")
      return { object, answer: { ...asPod, warnings: unique([...warnings.filter(isCustom), ...asPod.warnings]) } };
    // Only the DaemonSet controller may create such a pod, and only custom policies touch it then.
    const asAgent = asAgents[agents.indexOf(pod)];
    if (asAgent?.refusal !== undefined && isCustom(asAgent.refusal)) return { object, answer: asAgent };
    return {
      object,
      answer: { admitted: pod, warnings: [...warnings, ...(asAgent?.warnings.filter(isCustom) ?? [])] },
    };
  });
}
