import { deployPlatform } from "./components/platform.ts";
import { readStackConfig } from "./components/stack-config.ts";

const stack = await readStackConfig();
const { cluster, monitoring } = await deployPlatform(stack);

export const clusterName = cluster.managedCluster.name;
export const resourceGroup = stack.cluster.resourceGroup;
export const kubeconfig = cluster.kubeconfig;
export const prometheusUrl = monitoring?.queryEndpoint ?? "";
