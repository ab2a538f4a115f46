import type { LivePool } from "../model/azure/agent-pool.ts";
import { fixedProperties } from "../model/azure/cluster-network.ts";
import type { Stack } from "../model/stack/stack.ts";

/** What Azure would show of a stack's cluster, as far as the program's gate reads it. */
export function clusterOutline({ cluster, location }: Stack, pools: readonly LivePool[]): Record<string, unknown> {
  const { name, kubernetesVersion, tier, network, apiServer } = cluster;
  const fixed = fixedProperties(cluster);
  return {
    ...fixed,
    name,
    location,
    kubernetesVersion,
    provisioningState: "Succeeded",
    sku: { name: "Base", tier },
    networkProfile: { ...fixed.networkProfile, podCidr: network.podCidr, serviceCidr: network.serviceCidr },
    apiServerAccessProfile: { ...fixed.apiServerAccessProfile, enablePrivateCluster: apiServer.private },
    agentPoolProfiles: pools,
  };
}
