# Written by `npm run golden` from Pulumi.prod.yaml. Do not edit.
apiVersion: policies.kyverno.io/v1
kind: MutatingPolicy
metadata:
  name: vpa-defaults
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: VPA-NAP
  annotations:
    policies.kyverno.io/description: Fills in a VPA's mode, bounds and minReplicas from its namespace's tier, and points to the emergency procedure.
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
    objectSelector: {}
    resourceRules:
      - apiGroups:
          - autoscaling.k8s.io
        apiVersions:
          - v1
        resources:
          - verticalpodautoscalers
        operations:
          - CREATE
          - UPDATE
        scope: '*'
  matchConditions:
    - name: has-spec
      expression: has(object.spec)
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
        dyn(object).?spec.?targetRef.?kind.orValue("") == "StatefulSet" ? "Initial" : ""]
    - name: classResources
      expression: '{"database":["cpu","memory"],"batch":["cpu","memory"],"web":["memory"]}[?object.?metadata.?labels[?"workload-class"].orValue("")].orValue(["cpu","memory"])'
    - name: policies
      expression: dyn(object).?spec.?resourcePolicy.?containerPolicies.orValue([])
    - name: gaps
      expression: |-
        variables.policies.transformList(i, p, p.?mode.orValue("") != "Off" && !p.?minAllowed.hasValue(),
        ["/spec/resourcePolicy/containerPolicies/" + string(i) + "/minAllowed", "minAllowed"]) +
        variables.policies.transformList(i, p, p.?mode.orValue("") != "Off" && !p.?minAllowed.?cpu.hasValue(),
        ["/spec/resourcePolicy/containerPolicies/" + string(i) + "/minAllowed/cpu", "minAllowed/cpu"]) +
        variables.policies.transformList(i, p, p.?mode.orValue("") != "Off" && !p.?minAllowed.?memory.hasValue(),
        ["/spec/resourcePolicy/containerPolicies/" + string(i) + "/minAllowed/memory", "minAllowed/memory"]) +
        variables.policies.transformList(i, p, p.?mode.orValue("") != "Off" && !p.?maxAllowed.hasValue(),
        ["/spec/resourcePolicy/containerPolicies/" + string(i) + "/maxAllowed", "maxAllowed"]) +
        variables.policies.transformList(i, p, p.?mode.orValue("") != "Off" && !p.?maxAllowed.?cpu.hasValue(),
        ["/spec/resourcePolicy/containerPolicies/" + string(i) + "/maxAllowed/cpu", "maxAllowed/cpu"]) +
        variables.policies.transformList(i, p, p.?mode.orValue("") != "Off" && !p.?maxAllowed.?memory.hasValue(),
        ["/spec/resourcePolicy/containerPolicies/" + string(i) + "/maxAllowed/memory", "maxAllowed/memory"]) +
        variables.policies.transformList(i, p, p.?mode.orValue("") != "Off" && !p.?controlledValues.hasValue(),
        ["/spec/resourcePolicy/containerPolicies/" + string(i) + "/controlledValues", "controlledValues"]) +
        (variables.classResources.size() == 1 ? variables.policies.transformList(i, p, p.?mode.orValue("") != "Off" && !p.?controlledResources.hasValue(),
        ["/spec/resourcePolicy/containerPolicies/" + string(i) + "/controlledResources", "controlledResources"]) : [])
    - name: hasCatchAll
      expression: variables.policies.exists(p, p.?containerName.orValue("") == "*")
    - name: chosen
      expression: variables.policies.filter(p, has(p.controlledResources))
    - name: otherResources
      expression: 'variables.chosen.size() > 0 ? dyn(variables.chosen[0].controlledResources) : dyn(variables.classResources)'
    - name: annotations
      expression: |-
        {
        "aks-platform/emergency-procedure": "docs/emergencies.md",
        "aks-platform/emergency-stop": "kubectl patch configmap vpa-rate-limiter-config -n kube-system --type merge -p '{\"data\":{\"circuitBreakerActive\":\"true\"}}'"
        }
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: |-
          [(variables.tenant.tier != "") ? (variables.tenant.tier) :
          (namespaceObject.?metadata.?labels[?"tenant-tier"].orValue("") in ["dev","standard","premium"]) ? (namespaceObject.?metadata.?labels[?"tenant-tier"].orValue("")) :
          ("")].map(tenantTier,
          [tenantTier == "" ? "standard" : tenantTier].map(tier,
          [(variables.listed.home.size() > 0 ? variables.listed.home :
          (variables.listed.fallback.size() > 0 || namespaceObject.?metadata.?labels[?"spot-fallback"].orValue("") == "true"
          ? {"":["apps"],"worker":["apps"],"spot":["spot","apps"],"gpu":["gpu"]}
          : {"":["apps"],"worker":["apps"],"spot":["spot"],"gpu":["gpu"]}
          )[?namespaceObject.?metadata.?labels[?"workload-type"].orValue("")].orValue(["apps"])) + variables.listed.allow].map(pools,
          [variables.rolloutModes[[string(tier),
          string(variables.tenant.optedIn == "true" || namespaceObject.?metadata.?labels[?"vpa-opt-in"].orValue("") == "true"),
          variables.tenant.approved, string(variables.inShare)].join(" ")]].map(rollout,
          [variables.workloadCaps + pools.map(pool, variables.poolModes[pool])].map(caps,
          [(rollout in ["", "Off"] || "Off" in caps) ? ("Off") :
          ("Initial" in caps) ? ("Initial") :
          (rollout)].map(highestMode,
          [{"cpu": ([""] + pools).map(pool, int(variables.ceilings[tier].cpu[pool])).min(),
          "memory": ([""] + pools).map(pool, int(variables.ceilings[tier].memory[pool])).min()}].map(ceiling,
          [{"cpu": [int(variables.floors[tier].cpu), ceiling.cpu].min(),
          "memory": [int(variables.floors[tier].memory), ceiling.memory].min()}].map(floor,
          [variables.controlledValuesOf[tier]].map(controlledValues,
          [{"cpu": ((floor.cpu % 1000 == 0) ? (string(floor.cpu / 1000) + "") :
          (string(floor.cpu) + "m")),
          "memory": ((floor.memory % 1073741824 == 0) ? (string(floor.memory / 1073741824) + "Gi") :
          (floor.memory % 1048576 == 0) ? (string(floor.memory / 1048576) + "Mi") :
          (string(floor.memory)))}].map(minAllowed,
          [{"cpu": ((ceiling.cpu % 1000 == 0) ? (string(ceiling.cpu / 1000) + "") :
          (string(ceiling.cpu) + "m")),
          "memory": ((ceiling.memory % 1073741824 == 0) ? (string(ceiling.memory / 1073741824) + "Gi") :
          (ceiling.memory % 1048576 == 0) ? (string(ceiling.memory / 1048576) + "Mi") :
          (string(ceiling.memory)))}].map(maxAllowed,
          (!has(object.spec.updatePolicy) ? [JSONPatch{op: "add", path: "/spec/updatePolicy", value: {}}] : []) +
          (string(dyn(object).?spec.?updatePolicy.?updateMode.orValue("")) == "" ? [JSONPatch{op: "add", path: "/spec/updatePolicy/updateMode", value: highestMode}] : []) +
          (request.operation != "UPDATE" && !object.spec.?updatePolicy.?minReplicas.hasValue() ? [JSONPatch{op: "add", path: "/spec/updatePolicy/minReplicas", value: 2}] : []) +
          ((request.operation != "UPDATE" || dyn(object).?spec.?resourcePolicy.?containerPolicies.orValue([]) != dyn(oldObject).?spec.?resourcePolicy.?containerPolicies.orValue([])) ? (!has(object.spec.resourcePolicy) ? [JSONPatch{op: "add", path: "/spec/resourcePolicy", value: {}}] : []) +
          (variables.policies.size() == 0 ? [JSONPatch{op: "add", path: "/spec/resourcePolicy/containerPolicies", value: []}] : []) +
          variables.gaps.map(gap, JSONPatch{op: "add", path: string(gap[0]), value: {"minAllowed": dyn({}),
          "minAllowed/cpu": dyn(minAllowed.cpu),
          "minAllowed/memory": dyn(minAllowed.memory),
          "maxAllowed": dyn({}),
          "maxAllowed/cpu": dyn(maxAllowed.cpu),
          "maxAllowed/memory": dyn(maxAllowed.memory),
          "controlledValues": dyn(controlledValues),
          "controlledResources": dyn(variables.classResources)}[gap[1]]}) +
          (!variables.hasCatchAll ? [JSONPatch{op: "add", path: "/spec/resourcePolicy/containerPolicies/-", value: {"containerName": dyn("*"),
          "minAllowed": dyn(minAllowed),
          "maxAllowed": dyn(maxAllowed),
          "controlledValues": dyn(controlledValues),
          "controlledResources": dyn(variables.otherResources)}}] : []) : []) +
          (request.operation != "UPDATE" && !has(object.metadata.annotations) ? [JSONPatch{op: "add", path: "/metadata/annotations", value: {}}] : []) +
          (request.operation != "UPDATE" ? variables.annotations.filter(key, !object.metadata.?annotations[?key].hasValue()).map(key,
          JSONPatch{op: "add", path: "/metadata/annotations/" + key.replace("/", "~1"), value: variables.annotations[key]}) : []))[0])[0])[0])[0])[0])[0])[0])[0])[0])[0])[0]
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
  name: vpa-defaults
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: VPA-NAP
  annotations:
    policies.kyverno.io/description: Fills in a VPA's mode, bounds and minReplicas from its namespace's tier, and points to the emergency procedure.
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
    objectSelector: {}
    resourceRules:
      - apiGroups:
          - autoscaling.k8s.io
        apiVersions:
          - v1
        resources:
          - verticalpodautoscalers
        operations:
          - CREATE
          - UPDATE
        scope: '*'
  matchConditions:
    - name: has-spec
      expression: has(object.spec)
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
        dyn(object).?spec.?targetRef.?kind.orValue("") == "StatefulSet" ? "Initial" : ""]
    - name: classResources
      expression: '{"database":["cpu","memory"],"batch":["cpu","memory"],"web":["memory"]}[?object.?metadata.?labels[?"workload-class"].orValue("")].orValue(["cpu","memory"])'
    - name: policies
      expression: dyn(object).?spec.?resourcePolicy.?containerPolicies.orValue([])
    - name: gaps
      expression: |-
        variables.policies.transformList(i, p, p.?mode.orValue("") != "Off" && !p.?minAllowed.hasValue(),
        ["/spec/resourcePolicy/containerPolicies/" + string(i) + "/minAllowed", "minAllowed"]) +
        variables.policies.transformList(i, p, p.?mode.orValue("") != "Off" && !p.?minAllowed.?cpu.hasValue(),
        ["/spec/resourcePolicy/containerPolicies/" + string(i) + "/minAllowed/cpu", "minAllowed/cpu"]) +
        variables.policies.transformList(i, p, p.?mode.orValue("") != "Off" && !p.?minAllowed.?memory.hasValue(),
        ["/spec/resourcePolicy/containerPolicies/" + string(i) + "/minAllowed/memory", "minAllowed/memory"]) +
        variables.policies.transformList(i, p, p.?mode.orValue("") != "Off" && !p.?maxAllowed.hasValue(),
        ["/spec/resourcePolicy/containerPolicies/" + string(i) + "/maxAllowed", "maxAllowed"]) +
        variables.policies.transformList(i, p, p.?mode.orValue("") != "Off" && !p.?maxAllowed.?cpu.hasValue(),
        ["/spec/resourcePolicy/containerPolicies/" + string(i) + "/maxAllowed/cpu", "maxAllowed/cpu"]) +
        variables.policies.transformList(i, p, p.?mode.orValue("") != "Off" && !p.?maxAllowed.?memory.hasValue(),
        ["/spec/resourcePolicy/containerPolicies/" + string(i) + "/maxAllowed/memory", "maxAllowed/memory"]) +
        variables.policies.transformList(i, p, p.?mode.orValue("") != "Off" && !p.?controlledValues.hasValue(),
        ["/spec/resourcePolicy/containerPolicies/" + string(i) + "/controlledValues", "controlledValues"]) +
        (variables.classResources.size() == 1 ? variables.policies.transformList(i, p, p.?mode.orValue("") != "Off" && !p.?controlledResources.hasValue(),
        ["/spec/resourcePolicy/containerPolicies/" + string(i) + "/controlledResources", "controlledResources"]) : [])
    - name: hasCatchAll
      expression: variables.policies.exists(p, p.?containerName.orValue("") == "*")
    - name: chosen
      expression: variables.policies.filter(p, has(p.controlledResources))
    - name: otherResources
      expression: 'variables.chosen.size() > 0 ? dyn(variables.chosen[0].controlledResources) : dyn(variables.classResources)'
    - name: annotations
      expression: |-
        {
        "aks-platform/emergency-procedure": "docs/emergencies.md",
        "aks-platform/emergency-stop": "kubectl patch configmap vpa-rate-limiter-config -n kube-system --type merge -p '{\"data\":{\"circuitBreakerActive\":\"true\"}}'"
        }
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: |-
          [(variables.tenant.tier != "") ? (variables.tenant.tier) :
          (namespaceObject.?metadata.?labels[?"tenant-tier"].orValue("") in ["dev","standard","premium"]) ? (namespaceObject.?metadata.?labels[?"tenant-tier"].orValue("")) :
          ("")].map(tenantTier,
          [tenantTier == "" ? "standard" : tenantTier].map(tier,
          [(variables.listed.home.size() > 0 ? variables.listed.home :
          (variables.listed.fallback.size() > 0 || namespaceObject.?metadata.?labels[?"spot-fallback"].orValue("") == "true"
          ? {"":["apps"],"worker":["apps"],"spot":["spot","apps"],"gpu":["gpu"]}
          : {"":["apps"],"worker":["apps"],"spot":["spot"],"gpu":["gpu"]}
          )[?namespaceObject.?metadata.?labels[?"workload-type"].orValue("")].orValue(["apps"])) + variables.listed.allow].map(pools,
          [variables.rolloutModes[[string(tier),
          string(variables.tenant.optedIn == "true" || namespaceObject.?metadata.?labels[?"vpa-opt-in"].orValue("") == "true"),
          variables.tenant.approved, string(variables.inShare)].join(" ")]].map(rollout,
          [variables.workloadCaps + pools.map(pool, variables.poolModes[pool])].map(caps,
          [(rollout in ["", "Off"] || "Off" in caps) ? ("Off") :
          ("Initial" in caps) ? ("Initial") :
          (rollout)].map(highestMode,
          [{"cpu": ([""] + pools).map(pool, int(variables.ceilings[tier].cpu[pool])).min(),
          "memory": ([""] + pools).map(pool, int(variables.ceilings[tier].memory[pool])).min()}].map(ceiling,
          [{"cpu": [int(variables.floors[tier].cpu), ceiling.cpu].min(),
          "memory": [int(variables.floors[tier].memory), ceiling.memory].min()}].map(floor,
          [variables.controlledValuesOf[tier]].map(controlledValues,
          [{"cpu": ((floor.cpu % 1000 == 0) ? (string(floor.cpu / 1000) + "") :
          (string(floor.cpu) + "m")),
          "memory": ((floor.memory % 1073741824 == 0) ? (string(floor.memory / 1073741824) + "Gi") :
          (floor.memory % 1048576 == 0) ? (string(floor.memory / 1048576) + "Mi") :
          (string(floor.memory)))}].map(minAllowed,
          [{"cpu": ((ceiling.cpu % 1000 == 0) ? (string(ceiling.cpu / 1000) + "") :
          (string(ceiling.cpu) + "m")),
          "memory": ((ceiling.memory % 1073741824 == 0) ? (string(ceiling.memory / 1073741824) + "Gi") :
          (ceiling.memory % 1048576 == 0) ? (string(ceiling.memory / 1048576) + "Mi") :
          (string(ceiling.memory)))}].map(maxAllowed,
          (!has(object.spec.updatePolicy) ? [JSONPatch{op: "add", path: "/spec/updatePolicy", value: {}}] : []) +
          (string(dyn(object).?spec.?updatePolicy.?updateMode.orValue("")) == "" ? [JSONPatch{op: "add", path: "/spec/updatePolicy/updateMode", value: highestMode}] : []) +
          (request.operation != "UPDATE" && !object.spec.?updatePolicy.?minReplicas.hasValue() ? [JSONPatch{op: "add", path: "/spec/updatePolicy/minReplicas", value: 2}] : []) +
          ((request.operation != "UPDATE" || dyn(object).?spec.?resourcePolicy.?containerPolicies.orValue([]) != dyn(oldObject).?spec.?resourcePolicy.?containerPolicies.orValue([])) ? (!has(object.spec.resourcePolicy) ? [JSONPatch{op: "add", path: "/spec/resourcePolicy", value: {}}] : []) +
          (variables.policies.size() == 0 ? [JSONPatch{op: "add", path: "/spec/resourcePolicy/containerPolicies", value: []}] : []) +
          variables.gaps.map(gap, JSONPatch{op: "add", path: string(gap[0]), value: {"minAllowed": dyn({}),
          "minAllowed/cpu": dyn(minAllowed.cpu),
          "minAllowed/memory": dyn(minAllowed.memory),
          "maxAllowed": dyn({}),
          "maxAllowed/cpu": dyn(maxAllowed.cpu),
          "maxAllowed/memory": dyn(maxAllowed.memory),
          "controlledValues": dyn(controlledValues),
          "controlledResources": dyn(variables.classResources)}[gap[1]]}) +
          (!variables.hasCatchAll ? [JSONPatch{op: "add", path: "/spec/resourcePolicy/containerPolicies/-", value: {"containerName": dyn("*"),
          "minAllowed": dyn(minAllowed),
          "maxAllowed": dyn(maxAllowed),
          "controlledValues": dyn(controlledValues),
          "controlledResources": dyn(variables.otherResources)}}] : []) : []) +
          (request.operation != "UPDATE" && !has(object.metadata.annotations) ? [JSONPatch{op: "add", path: "/metadata/annotations", value: {}}] : []) +
          (request.operation != "UPDATE" ? variables.annotations.filter(key, !object.metadata.?annotations[?key].hasValue()).map(key,
          JSONPatch{op: "add", path: "/metadata/annotations/" + key.replace("/", "~1"), value: variables.annotations[key]}) : []))[0])[0])[0])[0])[0])[0])[0])[0])[0])[0])[0]
  reinvocationPolicy: Never
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: vpa-defaults
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: VPA-NAP
  annotations:
    policies.kyverno.io/description: Fills in a VPA's mode, bounds and minReplicas from its namespace's tier, and points to the emergency procedure.
spec:
  policyName: vpa-defaults
