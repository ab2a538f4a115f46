import type * as k8s from "@kubernetes/client-node";

/** A client type as it travels in JSON, where a date is a string. */
export type Wire<T> = T extends Date ? string : T extends object ? { [Key in keyof T]: Wire<T[Key]> } : T;

export type Labels = Record<string, string>;
export type Metadata = Wire<k8s.V1ObjectMeta> & { name: string };

export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
}

/** An object that we write out in full, of any kind. */
export interface Manifest extends KubeObject {
  [field: string]: unknown;
}

/** A client type with the fields that every stored object has. */
export type Stored<T> = Omit<Wire<T>, keyof KubeObject> & KubeObject;

export type PodSpec = Wire<k8s.V1PodSpec>;
export type Pod = Stored<k8s.V1Pod> & { spec: PodSpec };
export type Node = Stored<k8s.V1Node>;
export type Namespace = Stored<k8s.V1Namespace>;
export type ConfigMap = Stored<k8s.V1ConfigMap>;
export type Deployment = Stored<k8s.V1Deployment>;
export type DisruptionBudget = Stored<k8s.V1PodDisruptionBudget>;
export type Toleration = Wire<k8s.V1Toleration>;
export type LabelSelector = Wire<k8s.V1LabelSelector>;

/** "namespace/name", or the bare name of a cluster-scoped object. */
export function qualifiedName({ metadata }: Pick<KubeObject, "metadata">): string {
  return metadata.namespace ? `${metadata.namespace}/${metadata.name}` : metadata.name;
}

/** The verbs of a role that reads a kind, and of one that manages it. */
export const READ = ["get", "list", "watch"];
export const WRITE = [...READ, "create", "update", "patch", "delete"];
