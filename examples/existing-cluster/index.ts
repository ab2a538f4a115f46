// Adds Kyverno and the placement policies to the cluster in a kubeconfig. It creates nothing in Azure.
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { Kyverno, PolicySet, parseStack, stackPolicies } from "aks-platform";

// Describes the pools as they are. Their nodes must carry the label example.com/pool already.
const { stack } = parseStack({
  "azure-native:location": "westeurope",
  cluster: { name: "shop", kubernetesVersion: "1.36" },
  poolLabel: "example.com/pool",
  pools: {
    system: { role: "system", vmSize: "Standard_D4ds_v5", nodes: 3 },
    apps: { role: "apps", vmSize: "Standard_D4ds_v5", nodes: { min: 3, max: 10 } },
    spot: { role: "spot", vmSize: "Standard_D8ds_v5", nodes: { min: 0, max: 10 } },
  },
  namespaces: { batch: { pool: "spot", spotFallback: true } },
  policy: { mode: "audit" },
});

const kubeconfig = new pulumi.Config().requireSecret("kubeconfig");
// Without force, `pulumi up --refresh` cannot repair a policy that someone has edited.
const providers = [new k8s.Provider("shop", { kubeconfig, enablePatchForce: true })];
const kyverno = new Kyverno("kyverno", { stack }, { providers });

new PolicySet(
  "policies",
  { policies: stackPolicies(stack), kubernetesVersion: stack.cluster.kubernetesVersion },
  { providers, dependsOn: [kyverno] },
);
