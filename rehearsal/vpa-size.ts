import type { Pod } from "../model/kubernetes/objects.ts";
import { containerRequest, type Workload } from "../model/kubernetes/pods.ts";
import { cpuQuantity, memoryQuantity } from "../model/kubernetes/quantity.ts";
import type { Snapshot } from "../model/kubernetes/snapshot.ts";
import { RESOURCES } from "../model/kubernetes/usage.ts";
import { modeOfVpa, type Vpa } from "../model/vpa/vpa.ts";

type Container = Pod["spec"]["containers"][number];

function resized(container: Container, { spec, status }: Vpa): Container {
  const policies = spec?.resourcePolicy?.containerPolicies ?? [];
  const policy = [container.name, "*"]
    .map((name) => policies.find(({ containerName }) => containerName === name))
    .find(Boolean);
  const { target } =
    status?.recommendation?.containerRecommendations?.find(({ containerName }) => containerName === container.name) ??
    {};
  if (!target || policy?.mode === "Off") return container;
  const [requests, limits] = [{ ...container.resources?.requests }, { ...container.resources?.limits }];
  for (const resource of RESOURCES.filter((one) => policy?.controlledResources?.includes(one) ?? true)) {
    const [wanted, request, limit] = [{ requests: target }, container.resources, { limits }].map((resources) =>
      containerRequest({ resources }, resource),
    );
    if (wanted === undefined) continue;
    const quantity = resource === "cpu" ? cpuQuantity : memoryQuantity;
    // A limit keeps its ratio to the request, or else caps it.
    const movesLimit = policy?.controlledValues !== "RequestsOnly";
    requests[resource] = quantity(limit && !movesLimit ? Math.min(wanted, limit) : wanted);
    if (limit && movesLimit) limits[resource] = quantity(Math.ceil((wanted * limit) / (request || limit)));
  }
  return { ...container, resources: { requests, limits } };
}

/** The pod at the size that VPA gives each new pod of its workload. */
export function atVpaSize(pod: Pod, { namespace, kind, name }: Workload, snapshot: Snapshot): Pod {
  const vpa = snapshot
    .inNamespace("VerticalPodAutoscaler", namespace)
    .find((one) => one.spec?.targetRef?.kind === kind && one.spec.targetRef.name === name && modeOfVpa(one) !== "Off");
  return vpa
    ? { ...pod, spec: { ...pod.spec, containers: pod.spec.containers.map((container) => resized(container, vpa)) } }
    : pod;
}
