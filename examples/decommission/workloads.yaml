# What runs on the legacy pool, with two things in the way of draining it.
apiVersion: v1
kind: Namespace
metadata: { name: argocd }
---
# Asks for no pool, and so runs wherever there is room.
apiVersion: apps/v1
kind: Deployment
metadata: { name: argocd-server, namespace: argocd }
spec:
  replicas: 2
  selector: { matchLabels: { app: argocd-server } }
  template:
    metadata: { labels: { app: argocd-server } }
    spec:
      containers:
        - name: argocd-server
          image: registry.k8s.io/pause:3.10
          resources: { requests: { cpu: 100m, memory: 128Mi } }
---
# Pinned to the system pool.
apiVersion: apps/v1
kind: Deployment
metadata: { name: argocd-repo-server, namespace: argocd }
spec:
  replicas: 2
  selector: { matchLabels: { app: argocd-repo-server } }
  template:
    metadata: { labels: { app: argocd-repo-server } }
    spec:
      nodeSelector: { ameide.io/pool: system }
      containers:
        - name: argocd-repo-server
          image: registry.k8s.io/pause:3.10
          resources: { requests: { cpu: 250m, memory: 256Mi } }
---
# Allows no disruption at all.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: argocd-server, namespace: argocd }
spec:
  minAvailable: 2
  selector: { matchLabels: { app: argocd-server } }
