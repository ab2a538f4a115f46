import type { LivePool } from "../model/azure/agent-pool.ts";
import type { Stack } from "../model/stack/stack.ts";

/** What Azure would show of a stack's cluster, as far as the program's gate reads it. */
export function clusterOutline({ cluster, location }: Stack, pools: readonly LivePool[]): Record<string, unknown> {
  const { name, kubernetesVersion, tier, network, apiServer } = cluster;
  return {
    name,
    location,
    kubernetesVersion,
    provisioningState: "Succeeded",
    sku: { name: "Base", tier },
    networkProfile: { podCidr: network.podCidr, serviceCidr: network.serviceCidr },
    apiServerAccessProfile: { enablePrivateCluster: apiServer.private },
    agentPoolProfiles: pools,
  };
}
