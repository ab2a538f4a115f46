import { unique } from "../model/collections.ts";
import type { Manifest } from "../model/kubernetes/objects.ts";
import { type Stack, withoutReplacedPools } from "../model/stack/stack.ts";
import { mirrored } from "./images.ts";
import { appMetadata, appSelector, tolerationsOf } from "./workloads.ts";

const NAME = "nvidia-device-plugin";
const IMAGE = "nvcr.io/nvidia/k8s-device-plugin:v0.18.0";
const SOCKETS = "/var/lib/kubelet/device-plugins";

/** AKS installs the GPU driver only. Until this runs, a node offers no `nvidia.com/gpu`. */
export function devicePlugin(stack: Stack): Manifest[] {
  const pools = withoutReplacedPools(stack).pools.filter(({ vmSize }) => vmSize.gpus > 0);
  const labels = unique(pools.map(({ label }) => label));
  if (labels.length === 0) return [];
  const onGpuPools = {
    nodeSelectorTerms: [{ matchExpressions: [{ key: stack.poolLabel, operator: "In", values: labels }] }],
  };
  const container = {
    name: NAME,
    image: mirrored(stack, IMAGE),
    env: [{ name: "FAIL_ON_INIT_ERROR", value: "false" }],
    resources: { requests: { cpu: "20m", memory: "64Mi" } },
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
    volumeMounts: [{ name: "sockets", mountPath: SOCKETS }],
  };
  const pod = {
    priorityClassName: "system-node-critical",
    automountServiceAccountToken: false,
    affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: onGpuPools } },
    tolerations: tolerationsOf(pools),
    containers: [container],
    volumes: [{ name: "sockets", hostPath: { path: SOCKETS } }],
  };
  const spec = {
    selector: { matchLabels: appSelector(NAME) },
    template: { metadata: { labels: appSelector(NAME) }, spec: pod },
  };
  return [{ apiVersion: "apps/v1", kind: "DaemonSet", metadata: appMetadata(NAME), spec }];
}
