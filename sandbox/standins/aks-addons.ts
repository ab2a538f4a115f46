import type { Manifest } from "../../model/kubernetes/objects.ts";
import { LABEL } from "../../model/well-known.ts";

function workload(
  kind: string,
  name: string,
  app: string,
  requests: object,
  placement: object,
  spec: object = {},
): Manifest {
  const labels = { "k8s-app": app };
  const pod = {
    priorityClassName: "system-node-critical",
    containers: [{ name, image: name, resources: { requests } }],
    ...placement,
  };
  const template = { metadata: { labels }, spec: pod };
  return {
    apiVersion: "apps/v1",
    kind,
    metadata: { name, namespace: "kube-system", labels },
    spec: { ...spec, selector: { matchLabels: labels }, template },
  };
}

const prefersSystemNodes = {
  tolerations: [{ key: "CriticalAddonsOnly", operator: "Exists" }],
  affinity: {
    nodeAffinity: {
      preferredDuringSchedulingIgnoredDuringExecution: [
        { weight: 100, preference: { matchExpressions: [{ key: LABEL.mode, operator: "In", values: ["system"] }] } },
      ],
    },
  },
};

/** Enough of what AKS runs in kube-system for reports and drains to meet something real. */
export const AKS_ADDONS: Manifest[] = [
  workload("DaemonSet", "kube-proxy", "kube-proxy", { cpu: "100m" }, { tolerations: [{ operator: "Exists" }] }),
  workload("Deployment", "coredns", "kube-dns", { cpu: "100m", memory: "70Mi" }, prefersSystemNodes, { replicas: 2 }),
  {
    apiVersion: "policy/v1",
    kind: "PodDisruptionBudget",
    metadata: { name: "coredns-pdb", namespace: "kube-system" },
    spec: { minAvailable: 1, selector: { matchLabels: { "k8s-app": "kube-dns" } } },
  },
];
