# Written by `npm run golden` from Pulumi.prod.yaml. Do not edit.
apiVersion: policies.kyverno.io/v1
kind: GeneratingPolicy
metadata:
  name: vpa-generate
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: VPA-NAP
  annotations:
    policies.kyverno.io/description: Gives each tenant Deployment labelled vpa-enabled=true a VPA, unless it has one.
spec:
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
    resourceRules:
      - apiGroups:
          - apps
        apiVersions:
          - v1
        resources:
          - deployments
        operations:
          - CREATE
          - UPDATE
        scope: '*'
  matchConditions:
    - name: vpa-enabled
      expression: object.?metadata.?labels[?"vpa-enabled"].orValue("") == "true"
  variables:
    - name: listed
      expression: |-
        [{"home":[],"allow":[],"fallback":[]}, {"home":["apps"],"allow":["platform"],"fallback":[]}, {"home":["platform"],"allow":[],"fallback":[]}, {"home":["workspaces"],"allow":[],"fallback":[]}, {"home":["arc-runners"],"allow":[],"fallback":[]}][{"ameide-dev":1,"ameide-prod":1,"ameide-staging":1,"ameide-system":2,"argocd":2,"cert-manager":2,"cnpg-system":2,"external-secrets":2,"ingress-nginx":2,"keda-system":2,"redis-system":2,"strimzi-system":2}[?object.metadata.namespace]
        .or({"ameide-ws-":3,"arc-runner":4}[?object.metadata.namespace.size() < 10 ? "/" : object.metadata.namespace.substring(0, 10)]).orValue(0)]
    - name: tenant
      expression: '[{"tier":"","optedIn":"false","approved":"false"}, {"tier":"dev","optedIn":"false","approved":"false"}, {"tier":"premium","optedIn":"false","approved":"false"}, {"tier":"standard","optedIn":"true","approved":"false"}][{"ameide-dev":1,"ameide-prod":2,"ameide-staging":3}[?object.metadata.namespace].orValue(0)]'
    - name: inShare
      expression: 'true'
    - name: rolloutModes
      expression: |-
        {
        "dev false false false": "Initial",
        "dev false false true": "Initial",
        "dev false true false": "Initial",
        "dev false true true": "Initial",
        "dev true false false": "Initial",
        "dev true false true": "Initial",
        "dev true true false": "Initial",
        "dev true true true": "Initial",
        "standard false false false": "",
        "standard false false true": "",
        "standard false true false": "",
        "standard false true true": "",
        "standard true false false": "Initial",
        "standard true false true": "Initial",
        "standard true true false": "Initial",
        "standard true true true": "Initial",
        "premium false false false": "",
        "premium false false true": "",
        "premium false true false": "",
        "premium false true true": "",
        "premium true false false": "",
        "premium true false true": "",
        "premium true true false": "",
        "premium true true true": ""
        }
    - name: poolModes
      expression: |-
        {
        "system": "Recreate",
        "platform": "Recreate",
        "apps": "Recreate",
        "spot": "Recreate",
        "gpu": "Recreate",
        "arc-runners": "Recreate",
        "workspaces": "Recreate"
        }
    - name: ceilings
      expression: |-
        {
        "dev": {"cpu":{"":2000,"system":2000,"platform":2000,"apps":2000,"spot":2000,"gpu":2000,"arc-runners":2000,"workspaces":2000},"memory":{"":4294967296,"system":4294967296,"platform":4294967296,"apps":4294967296,"spot":4294967296,"gpu":4294967296,"arc-runners":4294967296,"workspaces":4294967296}},
        "standard": {"cpu":{"":8000,"system":3088,"platform":6256,"apps":3088,"spot":6256,"gpu":3088,"arc-runners":3088,"workspaces":3088},"memory":{"":17179869184,"system":11409555456,"platform":17179869184,"apps":11409555456,"spot":17179869184,"gpu":17179869184,"arc-runners":11409555456,"workspaces":11409555456}},
        "premium": {"cpu":{"":16000,"system":2895,"platform":5865,"apps":2895,"spot":5865,"gpu":2895,"arc-runners":2895,"workspaces":2895},"memory":{"":34359738368,"system":10696523776,"platform":23336058880,"apps":10696523776,"spot":23336058880,"gpu":20176699392,"arc-runners":10696523776,"workspaces":10696523776}}
        }
    - name: floors
      expression: '{"dev":{"cpu":50,"memory":67108864},"standard":{"cpu":100,"memory":134217728},"premium":{"cpu":500,"memory":536870912}}'
    - name: controlledValuesOf
      expression: '{"dev":"RequestsAndLimits","standard":"RequestsOnly","premium":"RequestsOnly"}'
    - name: workloadCaps
      expression: |-
        [string({"database":"Off","batch":"Initial","web":"InPlaceOrRecreate"}[?object.?metadata.?labels[?"workload-class"].orValue("")].orValue("")),
        "Deployment" == "StatefulSet" ? "Initial" : ""]
    - name: classResources
      expression: '{"database":["cpu","memory"],"batch":["cpu","memory"],"web":["memory"]}[?object.?metadata.?labels[?"workload-class"].orValue("")].orValue(["cpu","memory"])'
    - name: tenantTier
      expression: |-
        (variables.tenant.tier != "") ? (variables.tenant.tier) :
        (namespaceObject.?metadata.?labels[?"tenant-tier"].orValue("") in ["dev","standard","premium"]) ? (namespaceObject.?metadata.?labels[?"tenant-tier"].orValue("")) :
        ("")
    - name: tier
      expression: 'variables.tenantTier == "" ? "standard" : variables.tenantTier'
    - name: pools
      expression: |-
        (variables.listed.home.size() > 0 ? variables.listed.home :
        (variables.listed.fallback.size() > 0 || namespaceObject.?metadata.?labels[?"spot-fallback"].orValue("") == "true"
        ? {"":["apps"],"worker":["apps"],"spot":["spot","apps"],"gpu":["gpu"]}
        : {"":["apps"],"worker":["apps"],"spot":["spot"],"gpu":["gpu"]}
        )[?namespaceObject.?metadata.?labels[?"workload-type"].orValue("")].orValue(["apps"])) + variables.listed.allow
    - name: rollout
      expression: |-
        variables.rolloutModes[[string(variables.tier),
        string(variables.tenant.optedIn == "true" || namespaceObject.?metadata.?labels[?"vpa-opt-in"].orValue("") == "true"),
        variables.tenant.approved, string(variables.inShare)].join(" ")]
    - name: caps
      expression: variables.workloadCaps + variables.pools.map(pool, variables.poolModes[pool])
    - name: highestMode
      expression: |-
        (variables.rollout in ["", "Off"] || "Off" in variables.caps) ? ("Off") :
        ("Initial" in variables.caps) ? ("Initial") :
        (variables.rollout)
    - name: ceiling
      expression: |-
        {"cpu": ([""] + variables.pools).map(pool, int(variables.ceilings[variables.tier].cpu[pool])).min(),
        "memory": ([""] + variables.pools).map(pool, int(variables.ceilings[variables.tier].memory[pool])).min()}
    - name: floor
      expression: |-
        {"cpu": [int(variables.floors[variables.tier].cpu), variables.ceiling.cpu].min(),
        "memory": [int(variables.floors[variables.tier].memory), variables.ceiling.memory].min()}
    - name: controlledValues
      expression: variables.controlledValuesOf[variables.tier]
    - name: hpas
      expression: dyn(resource.List("autoscaling/v2", "horizontalpodautoscalers", object.metadata.namespace).items).filter(hpa, (string(hpa.spec.scaleTargetRef.kind) + "/" + string(hpa.spec.scaleTargetRef.name)) == "Deployment/" + string(object.metadata.name))
    - name: quotas
      expression: dyn(resource.List("v1", "resourcequotas", object.metadata.namespace).items)
    - name: highest
      expression: |-
        {"cpu": ([variables.ceiling.cpu] + (variables.quotas.filter(q, q.?spec.?hard[?"cpu"].hasValue()).map(q, int(quantity(string(q.?spec.?hard[?"cpu"].value())).asApproximateFloat() * 1000.0 + 0.5) * 80 / 100) + variables.quotas.filter(q, q.?spec.?hard[?"requests.cpu"].hasValue()).map(q, int(quantity(string(q.?spec.?hard[?"requests.cpu"].value())).asApproximateFloat() * 1000.0 + 0.5) * 80 / 100))).min(),
        "memory": ([variables.ceiling.memory] + (variables.quotas.filter(q, q.?spec.?hard[?"memory"].hasValue()).map(q, int(quantity(string(q.?spec.?hard[?"memory"].value())).asApproximateFloat() * 1.0 + 0.5) * 80 / 100) + variables.quotas.filter(q, q.?spec.?hard[?"requests.memory"].hasValue()).map(q, int(quantity(string(q.?spec.?hard[?"requests.memory"].value())).asApproximateFloat() * 1.0 + 0.5) * 80 / 100)).map(bytes, bytes / 1048576 * 1048576)).min()}
    - name: minAllowed
      expression: |-
        {"cpu": ((variables.floor.cpu % 1000 == 0) ? (string(variables.floor.cpu / 1000) + "") :
        (string(variables.floor.cpu) + "m")),
        "memory": ((variables.floor.memory % 1073741824 == 0) ? (string(variables.floor.memory / 1073741824) + "Gi") :
        (variables.floor.memory % 1048576 == 0) ? (string(variables.floor.memory / 1048576) + "Mi") :
        (string(variables.floor.memory)))}
    - name: maxAllowed
      expression: |-
        {"cpu": ((variables.highest.cpu % 1000 == 0) ? (string(variables.highest.cpu / 1000) + "") :
        (string(variables.highest.cpu) + "m")),
        "memory": ((variables.highest.memory % 1073741824 == 0) ? (string(variables.highest.memory / 1073741824) + "Gi") :
        (variables.highest.memory % 1048576 == 0) ? (string(variables.highest.memory / 1048576) + "Mi") :
        (string(variables.highest.memory)))}
    - name: free
      expression: |-
        variables.classResources.filter(r, !variables.hpas.exists(hpa, (hpa.spec.?metrics.orValue([]).size() == 0 ? r == "cpu" :
        hpa.spec.?metrics.orValue([]).exists(m, r in [m.?resource.?name.orValue(""), m.?containerResource.?name.orValue("")]))))
    - name: mode
      expression: |-
        variables.free.size() == 0 ? "Off" :
        object.spec.?replicas.orValue(1) < 2 && variables.highestMode != "Off" ? "Initial" : variables.highestMode
    - name: rolledBack
      expression: '"rollbackLevel" in resource.Get("v1", "configmaps", "kube-system", "vpa-rate-limiter-config").?data.orValue({})'
    - name: exists
      expression: dyn(resource.List("autoscaling.k8s.io/v1", "verticalpodautoscalers", object.metadata.namespace).items).exists(vpa, (string(dyn(vpa).?spec.?targetRef.?kind.orValue("")) + "/" + string(dyn(vpa).?spec.?targetRef.?name.orValue(""))) == "Deployment/" + string(object.metadata.name))
  evaluation:
    generateExisting:
      enabled: true
    synchronize:
      enabled: false
    orphanDownstreamOnPolicyDelete:
      enabled: true
  generate:
    - expression: |-
        generator.Apply(object.metadata.namespace, variables.tenantTier != "" && variables.rollout != "" && !variables.rolledBack && !variables.exists ? [{"apiVersion": dyn("autoscaling.k8s.io/v1"),
        "kind": dyn("VerticalPodAutoscaler"),
        "metadata": dyn({"name": dyn(object.metadata.name),
        "namespace": dyn(object.metadata.namespace),
        "labels": dyn(object.?metadata.?labels[?"workload-class"].orValue("") == "" ? {"aks-platform/generated":"true"} :
        {"aks-platform/generated": "true", "workload-class": string(object.?metadata.?labels[?"workload-class"].orValue(""))}),
        "annotations": dyn({"aks-platform/emergency-procedure":"docs/emergencies.md","aks-platform/emergency-stop":"kubectl patch configmap vpa-rate-limiter-config -n kube-system --type merge -p '{\"data\":{\"circuitBreakerActive\":\"true\"}}'"}),
        "ownerReferences": dyn([{"apiVersion": "apps/v1", "kind": "Deployment", "name": string(object.metadata.name), "uid": string(object.metadata.uid)}])}),
        "spec": dyn({"targetRef": dyn({"apiVersion": "apps/v1", "kind": "Deployment", "name": string(object.metadata.name)}), "updatePolicy": dyn({"updateMode": dyn(variables.mode), "minReplicas": dyn(2)}), "resourcePolicy": dyn({"containerPolicies": [{"containerName": dyn("*"),
        "minAllowed": dyn(variables.minAllowed),
        "maxAllowed": dyn(variables.maxAllowed),
        "controlledValues": dyn(variables.controlledValues),
        "controlledResources": dyn(variables.free.size() > 0 ? variables.free : variables.classResources)}]})})}] : [])
  webhookConfiguration:
    timeoutSeconds: 5
