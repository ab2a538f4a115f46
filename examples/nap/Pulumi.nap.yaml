# A cluster whose user pools are made by Node Auto Provisioning, with VPA beside it.
# Azure refuses the cluster autoscaler next to NAP, so the agent pools have fixed counts.
config:
  azure-native:location: westeurope
  aks-platform:cluster:
    name: shop-nap
    kubernetesVersion: "1.36"
  aks-platform:pools:
    system: { role: system, vmSize: Standard_D4ds_v5, nodes: 3 }
    platform: { role: platform, vmSize: Standard_D4ds_v5, nodes: 3 }
    # Hybrid: VPA may size a pod when it starts, and never evicts one.
    apps:
      role: apps
      provisioner: nap
      managedBy: hybrid
      vmSize: Standard_D8ds_v5
      nodes: { min: 0, max: 20 }
      nap:
        consolidateAfter: 15m
        budgets:
          - { nodes: 10% }
          - { nodes: "0", reasons: [Underutilized], schedule: "0 8 * * 1-5", duration: 10h }
    # NAP-managed, the default for a NAP pool: VPA only recommends.
    spot: { role: spot, provisioner: nap, vmSize: Standard_D8ds_v5, nodes: { min: 0, max: 10 } }
    # VPA-managed: a fixed pool, on which VPA may evict.
    steady: { role: exclusive, label: steady, vmSize: Standard_D8ds_v5, nodes: 3 }
  aks-platform:namespaces:
    shop: { pool: apps, tier: standard, create: true }
    batch: { pool: spot, tier: dev, create: true }
    playground: { pool: steady, tier: dev, create: true }
  aks-platform:vpa:
    phase: 3
    rolloutPercent: 100
  aks-platform:monitoring:
    backend: prometheus-operator
    labels: { release: kube-prometheus-stack }
