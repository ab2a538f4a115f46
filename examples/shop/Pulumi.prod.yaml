# A made-up cluster, on which the manual's examples run.
config:
  azure-native:location: westeurope
  aks-platform:cluster:
    name: shop-prod
    kubernetesVersion: "1.36"
  aks-platform:poolLabel: example.com/pool
  aks-platform:pools:
    system: { role: system, vmSize: Standard_D4ds_v5, nodes: 3 }
    platform: { role: platform, vmSize: Standard_D4ds_v5, nodes: 3 }
    apps: { role: apps, vmSize: Standard_D4ds_v5, nodes: { min: 3, max: 6 } }
  aks-platform:namespaces:
    argocd: { pool: platform }
    streaming: { pool: platform }
