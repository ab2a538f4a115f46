# What `demo` applies. Only two of these say anything about where they run.
# The stack's pool label takes the place of example.com/pool, and a namespace that may ask for platform that of streaming.
apiVersion: v1
kind: Namespace
metadata: { name: argocd }
---
apiVersion: v1
kind: Namespace
metadata: { name: streaming }
---
apiVersion: v1
kind: Namespace
metadata: { name: shop }
---
apiVersion: v1
kind: Namespace
metadata: { name: reports, labels: { workload-type: spot } }
---
apiVersion: v1
kind: Namespace
metadata: { name: training, labels: { workload-type: gpu } }
---
# The stack file gives this namespace the platform pool.
apiVersion: apps/v1
kind: Deployment
metadata: { name: repo-server, namespace: argocd }
spec:
  replicas: 2
  selector: { matchLabels: { app: repo-server } }
  template:
    metadata: { labels: { app: repo-server } }
    spec:
      containers:
        - name: repo-server
          image: registry.k8s.io/pause:3.10
          resources: { requests: { cpu: 250m, memory: 256Mi } }
---
# A namespace that nobody listed goes to apps.
apiVersion: apps/v1
kind: Deployment
metadata: { name: storefront, namespace: shop }
spec:
  replicas: 6
  selector: { matchLabels: { app: storefront } }
  template:
    metadata: { labels: { app: storefront } }
    spec:
      containers:
        - name: storefront
          image: registry.k8s.io/pause:3.10
          resources: { requests: { cpu: 100m, memory: 128Mi } }
---
# This namespace may also use platform, so a pod can ask for it.
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: kafka, namespace: streaming }
spec:
  replicas: 2
  selector: { matchLabels: { app: kafka } }
  template:
    metadata: { labels: { app: kafka } }
    spec:
      nodeSelector: { example.com/pool: platform }
      containers:
        - name: kafka
          image: registry.k8s.io/pause:3.10
          resources: { requests: { cpu: 500m, memory: 1Gi } }
---
# The namespace's label sends it to spot, with the toleration.
apiVersion: apps/v1
kind: Deployment
metadata: { name: nightly-export, namespace: reports }
spec:
  replicas: 3
  selector: { matchLabels: { app: nightly-export } }
  template:
    metadata: { labels: { app: nightly-export } }
    spec:
      containers:
        - name: nightly-export
          image: registry.k8s.io/pause:3.10
          resources: { requests: { cpu: 500m, memory: 512Mi } }
---
# A GPU request goes to the gpu pool.
apiVersion: apps/v1
kind: Deployment
metadata: { name: fine-tune, namespace: training }
spec:
  replicas: 1
  selector: { matchLabels: { app: fine-tune } }
  template:
    metadata: { labels: { app: fine-tune } }
    spec:
      containers:
        - name: fine-tune
          image: registry.k8s.io/pause:3.10
          resources: { requests: { cpu: "1", memory: 4Gi }, limits: { nvidia.com/gpu: 1 } }
---
# This one asks for the system pool, and is refused.
apiVersion: apps/v1
kind: Deployment
metadata: { name: intruder, namespace: shop }
spec:
  replicas: 1
  selector: { matchLabels: { app: intruder } }
  template:
    metadata: { labels: { app: intruder } }
    spec:
      nodeSelector: { example.com/pool: system }
      containers:
        - name: intruder
          image: registry.k8s.io/pause:3.10
          resources: { requests: { cpu: 100m, memory: 128Mi } }
