import type { KubeObject, LabelSelector } from "../../model/kubernetes/objects.ts";
import type { PodTemplate } from "../../model/kubernetes/pod-template.ts";
import { type Workload, workloadKey } from "../../model/kubernetes/pods.ts";
import { SNAPSHOT_KINDS, type SnapshotKind } from "../../model/kubernetes/snapshot.ts";
import { isBuiltInWorkload } from "../../model/kubernetes/templates.ts";

export interface Controller extends KubeObject {
  spec: {
    replicas?: number;
    selector?: LabelSelector;
    template?: PodTemplate;
    volumeClaimTemplates?: { metadata?: { name?: string }; spec?: object }[];
    [field: string]: unknown;
  };
}

export type Owner = Workload & { apiVersion: string };

export const idOf = ({ kind, metadata: { name, namespace = "default" } }: KubeObject): string =>
  workloadKey({ namespace, kind, name });

/** A CRD's group must have a dot in it. */
export const servedVersion = ({ apiVersion, kind }: { apiVersion?: string; kind: string }): string => {
  if (isBuiltInWorkload(kind)) return SNAPSHOT_KINDS[kind as SnapshotKind];
  return apiVersion && /\..*\//.test(apiVersion) ? apiVersion : "sandbox.aks-platform/v1";
};

/** A static pod's owner is its node, which makes nothing again. */
export function ownerIn({ metadata: { namespace = "default", ownerReferences } }: KubeObject): Owner | undefined {
  const owner = ownerReferences?.find(
    ({ kind, controller }) => kind !== "Node" && (controller || isBuiltInWorkload(kind)),
  );
  return owner && { apiVersion: servedVersion(owner), namespace, kind: owner.kind, name: owner.name };
}
