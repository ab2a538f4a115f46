// A synthetic cluster for the benchmarks.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "../local/process.ts";
import { aksNode } from "../model/azure/aks-node.ts";
import { findVmSize } from "../model/azure/vm-sizes.ts";
import type { Node, Pod } from "../model/kubernetes/objects.ts";
import { DEFAULT_POOL_LABEL } from "../model/well-known.ts";

const PODS_PER_NODE = 50;

function podNumber(index: number, nodeName: string): Pod {
  const app = `app-${Math.floor(index / 5)}`;
  const container = {
    name: "main",
    image: `registry.example/${app}:1.2.3`,
    env: Array.from({ length: 12 }, (_, variable) => ({
      name: `SETTING_${variable}`,
      value: `value-${index}-${variable}`,
    })),
    ports: [{ containerPort: 8080, protocol: "TCP" }],
    resources: { requests: { cpu: `${50 + (index % 5) * 25}m`, memory: `${128 + (index % 4) * 64}Mi` } },
  };
  const time = "2026-01-17T01:33:00Z";
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: {
      name: `${app}-5d4f8c7b9-${index}`,
      namespace: `team-${Math.floor(index / 500)}`,
      labels: { app, "pod-template-hash": "5d4f8c7b9" },
      ownerReferences: [
        { apiVersion: "apps/v1", kind: "ReplicaSet", name: `${app}-5d4f8c7b9`, uid: app, controller: true },
      ],
    },
    spec: { nodeName, nodeSelector: { [DEFAULT_POOL_LABEL]: "apps" }, containers: [container] },
    status: {
      phase: "Running",
      conditions: ["Initialized", "Ready", "ContainersReady", "PodScheduled"].map((type) => ({
        type,
        status: "True",
        lastTransitionTime: time,
      })),
    },
  };
}

export function syntheticCluster(podCount: number): { nodes: Node[]; pods: Pod[] } {
  const vmSize = findVmSize("Standard_D8ds_v5");
  if (!vmSize) throw new Error("The benchmark's VM size is not known.");
  const pool = {
    name: "apps",
    mode: "User",
    provisioner: "agentPool",
    vmSize,
    maxPods: 110,
    zones: ["1", "2", "3"],
    taints: [],
  } as const;
  const nodes = Array.from({ length: podCount / PODS_PER_NODE }, (_, index) =>
    aksNode({ ...pool, nodeLabels: { [DEFAULT_POOL_LABEL]: "apps" } }, index, "westeurope"),
  );
  const pods = Array.from({ length: podCount }, (_, index) =>
    podNumber(index, nodes[index % nodes.length]?.metadata.name ?? ""),
  );
  return { nodes, pods };
}

/** The cluster in a file, indented as kubectl prints it. */
export function dumpOf(podCount: number): string {
  const { nodes, pods } = syntheticCluster(podCount);
  const file = join(scratchFolder(), "dump.json");
  writeFileSync(file, JSON.stringify({ apiVersion: "v1", items: [...nodes, ...pods], kind: "List" }, undefined, 4));
  return file;
}
