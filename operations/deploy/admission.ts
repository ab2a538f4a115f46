// Whether the API server takes a manifest's workloads, and what it makes of their pods.
import type { Admission } from "../../kube/dry-run.ts";
import type { KubeObject, Pod } from "../../model/kubernetes/objects.ts";
import type { Reason } from "../../model/kubernetes/reasons.ts";
import { podOf } from "../../model/kubernetes/templates.ts";
import { reasonOfRefusal } from "../../rehearsal/new-pods.ts";
import { ApiServer } from "../../rehearsal/programs/api-server.ts";
import { workloadFrom } from "../../rehearsal/release.ts";
import { atVpaSize } from "../../rehearsal/vpa-size.ts";
import { withPriority } from "../../rehearsal/workloads.ts";
import type { World } from "../../rehearsal/world.ts";
import { admit } from "../explain/admit.ts";
import { changedImmutable, remedyFor } from "./immutable.ts";
import { isKubernetesOwn } from "./manifest.ts";

export type Answer = { object: KubeObject; warnings: string[]; fix?: string } & (
  | { pod: Pod; refusal?: undefined }
  | { pod?: undefined; refusal: Reason }
);

/** A pod that names its node passes the scheduler by, and the kubelet then checks its room. */
function asScheduled({ spec: { nodeName, schedulingGates, ...spec }, ...pod }: Pod): Pod {
  if (!nodeName) return { ...pod, spec };
  const nodeSelectorTerms = [{ matchFields: [{ key: "metadata.name", operator: "In", values: [nodeName] }] }];
  const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
  const tolerations = [...(spec.tolerations ?? []), { operator: "Exists", effect: "NoSchedule" }];
  return { ...pod, spec: { ...spec, affinity, tolerations } };
}

async function answersOf(server: ApiServer, world: World, objects: readonly KubeObject[]): Promise<Answer[]> {
  const { snapshot, stack } = world;
  const pods = objects.map((object) =>
    atVpaSize(withPriority(podOf(object) as Pod, snapshot), workloadFrom(object), snapshot),
  );
  const asked = objects.map((object, index) => ({ object, pod: pods[index] as Pod }));
  const explained = await admit(
    server,
    stack,
    snapshot,
    asked.map(({ object, pod }) => ({ object: isKubernetesOwn(object) ? object : pod, pod })),
  );
  // Limit ranges and quotas apply to a DaemonSet's pods too.
  const daemons = asked.filter(({ object }) => object.kind === "DaemonSet").map(({ pod }) => pod);
  const asDaemons = await server.admit(stack, daemons, { asDaemonSetController: true });
  return asked.map(({ object, pod }, index): Answer => {
    const first = explained[index]?.answer as Admission<Pod>;
    const answer = (first.admitted && asDaemons[daemons.indexOf(pod)]) || first;
    const [{ warnings }, field] = [first, changedImmutable(object, snapshot)];
    if (!answer.admitted) return { object, warnings, refusal: reasonOfRefusal(pod, answer, world) };
    if (field)
      return {
        object,
        warnings,
        refusal: { kind: "other", words: `spec.${field}: field is immutable` },
        fix: remedyFor(object, field),
      };
    return { object, warnings, pod: asScheduled(answer.admitted) };
  });
}

/** A manifest is judged whole, so it gets an API server of its own. */
export async function admitWorkloads(world: World, objects: readonly KubeObject[]): Promise<Answer[]> {
  const server = new ApiServer(world.snapshot, true);
  try {
    return await answersOf(server, world, objects);
  } finally {
    await server.stop();
  }
}
