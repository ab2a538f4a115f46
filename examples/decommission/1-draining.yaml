# The first pull request: the import is over, the new pools arrive, and ameidesys starts to drain.
config:
  azure-native:location: westeurope
  aks-platform:cluster:
    name: legacy
    resourceGroup: rg-legacy
    kubernetesVersion: "1.36"
    adopted: {}
  aks-platform:pools:
    ameidesys:
      role: system
      vmSize: Standard_D4as_v6
      nodes: { min: 2, max: 4 }
      zones: []
      taints: []
      maxSurge: 10%
      state: draining
    system: { role: system, vmSize: Standard_D4ds_v5, nodes: 3 }
    platform: { role: platform, vmSize: Standard_D8ds_v5, nodes: 3 }
  aks-platform:namespaces:
    argocd: { pool: platform }
  aks-platform:policy:
    mode: audit
