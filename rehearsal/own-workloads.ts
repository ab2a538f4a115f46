// The pods that the stack itself runs.
import { coordinatorWorkload } from "../manifests/coordinator.ts";
import { devicePlugin } from "../manifests/device-plugin.ts";
import { kyvernoValues } from "../manifests/kyverno-values.ts";
import { stateMetrics } from "../manifests/monitoring/state-metrics.ts";
import type { Manifest, PodSpec } from "../model/kubernetes/objects.ts";
import { workloadKey } from "../model/kubernetes/pods.ts";
import type { Snapshot } from "../model/kubernetes/snapshot.ts";
import type { Stack } from "../model/stack/stack.ts";
import { KYVERNO_NAMESPACE } from "../model/well-known.ts";
import { type Template, templateFrom } from "./workloads.ts";

interface ControllerValues extends Partial<PodSpec> {
  replicas: number;
  container?: { resources: object };
}

/** What the chart asks for where our values are silent. */
const CHART_RESOURCES = { requests: { cpu: "100m", memory: "64Mi" } };

/** The Deployments that Kyverno's chart makes of our values. */
function kyvernoDeployments(stack: Stack): Manifest[] {
  const values = kyvernoValues(stack) as Record<string, ControllerValues>;
  return ["admission", "background", "cleanup", "reports"].map((component) => {
    const { replicas, nodeSelector, tolerations, container, resources }: Partial<ControllerValues> =
      values[`${component}Controller`] ?? {};
    const containers = [
      { name: "controller", image: "kyverno", resources: container?.resources ?? resources ?? CHART_RESOURCES },
    ];
    const template = {
      metadata: { labels: { "app.kubernetes.io/component": `${component}-controller` } },
      spec: { nodeSelector, tolerations, containers, priorityClassName: values.global?.priorityClassName },
    };
    const metadata = { name: `kyverno-${component}-controller`, namespace: KYVERNO_NAMESPACE };
    return { apiVersion: "apps/v1", kind: "Deployment", metadata, spec: { replicas, template } };
  });
}

export function ownWorkloads(stack: Stack): Manifest[] {
  return [
    ...kyvernoDeployments(stack),
    ...devicePlugin(stack),
    ...(stack.vpa ? coordinatorWorkload(stack, stack.vpa, "") : []),
    ...stateMetrics(stack),
  ].filter(({ kind }) => kind === "Deployment" || kind === "DaemonSet");
}

/** By `workloadKey`. */
export function ownTemplates(stack: Stack | undefined, snapshot: Snapshot): Map<string, Template> {
  const templates = (stack ? ownWorkloads(stack) : []).flatMap((object) => templateFrom(object, snapshot) ?? []);
  return new Map(templates.map((template) => [workloadKey(template.workload), template]));
}
