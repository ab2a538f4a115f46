// Resources of a company's own, and a stack that uses every production setting.
import { MINIMAL, merged } from "./stacks.ts";

export const azureId = (type, name) => `/subscriptions/hub/resourceGroups/shared/providers/Microsoft.${type}/${name}`;

export const REGISTRY = azureId("ContainerRegistry/registries", "shop");
export const WORKSPACE = azureId("OperationalInsights/workspaces", "central");
export const VAULT = azureId("KeyVault/vaults", "shop-secrets");
export const SUBNET = azureId("Network/virtualNetworks", "spoke/subnets/nodes");
export const ZONE = azureId("Network/privateDnsZones", "privatelink.westeurope.azmk8s.io");
export const ADDRESS = azureId("Network/publicIPAddresses", "egress");
export const PREFIX = azureId("Network/publicIPPrefixes", "egress-range");
export const DISK_KEYS = azureId("Compute/diskEncryptionSets", "nodes");

export const PRODUCTION = merged(MINIMAL, {
  cluster: {
    registries: [REGISTRY, { id: azureId("ContainerRegistry/registries", "teams"), abac: true }],
    logs: { retentionDays: 90 },
    keyVaultSecrets: { vaults: [VAULT] },
    azurePolicy: true,
    defender: true,
    imageCleaner: { intervalHours: 48 },
    diskEncryptionSetId: DISK_KEYS,
    network: { subnetId: SUBNET, outbound: "loadBalancer", outboundIps: [ADDRESS] },
    apiServer: { private: true, privateDnsZone: ZONE },
    autoscaler: {
      expander: "least-waste",
      balanceSimilarNodeGroups: true,
      scanInterval: "1m",
      scaleDownUnneededTime: "1h",
      scaleDownUtilizationThreshold: 0.6,
      maxGracefulTerminationSec: 900,
      ignoreDaemonsetsUtilization: true,
    },
  },
  pools: {
    system: { encryptionAtHost: true, drainTimeoutMinutes: 45 },
    apps: { encryptionAtHost: true, drainTimeoutMinutes: 60, soakMinutes: 5, undrainable: "cordon" },
  },
  imageRegistry: "shop.azurecr.io/mirror",
});
