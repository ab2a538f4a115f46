// Turns a snapshot's objects into ones that a bare API server accepts and the scheduler reads the same way.
import { AZURE_DISK_DRIVER } from "../model/azure/disks.ts";
import type { LabelSelector, Manifest, Node, Pod, PodSpec } from "../model/kubernetes/objects.ts";
import { isReady } from "../model/kubernetes/pods.ts";
import type { Claim, Snapshot } from "../model/kubernetes/snapshot.ts";
import { claimsOf } from "../model/kubernetes/volumes.ts";

export function loadableNode(node: Node): Node {
  const { metadata, spec, status } = node;
  const notReady = { key: "node.kubernetes.io/not-ready", effect: "NoSchedule" };
  const taints = spec?.taints ?? [];
  const allocatable = { pods: "110", ...(status?.allocatable ?? status?.capacity) };
  return {
    apiVersion: "v1",
    kind: "Node",
    metadata: { name: metadata.name, labels: metadata.labels },
    spec: {
      unschedulable: spec?.unschedulable,
      taints: isReady(node) || taints.some(({ key }) => key === notReady.key) ? taints : [...taints, notReady],
    },
    status: { allocatable, capacity: allocatable },
  };
}

/** The API server has already merged these keys into the selector, and refuses to see them twice. */
function withoutMergedKeys(this: { labelSelector?: LabelSelector }, field: string, value: unknown): unknown {
  if (field !== "matchLabelKeys" && field !== "mismatchLabelKeys") return value;
  return (value as string[] | null)?.filter(
    (key) => !this.labelSelector?.matchExpressions?.some((merged) => merged.key === key),
  );
}

function loadableContainer({
  name,
  resources,
  ports,
  restartPolicy,
}: PodSpec["containers"][number]): PodSpec["containers"][number] {
  const hostPorts = ports
    ?.filter(({ hostPort }) => hostPort)
    .map(({ containerPort, hostPort, protocol }) => ({ containerPort, hostPort, protocol }));
  return {
    name,
    image: "none",
    resources: { requests: resources?.requests, limits: resources?.limits },
    ports: hostPorts,
    restartPolicy,
  };
}

/** Only what scheduling and our policies read. A claim that the snapshot lacks is left out. */
export function loadablePod(pod: Pod, snapshot: Snapshot): Pod {
  const { name, namespace, labels, ownerReferences } = pod.metadata;
  const {
    nodeName,
    nodeSelector,
    tolerations,
    overhead,
    resources,
    priorityClassName,
    affinity,
    topologySpreadConstraints,
  } = pod.spec;
  const claims = claimsOf(pod).filter((claim) => snapshot.find("PersistentVolumeClaim", claim, namespace));
  const hasTerms = affinity ?? topologySpreadConstraints;
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: {
      name,
      namespace,
      labels,
      ownerReferences: ownerReferences?.map((owner) => ({
        ...owner,
        apiVersion: owner.apiVersion ?? "v1",
        uid: owner.uid ?? owner.name,
      })),
    },
    spec: {
      ...{ nodeName, nodeSelector, tolerations, overhead, resources, priorityClassName },
      ...(hasTerms && JSON.parse(JSON.stringify({ affinity, topologySpreadConstraints }, withoutMergedKeys))),
      containers: pod.spec.containers.map(loadableContainer),
      initContainers: pod.spec.initContainers?.map(loadableContainer),
      volumes: claims.map((claimName, index) => ({ name: `claim-${index}`, persistentVolumeClaim: { claimName } })),
    },
  };
}

/** A bound claim and its volume. An unbound claim stands for a disk still to be made, in whatever zone its pod lands. */
export function loadableStorage(
  { metadata: { name, namespace }, spec }: Claim,
  snapshot: Snapshot,
  index: number,
): Manifest[] {
  const volume = snapshot.find("PersistentVolume", spec?.volumeName);
  const provisioner = snapshot.find("StorageClass", spec?.storageClassName)?.provisioner;
  const isFileShare = /file|blob|nfs/.test(spec?.storageClassName ?? "");
  const assumed = provisioner?.includes("/") === false ? provisioner : isFileShare ? "other" : AZURE_DISK_DRIVER;
  const driver = volume
    ? (volume.spec?.csi?.driver ?? (volume.spec?.azureDisk ? AZURE_DISK_DRIVER : "other"))
    : assumed;
  const [volumeName, accessModes, size] = [`volume-${index}`, ["ReadWriteOnce"], { storage: "1Gi" }];
  return [
    {
      apiVersion: "v1",
      kind: "PersistentVolume",
      metadata: { name: volumeName, labels: volume?.metadata.labels },
      spec: {
        accessModes,
        capacity: size,
        csi: { driver, volumeHandle: volumeName },
        nodeAffinity: volume?.spec?.nodeAffinity,
      },
    },
    {
      apiVersion: "v1",
      kind: "PersistentVolumeClaim",
      metadata: { name, namespace, annotations: { "pv.kubernetes.io/bind-completed": "yes" } },
      spec: { accessModes, resources: { requests: size }, volumeName },
    },
  ];
}
