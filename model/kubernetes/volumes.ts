import type { Node, Pod } from "./objects.ts";
import { selects } from "./selectors.ts";
import type { Snapshot, Volume } from "./snapshot.ts";

/** The claims that a pod mounts. Kubernetes names an ephemeral volume's claim after the pod and the volume. */
export function claimsOf({ metadata, spec }: Pod): string[] {
  return (spec.volumes ?? []).flatMap(
    ({ name, persistentVolumeClaim, ephemeral }) =>
      persistentVolumeClaim?.claimName ?? (ephemeral ? `${metadata.name}-${name}` : []),
  );
}

export function volumeOf({ metadata }: Pod, claim: string, snapshot: Snapshot): Volume | undefined {
  return snapshot.find(
    "PersistentVolume",
    snapshot.find("PersistentVolumeClaim", claim, metadata.namespace)?.spec?.volumeName,
  );
}

/** Whether the node has the labels that each of the pod's volumes requires. */
export function reachesVolumes({ metadata: { labels } }: Node, pod: Pod, snapshot: Snapshot): boolean {
  return claimsOf(pod).every((claim) => {
    const terms = volumeOf(pod, claim, snapshot)?.spec?.nodeAffinity?.required?.nodeSelectorTerms;
    return terms?.some((term) => selects(term, labels)) ?? true;
  });
}

/** The parameters by which a storage class or a volume names its disk's type. The driver ignores their case. */
export const DISK_TYPE_KEY = /^(skuname|storageaccounttype)$/i;

export function hasPremiumDisk(pod: Pod, snapshot: Snapshot): boolean {
  return claimsOf(pod).some((claim) => {
    const { spec } = volumeOf(pod, claim, snapshot) ?? {};
    const name =
      snapshot.find("PersistentVolumeClaim", claim, pod.metadata.namespace)?.spec?.storageClassName ??
      spec?.storageClassName;
    const { provisioner, parameters } = snapshot.find("StorageClass", name) ?? {};
    const [, type] =
      Object.entries({ ...parameters, ...spec?.csi?.volumeAttributes }).find(([key]) => DISK_TYPE_KEY.test(key)) ?? [];
    const isDisk = /disk/.test(spec?.csi?.driver ?? provisioner ?? "disk");
    return isDisk && (type ? /^(premium|ultra)/i.test(type) : /^managed-(csi-)?premium/.test(name ?? ""));
  });
}
