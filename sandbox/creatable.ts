// Makes a pod that ran elsewhere, or that a snapshot has cut down, into one that an API server takes as new.
import { isRecord } from "../model/collections.ts";
import type { LabelSelector, PodSpec } from "../model/kubernetes/objects.ts";

interface Term {
  labelSelector?: LabelSelector;
  matchLabelKeys?: string[];
  mismatchLabelKeys?: string[];
}

/** The API server merges these keys into the selector, and refuses to find them there already. */
function unmerged(_key: string, value: unknown): unknown {
  const { labelSelector, matchLabelKeys, mismatchLabelKeys }: Term = isRecord(value) ? value : {};
  const keys = [...(matchLabelKeys ?? []), ...(mismatchLabelKeys ?? [])];
  if (keys.length === 0 || !labelSelector?.matchExpressions) return value;
  const matchExpressions = labelSelector.matchExpressions.filter(({ key }) => !keys.includes(key));
  return { ...(value as Term), labelSelector: { ...labelSelector, matchExpressions } };
}

const creatableContainer = (container: PodSpec["containers"][number]): PodSpec["containers"][number] => ({
  ...container,
  image: container.image || "none",
  resources: { ...container.resources, claims: undefined },
});

/** Admission looks the priority up again. Nothing here makes an ephemeral volume's claim, or a device's. */
export function creatable(spec: PodSpec): PodSpec {
  const { priority, preemptionPolicy, overhead, ephemeralContainers, resourceClaims, ...kept }: PodSpec = JSON.parse(
    JSON.stringify(spec, unmerged),
  );
  return {
    ...kept,
    containers: kept.containers.map(creatableContainer),
    initContainers: kept.initContainers?.map(creatableContainer),
    volumes: kept.volumes?.map((one) => (one.ephemeral ? { name: one.name, emptyDir: { medium: "Memory" } } : one)),
  };
}
