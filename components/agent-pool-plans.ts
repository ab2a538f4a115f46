// Decides, as data, what each agent pool's resource looks like in this run.
import { isDeepStrictEqual } from "node:util";
import type { AgentPoolArgs } from "@pulumi/azure-native/containerservice/index.js";
import type * as pulumi from "@pulumi/pulumi";
import { type AgentPoolProperties, agentPoolProperties, type LivePool, TAG } from "../model/agent-pool.ts";
import type { Pool } from "../model/pool.ts";
import type { Stack } from "../model/stack.ts";
import { satisfiesVersion } from "../model/version.ts";
import type { LiveCluster } from "./live-cluster.ts";
import { type Transform, transformed } from "./transform.ts";

export type PoolTransform = Transform<AgentPoolArgs>;

export interface AgentPoolPlan {
  pool: Pool;
  existing?: LivePool;
  args: AgentPoolArgs;
  options: pulumi.CustomResourceOptions;
}

/** An import stores Azure's own choices as inputs. Where we make no choice, their absence must not read as a change. */
const LEFT_TO_AZURE: (keyof AgentPoolArgs)[] = [
  "capacityReservationGroupID",
  "creationData",
  "enableEncryptionAtHost",
  "enableFIPS",
  "enableNodePublicIP",
  "enableUltraSSD",
  "gatewayProfile",
  "gpuInstanceProfile",
  "gpuProfile",
  "hostGroupID",
  "kubeletConfig",
  "kubeletDiskType",
  "linuxOSConfig",
  "localDNSProfile",
  "messageOfTheDay",
  "networkProfile",
  "nodePublicIPPrefixID",
  "osDiskSizeGB",
  "osDiskType",
  "osSKU",
  "podIPAllocationMode",
  "podSubnetID",
  "powerState",
  "proximityPlacementGroupID",
  "scaleDownMode",
  "scaleSetEvictionPolicy",
  "scaleSetPriority",
  "securityProfile",
  "spotMaxPrice",
  "upgradeSettings",
  "vnetSubnetID",
  "windowsProfile",
  "workloadRuntime",
];

const NAMES = ["agentPoolName", "resourceGroupName", "resourceName"];

/** Ignoring a property resends the value in state, which may be stale. So drift is ignored only while no update is due. */
function isUpToDate(wanted: AgentPoolProperties, live: LivePool): boolean {
  const summary = (pool: AgentPoolProperties): unknown[] => [
    [pool.mode, pool.enableAutoScaling, pool.minCount, pool.maxCount, wanted.enableAutoScaling || pool.count],
    [{ ...pool.nodeLabels }, pool.nodeTaints ?? [], { ...pool.tags }],
    [wanted.upgradeSettings && pool.upgradeSettings?.maxSurge, wanted.osSKU && pool.osSKU],
  ];
  return (
    isDeepStrictEqual(summary(wanted), summary(live)) &&
    satisfiesVersion(live.orchestratorVersion, wanted.orchestratorVersion ?? "")
  );
}

function driftToIgnore(wanted: AgentPoolProperties, live: LivePool | undefined): string[] {
  if (live && !isUpToDate(wanted, live)) return [];
  return [...(wanted.enableAutoScaling ? ["count"] : []), ...(live ? ["orchestratorVersion"] : [])];
}

/** The pool that a new cluster is created with. */
export function inlinePool(stack: Stack, live: LiveCluster): Pool | undefined {
  return live.cluster ? undefined : stack.pools.find(({ role, state }) => role === "system" && state === "active");
}

export function planAgentPool(stack: Stack, pool: Pool, live: LiveCluster, transform?: PoolTransform): AgentPoolPlan {
  const existing = live.pools.find(({ name }) => name === pool.name);
  const properties = agentPoolProperties(stack, pool, existing);
  if (pool === inlinePool(stack, live)) properties.tags = { ...properties.tags, [TAG.inline]: "true" };
  // Never a pool that Pulumi created: Azure spells its id differently, which the engine can take for a replacement.
  const asItIs =
    existing !== undefined && (pool.import || (stack.cluster.adopted?.importing && !existing.tags?.[TAG.owner]));
  const [, args, options] = transformed(
    transform,
    pool.name,
    {
      ...properties,
      agentPoolName: pool.name,
      resourceGroupName: stack.cluster.resourceGroup,
      resourceName: stack.cluster.name,
    },
    {
      protect: stack.cluster.protect && pool.state === "active",
      // The same id on a pool that is in state already does nothing.
      import: asItIs || existing?.tags?.[TAG.inline] ? `${live.id}/agentPools/${pool.name}` : undefined,
    },
  );
  options.ignoreChanges = [
    ...(options.ignoreChanges ?? []),
    ...LEFT_TO_AZURE.filter((key) => args[key] === undefined),
    ...(asItIs
      ? [...Object.keys(args).filter((key) => !NAMES.includes(key)), "minCount", "maxCount"]
      : driftToIgnore(properties, existing)),
  ];
  return { pool, existing, args, options };
}

/** Every agent pool that is a resource of its own. A draining pool that does not exist is not created. */
export function agentPoolPlans(stack: Stack, live: LiveCluster, transform?: PoolTransform): AgentPoolPlan[] {
  const isWanted = (pool: Pool): boolean =>
    pool.state === "active" || live.pools.some(({ name }) => name === pool.name);
  return stack.pools
    .filter((pool) => pool.provisioner === "agentPool" && pool !== inlinePool(stack, live) && isWanted(pool))
    .map((pool) => planAgentPool(stack, pool, live, transform));
}
