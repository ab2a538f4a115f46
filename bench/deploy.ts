import type { Manifest, Pod } from "../model/kubernetes/objects.ts";
import { syntheticCluster } from "./cluster.ts";
import type { Figure } from "./measure.ts";
import { overSchedulerAlone, scratchFile } from "./whole-command.ts";

/** A large chart: this many of the cluster's Deployments, each with its five replicas. */
const WORKLOADS = 20;

function deploymentOf({ metadata: { namespace, labels }, spec: { nodeName, ...spec } }: Pod): Manifest {
  const matchLabels = { app: labels?.app ?? "" };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name: matchLabels.app, namespace },
    spec: { replicas: 5, selector: { matchLabels }, template: { metadata: { labels: matchLabels }, spec } },
  };
}

export function benchDeploy(): Promise<Figure[]> {
  const firstReplicas = syntheticCluster(5000).pods.filter((_, index) => index % 5 === 0);
  const manifest = scratchFile("release.json", JSON.stringify(firstReplicas.slice(0, WORKLOADS).map(deploymentOf)));
  return overSchedulerAlone(`\`rehearse deploy\` of ${WORKLOADS} Deployments`, 2, [
    "rehearse",
    "deploy",
    "-f",
    manifest,
  ]);
}
