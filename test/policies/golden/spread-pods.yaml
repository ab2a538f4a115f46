# Written by `npm run golden` from Pulumi.prod.yaml. Do not edit.
apiVersion: policies.kyverno.io/v1
kind: MutatingPolicy
metadata:
  name: spread-pods
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: Scheduling
  annotations:
    policies.kyverno.io/description: Spreads the replicas of one revision of a workload over zones and hosts.
spec:
  failurePolicy: Ignore
  autogen:
    podControllers:
      controllers: []
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values:
            - acstor
            - aks-command
            - aks-istio-egress
            - aks-istio-ingress
            - aks-istio-system
            - aks-periscope
            - aks-static-egress-gateway
            - app-routing-system
            - applink-system
            - azappconfig-system
            - azure-extensions-usage-system
            - azureml
            - azuresecuritylinuxagent
            - calico-system
            - dapr-system
            - dataprotection-microsoft
            - fleet-system
            - flux-system
            - gatekeeper-system
            - kube-node-lease
            - kube-public
            - kube-system
            - sc-system
            - tigera-operator
            - tigera-system
            - kyverno
            - aks-platform-system
        - key: aks-platform/break-glass
          operator: NotIn
          values:
            - 'true'
    objectSelector: {}
    resourceRules:
      - apiGroups:
          - ''
        apiVersions:
          - v1
        resources:
          - pods
        operations:
          - CREATE
        scope: '*'
  matchConditions:
    - name: not-exempt
      expression: |-
        object.spec.?nodeName.orValue("") == "" &&
        object.?metadata.?labels[?"exclude-policy"].orValue("") != "true" &&
        !(object.spec.?priorityClassName.orValue("") in ["system-node-critical", "system-cluster-critical"]) &&
        !(object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind in ["DaemonSet"])) &&
        (!(object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind in ["StatefulSet"])) || object.?metadata.?labels[?"aks-platform/spread"].orValue("") == "true")
  variables:
    - name: zones
      expression: '["", "strict"][{"ameide-prod":1}[?object.metadata.namespace].orValue(0)]'
    - name: own
      expression: object.spec.?topologySpreadConstraints.orValue([])
    - name: containers
      expression: object.spec.?containers.orValue([]) + object.spec.?initContainers.orValue([])
    - name: extended
      expression: |-
        variables.containers.all(c, c.?resources.?limits.orValue({}).all(r, r in ["cpu", "memory"]) && c.?resources.?requests.orValue({}).all(r, r in ["cpu", "memory"])) ? [] :
        variables.containers.map(c, (c.?resources.?limits.orValue({}).filter(r,
        (r.contains("/") || r.startsWith("hugepages-")) && string(c.resources.limits[r]) != "0") +
        c.?resources.?requests.orValue({}).filter(r,
        (r.contains("/") || r.startsWith("hugepages-")) && string(c.resources.requests[r]) != "0")).map(r, string(r)).join(" "))
        .join(" ").split(" ").filter(r, r != "")
    - name: gpus
      expression: variables.extended.filter(r, (r.startsWith("nvidia.com/gpu") || r.startsWith("nvidia.com/mig-")))
    - name: needsDevice
      expression: variables.extended.size() > variables.gpus.size() || object.spec.?resourceClaims.orValue([]).size() > 0
    - name: labels
      expression: object.metadata.?labels.orValue({})
    - name: fromOneTemplate
      expression: object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind in ["ReplicaSet","ReplicationController"])
    - name: replicaName
      expression: 'has(object.metadata.ownerReferences) ? object.metadata.?name.orValue("/") : "/"'
    - name: candidates
      expression: |-
        variables.labels.transformMap(key, value,
        !(key in ["apps.kubernetes.io/pod-index","batch.kubernetes.io/job-completion-index","cassandra.datastax.com/node-state","cnpg.io/instanceName","cnpg.io/instanceRole","kubevirt.io/domain","kubevirt.io/vm","leaderworkerset.sigs.k8s.io/group-key","leaderworkerset.sigs.k8s.io/subgroup-key","lifecycle.apps.kruise.io/state","postgres-operator.crunchydata.com/instance","ray.io/serve","statefulset.kubernetes.io/pod-name","strimzi.io/pod-name","topology.kubernetes.io/region","topology.kubernetes.io/zone","vm.kubevirt.io/name"]) &&
        !(key in ["batch.kubernetes.io/controller-uid","batch.kubernetes.io/job-name","controller-uid","job-name","jobset.sigs.k8s.io/job-key"] && "jobset.sigs.k8s.io/jobset-name" in variables.labels) &&
        value != variables.replicaName, value)
    - name: likely
      expression: |-
        variables.candidates.transformMap(key, value,
        !((value.lowerAscii() in ["active","follower","leader","master","passive","primary","replica","secondary","slave","standby"] && !(key in ["app", "component", "k8s-app", "name"] || key.startsWith("app.kubernetes.io/"))) ||
        (value in ["true", "false"] && key.matches("(^|[-_./])(?i:active|initialized|leader|master|primary|ready|sealed|serving|standby)$|[a-z](Active|Initialized|Leader|Master|Primary|Ready|Sealed|Serving|Standby|ACTIVE|INITIALIZED|LEADER|MASTER|PRIMARY|READY|SEALED|SERVING|STANDBY)$"))) &&
        (variables.fromOneTemplate || (key in ["app", "component", "k8s-app", "name"] || key.startsWith("app.kubernetes.io/")) ||
        key.matches("(?i)(app|application|cluster|controller|job|project|release|submission|team|tenant|workflow)[-_.]?u?id$") ||
        key.matches("(^|[-_./])(?i:generation|hash|revision|version)$|[a-z](Generation|Hash|Revision|Version|GENERATION|HASH|REVISION|VERSION)$") ||
        !(key.matches("(^|[-_./])(?i:guid|host|hostname|id|idx|index|ip|member|node|ordinal|partition|pod|rank|seq|serial|shard|slot|uid|uuid)$|[a-z](Guid|Host|Hostname|Id|Idx|Index|Ip|Member|Node|Ordinal|Partition|Pod|Rank|Seq|Serial|Shard|Slot|Uid|Uuid|GUID|HOST|HOSTNAME|ID|IDX|INDEX|IP|MEMBER|NODE|ORDINAL|PARTITION|POD|RANK|SEQ|SERIAL|SHARD|SLOT|UID|UUID)$") ||
        key.matches("(?i)(host|member|node|pod|replica|vm)[-_.]?name$") ||
        value.matches("^[0-9]+$|^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$") ||
        value == object.metadata.?name.orValue("/") ||
        (value.matches("[0-9]$") && object.metadata.?name.orValue("/").endsWith("-" + value)))), value)
    - name: shared
      expression: 'variables.likely.size() > 0 ? variables.likely : variables.candidates'
    - name: mustStaySoft
      expression: |-
        object.spec.?affinity.?podAntiAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([]).size() > 0 ||
        object.spec.?affinity.?podAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([]).size() > 0 ||
        object.spec.?volumes.orValue([]).exists(volume, has(volume.persistentVolumeClaim) || has(volume.azureDisk)) ||
        variables.needsDevice ||
        object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind in ["StatefulSet"])
    - name: unspread
      expression: |-
        ["topology.kubernetes.io/zone","kubernetes.io/hostname"].filter(key,
        !variables.own.exists(c, c.?topologyKey.orValue("") == key))
    - name: ownTerms
      expression: |-
        (object.spec.?affinity.?podAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([]) +
        object.spec.?affinity.?podAffinity.?preferredDuringSchedulingIgnoredDuringExecution.orValue([]).map(weighted, weighted.podAffinityTerm))
        .filter(term, (has(term.labelSelector) && term.labelSelector.?matchLabels.orValue({}).all(key, object.?metadata.?labels.orValue({})[?key].orValue("/") == term.labelSelector.matchLabels[key]) &&
        term.labelSelector.?matchExpressions.orValue([]).all(e, (e.operator in ["In", "NotIn"]
        ? (object.?metadata.?labels.orValue({})[?e.key].orValue("/") in e.?values.orValue([])) == (e.operator == "In")
        : (e.key in object.?metadata.?labels.orValue({})) == (e.operator == "Exists"))) &&
        !term.?mismatchLabelKeys.orValue([]).exists(key, key in object.?metadata.?labels.orValue({}))))
    - name: bare
      expression: variables.own.transformList(i, c, !has(c.labelSelector), i)
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: |-
          [(!has(object.spec.affinity) ? variables.unspread : variables.unspread.filter(key,
          !variables.ownTerms.exists(term, term.topologyKey in {
          "topology.kubernetes.io/zone": ["topology.kubernetes.io/zone","failure-domain.beta.kubernetes.io/zone","topology.disk.csi.azure.com/zone","kubernetes.io/hostname"],
          "kubernetes.io/hostname": ["kubernetes.io/hostname"]
          }[key] &&
          (object.metadata.namespace in term.?namespaces.orValue([]) || (!has(term.namespaceSelector) ? term.?namespaces.orValue([]).size() == 0 :
          term.namespaceSelector.?matchLabels.orValue({}).all(key, namespaceObject.?metadata.?labels.orValue({})[?key].orValue("/") == term.namespaceSelector.matchLabels[key]) &&
          term.namespaceSelector.?matchExpressions.orValue([]).all(e, (e.operator in ["In", "NotIn"]
          ? (namespaceObject.?metadata.?labels.orValue({})[?e.key].orValue("/") in e.?values.orValue([])) == (e.operator == "In")
          : (e.key in namespaceObject.?metadata.?labels.orValue({})) == (e.operator == "Exists"))))))))].map(missing,
          [missing.map(key, {"maxSkew": dyn(1),
          "topologyKey": dyn(key),
          "whenUnsatisfiable": dyn(key == "topology.kubernetes.io/zone" && (variables.zones == "" ? namespaceObject.?metadata.?labels[?"zone-spread"].orValue("") : variables.zones) == "strict" &&
          !variables.mustStaySoft ? "DoNotSchedule" : "ScheduleAnyway"),
          "labelSelector": dyn({"matchLabels": variables.shared}),
          "nodeAffinityPolicy": dyn("Honor"),
          "nodeTaintsPolicy": dyn("Honor")})].map(added,
          variables.shared.size() == 0 || missing.size() + variables.bare.size() == 0 ? [] :
          variables.bare.map(i, JSONPatch{op: "add", path: "/spec/topologySpreadConstraints/" + string(i) + "/labelSelector", value: {"matchLabels": variables.shared.transformMap(key, value,
          !(key in variables.own[i].?matchLabelKeys.orValue([])), value)}}) +
          (has(object.spec.topologySpreadConstraints)
          ? added.map(constraint, JSONPatch{op: "add", path: "/spec/topologySpreadConstraints/-", value: constraint})
          : [JSONPatch{op: "add", path: "/spec/topologySpreadConstraints", value: added}]) +
          [(variables.bare.map(i, "filled:" + string(i)) + missing.map(key, "constraint:" + key)).join(" ")].map(text, has(object.metadata.annotations)
          ? JSONPatch{op: "add", path: "/metadata/annotations/aks-platform~1spread", value: text}
          : JSONPatch{op: "add", path: "/metadata/annotations", value: {"aks-platform/spread": text}}))[0])[0]
  reinvocationPolicy: Never
  evaluation:
    admission:
      enabled: true
    background:
      enabled: false
  webhookConfiguration:
    timeoutSeconds: 5
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: spread-pods
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: Scheduling
  annotations:
    policies.kyverno.io/description: Spreads the replicas of one revision of a workload over zones and hosts.
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values:
            - acstor
            - aks-command
            - aks-istio-egress
            - aks-istio-ingress
            - aks-istio-system
            - aks-periscope
            - aks-static-egress-gateway
            - app-routing-system
            - applink-system
            - azappconfig-system
            - azure-extensions-usage-system
            - azureml
            - azuresecuritylinuxagent
            - calico-system
            - dapr-system
            - dataprotection-microsoft
            - fleet-system
            - flux-system
            - gatekeeper-system
            - kube-node-lease
            - kube-public
            - kube-system
            - sc-system
            - tigera-operator
            - tigera-system
            - kyverno
            - aks-platform-system
        - key: aks-platform/break-glass
          operator: NotIn
          values:
            - 'true'
    objectSelector: {}
    resourceRules:
      - apiGroups:
          - ''
        apiVersions:
          - v1
        resources:
          - pods
        operations:
          - CREATE
        scope: '*'
  variables:
    - name: applies
      expression: |-
        (object.spec.?nodeName.orValue("") == "" &&
        object.?metadata.?labels[?"exclude-policy"].orValue("") != "true" &&
        !(object.spec.?priorityClassName.orValue("") in ["system-node-critical", "system-cluster-critical"]) &&
        !(object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind in ["DaemonSet"])) &&
        (!(object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind in ["StatefulSet"])) || object.?metadata.?labels[?"aks-platform/spread"].orValue("") == "true"))
    - name: zones
      expression: '["", "strict"][{"ameide-prod":1}[?object.metadata.namespace].orValue(0)]'
    - name: own
      expression: object.spec.?topologySpreadConstraints.orValue([])
    - name: containers
      expression: object.spec.?containers.orValue([]) + object.spec.?initContainers.orValue([])
    - name: extended
      expression: |-
        variables.containers.all(c, c.?resources.?limits.orValue({}).all(r, r in ["cpu", "memory"]) && c.?resources.?requests.orValue({}).all(r, r in ["cpu", "memory"])) ? [] :
        variables.containers.map(c, (c.?resources.?limits.orValue({}).filter(r,
        (r.contains("/") || r.startsWith("hugepages-")) && string(c.resources.limits[r]) != "0") +
        c.?resources.?requests.orValue({}).filter(r,
        (r.contains("/") || r.startsWith("hugepages-")) && string(c.resources.requests[r]) != "0")).map(r, string(r)).join(" "))
        .join(" ").split(" ").filter(r, r != "")
    - name: gpus
      expression: variables.extended.filter(r, (r.startsWith("nvidia.com/gpu") || r.startsWith("nvidia.com/mig-")))
    - name: needsDevice
      expression: variables.extended.size() > variables.gpus.size() || object.spec.?resourceClaims.orValue([]).size() > 0
    - name: labels
      expression: object.metadata.?labels.orValue({})
    - name: fromOneTemplate
      expression: object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind in ["ReplicaSet","ReplicationController"])
    - name: replicaName
      expression: 'has(object.metadata.ownerReferences) ? object.metadata.?name.orValue("/") : "/"'
    - name: candidates
      expression: |-
        variables.labels.transformMap(key, value,
        !(key in ["apps.kubernetes.io/pod-index","batch.kubernetes.io/job-completion-index","cassandra.datastax.com/node-state","cnpg.io/instanceName","cnpg.io/instanceRole","kubevirt.io/domain","kubevirt.io/vm","leaderworkerset.sigs.k8s.io/group-key","leaderworkerset.sigs.k8s.io/subgroup-key","lifecycle.apps.kruise.io/state","postgres-operator.crunchydata.com/instance","ray.io/serve","statefulset.kubernetes.io/pod-name","strimzi.io/pod-name","topology.kubernetes.io/region","topology.kubernetes.io/zone","vm.kubevirt.io/name"]) &&
        !(key in ["batch.kubernetes.io/controller-uid","batch.kubernetes.io/job-name","controller-uid","job-name","jobset.sigs.k8s.io/job-key"] && "jobset.sigs.k8s.io/jobset-name" in variables.labels) &&
        value != variables.replicaName, value)
    - name: likely
      expression: |-
        variables.candidates.transformMap(key, value,
        !((value.lowerAscii() in ["active","follower","leader","master","passive","primary","replica","secondary","slave","standby"] && !(key in ["app", "component", "k8s-app", "name"] || key.startsWith("app.kubernetes.io/"))) ||
        (value in ["true", "false"] && key.matches("(^|[-_./])(?i:active|initialized|leader|master|primary|ready|sealed|serving|standby)$|[a-z](Active|Initialized|Leader|Master|Primary|Ready|Sealed|Serving|Standby|ACTIVE|INITIALIZED|LEADER|MASTER|PRIMARY|READY|SEALED|SERVING|STANDBY)$"))) &&
        (variables.fromOneTemplate || (key in ["app", "component", "k8s-app", "name"] || key.startsWith("app.kubernetes.io/")) ||
        key.matches("(?i)(app|application|cluster|controller|job|project|release|submission|team|tenant|workflow)[-_.]?u?id$") ||
        key.matches("(^|[-_./])(?i:generation|hash|revision|version)$|[a-z](Generation|Hash|Revision|Version|GENERATION|HASH|REVISION|VERSION)$") ||
        !(key.matches("(^|[-_./])(?i:guid|host|hostname|id|idx|index|ip|member|node|ordinal|partition|pod|rank|seq|serial|shard|slot|uid|uuid)$|[a-z](Guid|Host|Hostname|Id|Idx|Index|Ip|Member|Node|Ordinal|Partition|Pod|Rank|Seq|Serial|Shard|Slot|Uid|Uuid|GUID|HOST|HOSTNAME|ID|IDX|INDEX|IP|MEMBER|NODE|ORDINAL|PARTITION|POD|RANK|SEQ|SERIAL|SHARD|SLOT|UID|UUID)$") ||
        key.matches("(?i)(host|member|node|pod|replica|vm)[-_.]?name$") ||
        value.matches("^[0-9]+$|^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$") ||
        value == object.metadata.?name.orValue("/") ||
        (value.matches("[0-9]$") && object.metadata.?name.orValue("/").endsWith("-" + value)))), value)
    - name: shared
      expression: 'variables.likely.size() > 0 ? variables.likely : variables.candidates'
    - name: mustStaySoft
      expression: |-
        object.spec.?affinity.?podAntiAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([]).size() > 0 ||
        object.spec.?affinity.?podAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([]).size() > 0 ||
        object.spec.?volumes.orValue([]).exists(volume, has(volume.persistentVolumeClaim) || has(volume.azureDisk)) ||
        variables.needsDevice ||
        object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind in ["StatefulSet"])
    - name: unspread
      expression: |-
        ["topology.kubernetes.io/zone","kubernetes.io/hostname"].filter(key,
        !variables.own.exists(c, c.?topologyKey.orValue("") == key))
    - name: ownTerms
      expression: |-
        (object.spec.?affinity.?podAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([]) +
        object.spec.?affinity.?podAffinity.?preferredDuringSchedulingIgnoredDuringExecution.orValue([]).map(weighted, weighted.podAffinityTerm))
        .filter(term, (has(term.labelSelector) && term.labelSelector.?matchLabels.orValue({}).all(key, object.?metadata.?labels.orValue({})[?key].orValue("/") == term.labelSelector.matchLabels[key]) &&
        term.labelSelector.?matchExpressions.orValue([]).all(e, (e.operator in ["In", "NotIn"]
        ? (object.?metadata.?labels.orValue({})[?e.key].orValue("/") in e.?values.orValue([])) == (e.operator == "In")
        : (e.key in object.?metadata.?labels.orValue({})) == (e.operator == "Exists"))) &&
        !term.?mismatchLabelKeys.orValue([]).exists(key, key in object.?metadata.?labels.orValue({}))))
    - name: bare
      expression: variables.own.transformList(i, c, !has(c.labelSelector), i)
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: |-
          !variables.applies ? [] :
          [(!has(object.spec.affinity) ? variables.unspread : variables.unspread.filter(key,
          !variables.ownTerms.exists(term, term.topologyKey in {
          "topology.kubernetes.io/zone": ["topology.kubernetes.io/zone","failure-domain.beta.kubernetes.io/zone","topology.disk.csi.azure.com/zone","kubernetes.io/hostname"],
          "kubernetes.io/hostname": ["kubernetes.io/hostname"]
          }[key] &&
          (object.metadata.namespace in term.?namespaces.orValue([]) || (!has(term.namespaceSelector) ? term.?namespaces.orValue([]).size() == 0 :
          term.namespaceSelector.?matchLabels.orValue({}).all(key, namespaceObject.?metadata.?labels.orValue({})[?key].orValue("/") == term.namespaceSelector.matchLabels[key]) &&
          term.namespaceSelector.?matchExpressions.orValue([]).all(e, (e.operator in ["In", "NotIn"]
          ? (namespaceObject.?metadata.?labels.orValue({})[?e.key].orValue("/") in e.?values.orValue([])) == (e.operator == "In")
          : (e.key in namespaceObject.?metadata.?labels.orValue({})) == (e.operator == "Exists"))))))))].map(missing,
          [missing.map(key, {"maxSkew": dyn(1),
          "topologyKey": dyn(key),
          "whenUnsatisfiable": dyn(key == "topology.kubernetes.io/zone" && (variables.zones == "" ? namespaceObject.?metadata.?labels[?"zone-spread"].orValue("") : variables.zones) == "strict" &&
          !variables.mustStaySoft ? "DoNotSchedule" : "ScheduleAnyway"),
          "labelSelector": dyn({"matchLabels": variables.shared}),
          "nodeAffinityPolicy": dyn("Honor"),
          "nodeTaintsPolicy": dyn("Honor")})].map(added,
          variables.shared.size() == 0 || missing.size() + variables.bare.size() == 0 ? [] :
          variables.bare.map(i, JSONPatch{op: "add", path: "/spec/topologySpreadConstraints/" + string(i) + "/labelSelector", value: {"matchLabels": variables.shared.transformMap(key, value,
          !(key in variables.own[i].?matchLabelKeys.orValue([])), value)}}) +
          (has(object.spec.topologySpreadConstraints)
          ? added.map(constraint, JSONPatch{op: "add", path: "/spec/topologySpreadConstraints/-", value: constraint})
          : [JSONPatch{op: "add", path: "/spec/topologySpreadConstraints", value: added}]) +
          [(variables.bare.map(i, "filled:" + string(i)) + missing.map(key, "constraint:" + key)).join(" ")].map(text, has(object.metadata.annotations)
          ? JSONPatch{op: "add", path: "/metadata/annotations/aks-platform~1spread", value: text}
          : JSONPatch{op: "add", path: "/metadata/annotations", value: {"aks-platform/spread": text}}))[0])[0]
  reinvocationPolicy: Never
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: spread-pods
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: Scheduling
  annotations:
    policies.kyverno.io/description: Spreads the replicas of one revision of a workload over zones and hosts.
spec:
  policyName: spread-pods
