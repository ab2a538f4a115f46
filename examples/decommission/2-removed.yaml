# The second pull request: ameidesys is empty, and its entry goes.
config:
  azure-native:location: westeurope
  aks-platform:cluster:
    name: legacy
    resourceGroup: rg-legacy
    kubernetesVersion: "1.36"
    adopted: {}
  aks-platform:pools:
    system: { role: system, vmSize: Standard_D4ds_v5, nodes: 3 }
    platform: { role: platform, vmSize: Standard_D8ds_v5, nodes: 3 }
  aks-platform:namespaces:
    argocd: { pool: platform }
  aks-platform:policy:
    mode: audit
