import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { LivePool } from "../../model/agent-pool.ts";
import type { DescribedSizes } from "../../model/vm-sizes.ts";
import type { Properties } from "./stand-in.ts";

export const SUBSCRIPTION = "00000000-0000-0000-0000-000000000000";

export interface StoredCluster extends Properties {
  resourceGroupName: string;
  resourceName: string;
  location: string;
  kubernetesVersion: string;
  nodeProvisioningProfile?: { mode?: string };
  workloadAutoScalerProfile?: { verticalPodAutoscaler?: { enabled?: boolean } };
  azureMonitorProfile?: { metrics?: { enabled?: boolean } };
}

/** All that the Azure stand-in knows. Editing the file is a change made outside Pulumi. */
export interface AzureState {
  /** A sandbox has one control plane, and so at most one cluster. */
  cluster?: StoredCluster;
  pools: LivePool[];
  others: Record<string, Properties>;
  /** What the stack file says about the subscription. */
  subscription: { vmSizes: DescribedSizes; allowsAutoscalerWithNap: boolean };
}

export function readAzureState(dir: string): AzureState {
  const file = join(dir, "azure.json");
  if (existsSync(file)) return JSON.parse(readFileSync(file, "utf8"));
  return { pools: [], others: {}, subscription: { vmSizes: {}, allowsAutoscalerWithNap: false } };
}

export function editAzureState(dir: string, edit: (state: AzureState) => void): void {
  const state = readAzureState(dir);
  edit(state);
  const draft = join(dir, `azure.json.${process.pid}`);
  writeFileSync(draft, JSON.stringify(state, undefined, 2));
  renameSync(draft, join(dir, "azure.json"));
}
