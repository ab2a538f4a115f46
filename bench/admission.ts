import type { KubeClient } from "../kube/client.ts";
import { ensureNamespace, installPolicies } from "../local/admission.ts";
import { ControlPlane } from "../local/control-plane.ts";
import { packageFile } from "../local/package-files.ts";
import { scratchFolder } from "../local/process.ts";
import type { Pod } from "../model/kubernetes/objects.ts";
import { parseStack } from "../model/stack/parse-stack.ts";
import { loadStackFile } from "../operations/stack-file.ts";
import { policyManifests } from "../policies/forms.ts";
import { schedulingPolicies } from "../policies/scheduling/index.ts";
import { type Figure, interleaved, timeRatio } from "./measure.ts";

/** A Deployment's pod in a spot namespace, so that it gets a selector, a toleration and both constraints. */
const POD: Pod = {
  apiVersion: "v1",
  kind: "Pod",
  metadata: {
    name: "web-5d4f8c7b9-x2k4q",
    namespace: "team-3",
    labels: { app: "web", tier: "front", "pod-template-hash": "5d4f8c7b9" },
    ownerReferences: [{ apiVersion: "apps/v1", kind: "ReplicaSet", name: "web-5d4f8c7b9", uid: "1", controller: true }],
  },
  spec: {
    containers: [
      {
        name: "web",
        image: "web:1",
        ports: [{ containerPort: 8080 }],
        resources: { requests: { cpu: "100m", memory: "128Mi" } },
      },
    ],
  },
};

async function govern(client: KubeClient, namespaces: number): Promise<void> {
  const entries = Array.from({ length: namespaces }, (_, index) => [
    index % 5 === 4 ? `group-${index}-*` : `team-${index}`,
    { pool: ["apps", "platform", "arc-runners", "spot"][index % 4], allow: index % 2 ? ["platform"] : [] },
  ]);
  const { config } = loadStackFile(packageFile("Pulumi.prod.yaml"));
  const { stack } = parseStack({ ...config, "aks-platform:namespaces": Object.fromEntries(entries) });
  await installPolicies(client, policyManifests(schedulingPolicies(stack), stack.cluster.kubernetesVersion));
  const admitted = await client.create(POD, { dryRun: "All" });
  if (admitted.spec.topologySpreadConstraints?.length !== 2 || !admitted.spec.nodeSelector) {
    throw new Error("The policies did not act on the benchmark's pod.");
  }
}

export async function benchAdmission(): Promise<Figure[]> {
  const planes: ControlPlane[] = [];
  try {
    for (const namespaces of [0, 5, 500]) {
      const plane = await ControlPlane.start(scratchFolder());
      planes.push(plane);
      await ensureNamespace(plane.client, "team-3");
      await plane.client.apply({
        apiVersion: "v1",
        kind: "ServiceAccount",
        metadata: { name: "default", namespace: "team-3" },
      });
      if (namespaces > 0) await govern(plane.client, namespaces);
    }
    const creates = planes.map((plane) => () => plane.client.create(POD, { dryRun: "All" }));
    await interleaved(200, creates);
    const [none, few, many] = await interleaved(1000, creates);
    return [
      timeRatio("Pod create, all policies over none", 1.8, few, none),
      timeRatio("Pod create, 500 namespaces over 5", 1.2, many, few),
    ];
  } finally {
    await Promise.all(planes.map((plane) => plane.stop()));
  }
}
