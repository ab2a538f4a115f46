import { allocatable, type NodeShape } from "./allocatable.ts";
import type { Labels, Node } from "./kubernetes.ts";
import { cpuQuantity, GIB, memoryQuantity } from "./quantity.ts";
import type { Taint } from "./taints.ts";
import { GPU_RESOURCE, LABEL } from "./well-known.ts";

/** What decides how a pool's nodes look. A stack's `Pool` is one. */
export interface NodeTemplate extends NodeShape {
  name: string;
  mode: "System" | "User";
  zones: readonly string[];
  nodeLabels: Labels;
  taints: readonly Taint[];
  osDiskSizeGB?: number;
}

/** The labels that every node of the pool carries: the declared ones and those that AKS adds. */
export function commonNodeLabels(pool: NodeTemplate): Labels {
  return {
    ...(pool.provisioner === "nap"
      ? { [LABEL.napPool]: pool.name }
      : { [LABEL.agentPool]: pool.name, [LABEL.legacyAgentPool]: pool.name }),
    [LABEL.mode]: pool.mode.toLowerCase(),
    [LABEL.instanceType]: pool.vmSize.name,
    "kubernetes.io/os": "linux",
    "kubernetes.io/arch": pool.vmSize.arch,
    ...(pool.vmSize.gpus > 0 ? { "kubernetes.azure.com/accelerator": "nvidia" } : {}),
    ...pool.nodeLabels,
  };
}

/** The pool's node number `index` as AKS would register it. Zones are dealt out in turn. */
export function aksNode(pool: NodeTemplate, index: number, location: string): Node {
  const name = `aks-${pool.name}-vmss${index.toString(36).padStart(6, "0")}`;
  const zone = pool.zones[index % pool.zones.length];
  const { cpu, memory } = allocatable(pool);
  const shared = {
    pods: String(pool.maxPods),
    "ephemeral-storage": memoryQuantity(Math.floor((pool.osDiskSizeGB ?? 128) * 0.85) * GIB),
    ...(pool.vmSize.gpus > 0 ? { [GPU_RESOURCE]: String(pool.vmSize.gpus) } : {}),
  };
  return {
    apiVersion: "v1",
    kind: "Node",
    metadata: {
      name,
      labels: {
        ...commonNodeLabels(pool),
        [LABEL.hostname]: name,
        "kubernetes.azure.com/cluster": "simulated",
        "topology.kubernetes.io/region": location,
        [LABEL.zone]: zone ? `${location}-${zone}` : "0",
        "topology.disk.csi.azure.com/zone": zone ? `${location}-${zone}` : "",
      },
    },
    spec: { taints: [...pool.taints] },
    status: {
      capacity: { cpu: String(pool.vmSize.cpu), memory: memoryQuantity(pool.vmSize.memoryGiB * GIB), ...shared },
      allocatable: { cpu: cpuQuantity(cpu), memory: memoryQuantity(memory), ...shared },
      conditions: [{ type: "Ready", status: "True" }],
    },
  };
}
