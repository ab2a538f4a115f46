// Reads Azure's description of a cluster or pool: ARM's nested form, or the flat one that `az` prints.

import { isRecord } from "../collections.ts";
import type { Labels } from "../kubernetes/objects.ts";
import type { LivePool } from "./agent-pool.ts";

export type Description = Record<string, unknown>;

/** `az` spells some fields its own way (osDiskSizeGb, vnetSubnetId), and prints null for what is unset. */
export function fieldOf<T>(description: unknown, ...path: string[]): T | undefined {
  const step = (node: unknown, name: string): unknown => {
    if (!isRecord(node)) return undefined;
    const flat = { ...node, ...(isRecord(node.properties) && node.properties) };
    return Object.entries(flat).find(([key]) => key.toLowerCase() === name.toLowerCase())?.[1] ?? undefined;
  };
  return path.reduce(step, description) as T | undefined;
}

/** The resource group and cluster in an id, whatever its case. */
export function namesIn(description: Description): { resourceGroup?: string; name?: string } {
  const [, resourceGroup, name] =
    /\/resourcegroups\/([^/]+)\/providers\/microsoft\.containerservice\/managedclusters\/([^/]+)/i.exec(
      String(description.id),
    ) ?? [];
  return { resourceGroup, name };
}

export function descriptionsIn(document: unknown): Description[] {
  if (Array.isArray(document)) return document.flatMap(descriptionsIn);
  if (!isRecord(document)) return [];
  return Array.isArray(document.value) ? descriptionsIn(document.value) : [document];
}

export const isCluster = (description: Description): boolean => fieldOf(description, "kubernetesVersion") !== undefined;

export function isPool(description: Description): boolean {
  return (
    typeof description.name === "string" &&
    ["vmSize", "virtualMachinesProfile", "orchestratorVersion"].some((field) => fieldOf(description, field))
  );
}

const POOL_FIELDS = [
  "availabilityZones",
  "count",
  "enableAutoScaling",
  "enableEncryptionAtHost",
  "maxCount",
  "maxPods",
  "minCount",
  "mode",
  "nodeTaints",
  "osDiskSizeGB",
  "osDiskType",
  "osSKU",
  "osType",
  "scaleSetEvictionPolicy",
  "scaleSetPriority",
  "spotMaxPrice",
  "vmSize",
  "vnetSubnetID",
] satisfies (keyof LivePool)[];

const UPGRADE_FIELDS = [
  "maxSurge",
  "maxUnavailable",
  "drainTimeoutInMinutes",
  "nodeSoakDurationInMinutes",
  "undrainableNodeBehavior",
] satisfies (keyof NonNullable<LivePool["upgradeSettings"]>)[];

export const isStopped = (description: Description): boolean =>
  fieldOf(description, "powerState", "code") === "Stopped";

/** Tags or labels, in which `az` prints an empty value as null. */
export function mapIn(description: Description, field: string): Labels | undefined {
  const map = fieldOf(description, field);
  if (!isRecord(map)) return undefined;
  return Object.fromEntries(Object.entries(map).map(([key, value]) => [key, String(value ?? "")]));
}

export function poolIn(description: Description): LivePool {
  // `type` is the resource's type in a pool listing, and the kind of pool inside a cluster's description.
  const types = [fieldOf<string>(description, "typePropertiesType"), fieldOf<string>(description, "type")];
  const running = fieldOf<string>(description, "currentOrchestratorVersion");
  return {
    ...Object.fromEntries(POOL_FIELDS.map((field) => [field, fieldOf(description, field)])),
    name: String(description.name),
    orchestratorVersion: fieldOf(description, "orchestratorVersion") ?? running,
    currentOrchestratorVersion: running,
    nodeLabels: mapIn(description, "nodeLabels"),
    tags: mapIn(description, "tags"),
    type: types.find((type) => type && !type.includes("/")),
    upgradeSettings: Object.fromEntries(
      UPGRADE_FIELDS.map((field) => [field, fieldOf(description, "upgradeSettings", field)]),
    ),
  };
}
