import { deployPlatform, readStackConfig } from "aks-platform";

const stack = await readStackConfig();
const { cluster, monitoring } = await deployPlatform(stack);

export const clusterName = cluster.managedCluster.name;
export const resourceGroup = stack.cluster.resourceGroup;
export const kubeconfig = cluster.kubeconfig;
export const prometheusUrl = monitoring?.queryEndpoint ?? "";
