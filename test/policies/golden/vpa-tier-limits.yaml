# Written by `npm run golden` from Pulumi.prod.yaml. Do not edit.
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: vpa-tier-limits
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: VPA-NAP
  annotations:
    policies.kyverno.io/description: Keeps a VPA's mode and bounds within its namespace's tier, the rollout phase and the pool.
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
    - name: edited
      expression: '(request.operation != "UPDATE" || dyn(object).?spec.?resourcePolicy.?containerPolicies.orValue([]) != dyn(oldObject).?spec.?resourcePolicy.?containerPolicies.orValue([])) ? dyn(object).?spec.?resourcePolicy.?containerPolicies.orValue([]).filter(p, p.?mode.orValue("") != "Off") : []'
    - name: before
      expression: 'request.operation != "UPDATE" ? [] : dyn(oldObject).?spec.?resourcePolicy.?containerPolicies.orValue([])'
  validations:
    - expression: '!((request.operation != "UPDATE" || (string(dyn(object).?spec.?targetRef.?kind.orValue("")) + "/" + string(dyn(object).?spec.?targetRef.?name.orValue(""))) != (string(dyn(oldObject).?spec.?targetRef.?kind.orValue("")) + "/" + string(dyn(oldObject).?spec.?targetRef.?name.orValue("")))) || (request.operation != "UPDATE" || dyn(object).?metadata.?labels[?"workload-class"].orValue("") != dyn(oldObject).?metadata.?labels[?"workload-class"].orValue("")) || ((!(request.operation != "UPDATE") && {"Off":0,"Initial":1}[?string(dyn(object).?spec.?updatePolicy.?updateMode.orValue(""))].orValue(2) > {"Off":0,"Initial":1}[?string(dyn(oldObject).?spec.?updatePolicy.?updateMode.orValue(""))].orValue(2)) && !(!(request.operation != "UPDATE") && (string(dyn(object).?spec.?updatePolicy.?updateMode.orValue("")) == "" ? "unset" : string(dyn(object).?spec.?updatePolicy.?updateMode.orValue(""))) == (string(dyn(oldObject).?metadata.?annotations[?"aks-platform/mode-before-rollback"].orValue("")) == "unset" ? "Recreate" : string(dyn(oldObject).?metadata.?annotations[?"aks-platform/mode-before-rollback"].orValue("")))))) || {"Off":0,"Initial":1}[?string(dyn(object).?spec.?updatePolicy.?updateMode.orValue(""))].orValue(2) <= {"Off":0,"Initial":1}[?variables.highestMode].orValue(2)'
      messageExpression: |-
        "updateMode " + string((string(dyn(object).?spec.?updatePolicy.?updateMode.orValue("")) == "" ? "unset" : string(dyn(object).?spec.?updatePolicy.?updateMode.orValue("")))) + " is above " + string(variables.highestMode) + ", the highest for this " + string(dyn(object).?spec.?targetRef.?kind.orValue("")) + " in namespace " + string(object.metadata.namespace) + " (tier " + string(variables.tier) + ", phase " + string(2) + ", pools " + string(variables.pools.join(", ")) + "; a workload-class can lower it). Lower the mode, or leave it out." + string((variables.tier == "premium" && variables.tenant.approved != "true") ? (" A premium tenant needs vpaApproved in the stack file.") :
        (""))
      reason: Forbidden
    - expression: '!(((request.operation != "UPDATE" || (string(dyn(object).?spec.?targetRef.?kind.orValue("")) + "/" + string(dyn(object).?spec.?targetRef.?name.orValue(""))) != (string(dyn(oldObject).?spec.?targetRef.?kind.orValue("")) + "/" + string(dyn(oldObject).?spec.?targetRef.?name.orValue("")))) || (request.operation != "UPDATE" || dyn(object).?metadata.?labels[?"workload-class"].orValue("") != dyn(oldObject).?metadata.?labels[?"workload-class"].orValue("")) || ((!(request.operation != "UPDATE") && {"Off":0,"Initial":1}[?string(dyn(object).?spec.?updatePolicy.?updateMode.orValue(""))].orValue(2) > {"Off":0,"Initial":1}[?string(dyn(oldObject).?spec.?updatePolicy.?updateMode.orValue(""))].orValue(2)) && !(!(request.operation != "UPDATE") && (string(dyn(object).?spec.?updatePolicy.?updateMode.orValue("")) == "" ? "unset" : string(dyn(object).?spec.?updatePolicy.?updateMode.orValue(""))) == (string(dyn(oldObject).?metadata.?annotations[?"aks-platform/mode-before-rollback"].orValue("")) == "unset" ? "Recreate" : string(dyn(oldObject).?metadata.?annotations[?"aks-platform/mode-before-rollback"].orValue("")))))) || (request.operation != "UPDATE" || dyn(object).?spec.?updatePolicy.?minReplicas.orValue(2) != dyn(oldObject).?spec.?updatePolicy.?minReplicas.orValue(2))) || {"Off":0,"Initial":1}[?string(dyn(object).?spec.?updatePolicy.?updateMode.orValue(""))].orValue(2) < 2 || dyn(object).?spec.?updatePolicy.?minReplicas.orValue(2) >= 2'
      messageExpression: '"With minReplicas below 2, VPA could evict a workload''s only pod. Raise it, or use updateMode Initial."'
      reason: Forbidden
    - expression: |-
        string(dyn(object).?metadata.?annotations[?"aks-platform/mode-before-rollback"].orValue("")) == "" ||
        (!(request.operation != "UPDATE") && string(dyn(object).?metadata.?annotations[?"aks-platform/mode-before-rollback"].orValue("")) in [string(dyn(oldObject).?metadata.?annotations[?"aks-platform/mode-before-rollback"].orValue("")), (string(dyn(oldObject).?spec.?updatePolicy.?updateMode.orValue("")) == "" ? "unset" : string(dyn(oldObject).?spec.?updatePolicy.?updateMode.orValue("")))])
      messageExpression: '"Only `aks-platform vpa rollback` sets the annotation aks-platform/mode-before-rollback. Remove it."'
      reason: Forbidden
    - expression: |-
        variables.edited.all(p,
        int(quantity(string(p.?minAllowed.?cpu.orValue("0"))).asApproximateFloat() * 1000.0 + 0.5) >= variables.floor.cpu &&
        int(quantity(string(p.?minAllowed.?cpu.orValue("0"))).asApproximateFloat() * 1000.0 + 0.5) <= int(quantity(string(p.?maxAllowed.?cpu.orValue("1P"))).asApproximateFloat() * 1000.0 + 0.5) &&
        int(quantity(string(p.?maxAllowed.?cpu.orValue("1P"))).asApproximateFloat() * 1000.0 + 0.5) <= variables.ceiling.cpu)
      messageExpression: |-
        "minAllowed and maxAllowed for " + string("cpu") + " must lie, in that order, between " + string(((variables.floor.cpu % 1000 == 0) ? (string(variables.floor.cpu / 1000) + "") :
        (string(variables.floor.cpu) + "m"))) + " and " + string(((variables.ceiling.cpu % 1000 == 0) ? (string(variables.ceiling.cpu / 1000) + "") :
        (string(variables.ceiling.cpu) + "m"))) + " in namespace " + string(object.metadata.namespace) + ": the limits of tier " + string(variables.tier) + ", and what a node holds less its buffer. Move them into that range, or leave them out."
      reason: Forbidden
    - expression: |-
        variables.edited.all(p, (variables.before.filter(o, o.?containerName.orValue("") == p.?containerName.orValue("")) +
        variables.before.filter(o, o.?containerName.orValue("") == "*")).size() == 0 ||
        double(int(quantity(string(p.?maxAllowed.?cpu.orValue("1P"))).asApproximateFloat() * 1000.0 + 0.5)) * 100.0 <= double(int(quantity(string((variables.before.filter(o, o.?containerName.orValue("") == p.?containerName.orValue("")) +
        variables.before.filter(o, o.?containerName.orValue("") == "*"))[0].?maxAllowed.?cpu.orValue("1P"))).asApproximateFloat() * 1000.0 + 0.5)) * 150.0)
      messageExpression: '"One edit may raise maxAllowed for " + string("cpu") + " by at most " + string(50) + "%, and leaving it out raises it to the tier''s ceiling. Raise it in steps."'
      reason: Forbidden
    - expression: |-
        variables.edited.all(p,
        int(quantity(string(p.?minAllowed.?memory.orValue("0"))).asApproximateFloat() * 1.0 + 0.5) >= variables.floor.memory &&
        int(quantity(string(p.?minAllowed.?memory.orValue("0"))).asApproximateFloat() * 1.0 + 0.5) <= int(quantity(string(p.?maxAllowed.?memory.orValue("1P"))).asApproximateFloat() * 1.0 + 0.5) &&
        int(quantity(string(p.?maxAllowed.?memory.orValue("1P"))).asApproximateFloat() * 1.0 + 0.5) <= variables.ceiling.memory)
      messageExpression: |-
        "minAllowed and maxAllowed for " + string("memory") + " must lie, in that order, between " + string(((variables.floor.memory % 1073741824 == 0) ? (string(variables.floor.memory / 1073741824) + "Gi") :
        (variables.floor.memory % 1048576 == 0) ? (string(variables.floor.memory / 1048576) + "Mi") :
        (string(variables.floor.memory)))) + " and " + string(((variables.ceiling.memory % 1073741824 == 0) ? (string(variables.ceiling.memory / 1073741824) + "Gi") :
        (variables.ceiling.memory % 1048576 == 0) ? (string(variables.ceiling.memory / 1048576) + "Mi") :
        (string(variables.ceiling.memory)))) + " in namespace " + string(object.metadata.namespace) + ": the limits of tier " + string(variables.tier) + ", and what a node holds less its buffer. Move them into that range, or leave them out."
      reason: Forbidden
    - expression: |-
        variables.edited.all(p, (variables.before.filter(o, o.?containerName.orValue("") == p.?containerName.orValue("")) +
        variables.before.filter(o, o.?containerName.orValue("") == "*")).size() == 0 ||
        double(int(quantity(string(p.?maxAllowed.?memory.orValue("1P"))).asApproximateFloat() * 1.0 + 0.5)) * 100.0 <= double(int(quantity(string((variables.before.filter(o, o.?containerName.orValue("") == p.?containerName.orValue("")) +
        variables.before.filter(o, o.?containerName.orValue("") == "*"))[0].?maxAllowed.?memory.orValue("1P"))).asApproximateFloat() * 1.0 + 0.5)) * 150.0)
      messageExpression: '"One edit may raise maxAllowed for " + string("memory") + " by at most " + string(50) + "%, and leaving it out raises it to the tier''s ceiling. Raise it in steps."'
      reason: Forbidden
    - expression: variables.controlledValues != "RequestsOnly" || variables.edited.all(p, p.?controlledValues.orValue("") == "RequestsOnly")
      messageExpression: '"In tier " + string(variables.tier) + " VPA may change requests only. Set controlledValues to RequestsOnly, or leave it out."'
      reason: Forbidden
  validationActions:
    - Deny
  evaluation:
    admission:
      enabled: true
    background:
      enabled: false
  webhookConfiguration:
    timeoutSeconds: 5
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: vpa-tier-limits
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: VPA-NAP
  annotations:
    policies.kyverno.io/description: Keeps a VPA's mode and bounds within its namespace's tier, the rollout phase and the pool.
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
    - name: edited
      expression: '(request.operation != "UPDATE" || dyn(object).?spec.?resourcePolicy.?containerPolicies.orValue([]) != dyn(oldObject).?spec.?resourcePolicy.?containerPolicies.orValue([])) ? dyn(object).?spec.?resourcePolicy.?containerPolicies.orValue([]).filter(p, p.?mode.orValue("") != "Off") : []'
    - name: before
      expression: 'request.operation != "UPDATE" ? [] : dyn(oldObject).?spec.?resourcePolicy.?containerPolicies.orValue([])'
  validations:
    - expression: '!((request.operation != "UPDATE" || (string(dyn(object).?spec.?targetRef.?kind.orValue("")) + "/" + string(dyn(object).?spec.?targetRef.?name.orValue(""))) != (string(dyn(oldObject).?spec.?targetRef.?kind.orValue("")) + "/" + string(dyn(oldObject).?spec.?targetRef.?name.orValue("")))) || (request.operation != "UPDATE" || dyn(object).?metadata.?labels[?"workload-class"].orValue("") != dyn(oldObject).?metadata.?labels[?"workload-class"].orValue("")) || ((!(request.operation != "UPDATE") && {"Off":0,"Initial":1}[?string(dyn(object).?spec.?updatePolicy.?updateMode.orValue(""))].orValue(2) > {"Off":0,"Initial":1}[?string(dyn(oldObject).?spec.?updatePolicy.?updateMode.orValue(""))].orValue(2)) && !(!(request.operation != "UPDATE") && (string(dyn(object).?spec.?updatePolicy.?updateMode.orValue("")) == "" ? "unset" : string(dyn(object).?spec.?updatePolicy.?updateMode.orValue(""))) == (string(dyn(oldObject).?metadata.?annotations[?"aks-platform/mode-before-rollback"].orValue("")) == "unset" ? "Recreate" : string(dyn(oldObject).?metadata.?annotations[?"aks-platform/mode-before-rollback"].orValue("")))))) || {"Off":0,"Initial":1}[?string(dyn(object).?spec.?updatePolicy.?updateMode.orValue(""))].orValue(2) <= {"Off":0,"Initial":1}[?variables.highestMode].orValue(2)'
      messageExpression: |-
        "updateMode " + string((string(dyn(object).?spec.?updatePolicy.?updateMode.orValue("")) == "" ? "unset" : string(dyn(object).?spec.?updatePolicy.?updateMode.orValue("")))) + " is above " + string(variables.highestMode) + ", the highest for this " + string(dyn(object).?spec.?targetRef.?kind.orValue("")) + " in namespace " + string(object.metadata.namespace) + " (tier " + string(variables.tier) + ", phase " + string(2) + ", pools " + string(variables.pools.join(", ")) + "; a workload-class can lower it). Lower the mode, or leave it out." + string((variables.tier == "premium" && variables.tenant.approved != "true") ? (" A premium tenant needs vpaApproved in the stack file.") :
        (""))
      reason: Forbidden
    - expression: '!(((request.operation != "UPDATE" || (string(dyn(object).?spec.?targetRef.?kind.orValue("")) + "/" + string(dyn(object).?spec.?targetRef.?name.orValue(""))) != (string(dyn(oldObject).?spec.?targetRef.?kind.orValue("")) + "/" + string(dyn(oldObject).?spec.?targetRef.?name.orValue("")))) || (request.operation != "UPDATE" || dyn(object).?metadata.?labels[?"workload-class"].orValue("") != dyn(oldObject).?metadata.?labels[?"workload-class"].orValue("")) || ((!(request.operation != "UPDATE") && {"Off":0,"Initial":1}[?string(dyn(object).?spec.?updatePolicy.?updateMode.orValue(""))].orValue(2) > {"Off":0,"Initial":1}[?string(dyn(oldObject).?spec.?updatePolicy.?updateMode.orValue(""))].orValue(2)) && !(!(request.operation != "UPDATE") && (string(dyn(object).?spec.?updatePolicy.?updateMode.orValue("")) == "" ? "unset" : string(dyn(object).?spec.?updatePolicy.?updateMode.orValue(""))) == (string(dyn(oldObject).?metadata.?annotations[?"aks-platform/mode-before-rollback"].orValue("")) == "unset" ? "Recreate" : string(dyn(oldObject).?metadata.?annotations[?"aks-platform/mode-before-rollback"].orValue("")))))) || (request.operation != "UPDATE" || dyn(object).?spec.?updatePolicy.?minReplicas.orValue(2) != dyn(oldObject).?spec.?updatePolicy.?minReplicas.orValue(2))) || {"Off":0,"Initial":1}[?string(dyn(object).?spec.?updatePolicy.?updateMode.orValue(""))].orValue(2) < 2 || dyn(object).?spec.?updatePolicy.?minReplicas.orValue(2) >= 2'
      messageExpression: '"With minReplicas below 2, VPA could evict a workload''s only pod. Raise it, or use updateMode Initial."'
      reason: Forbidden
    - expression: |-
        string(dyn(object).?metadata.?annotations[?"aks-platform/mode-before-rollback"].orValue("")) == "" ||
        (!(request.operation != "UPDATE") && string(dyn(object).?metadata.?annotations[?"aks-platform/mode-before-rollback"].orValue("")) in [string(dyn(oldObject).?metadata.?annotations[?"aks-platform/mode-before-rollback"].orValue("")), (string(dyn(oldObject).?spec.?updatePolicy.?updateMode.orValue("")) == "" ? "unset" : string(dyn(oldObject).?spec.?updatePolicy.?updateMode.orValue("")))])
      messageExpression: '"Only `aks-platform vpa rollback` sets the annotation aks-platform/mode-before-rollback. Remove it."'
      reason: Forbidden
    - expression: |-
        variables.edited.all(p,
        int(quantity(string(p.?minAllowed.?cpu.orValue("0"))).asApproximateFloat() * 1000.0 + 0.5) >= variables.floor.cpu &&
        int(quantity(string(p.?minAllowed.?cpu.orValue("0"))).asApproximateFloat() * 1000.0 + 0.5) <= int(quantity(string(p.?maxAllowed.?cpu.orValue("1P"))).asApproximateFloat() * 1000.0 + 0.5) &&
        int(quantity(string(p.?maxAllowed.?cpu.orValue("1P"))).asApproximateFloat() * 1000.0 + 0.5) <= variables.ceiling.cpu)
      messageExpression: |-
        "minAllowed and maxAllowed for " + string("cpu") + " must lie, in that order, between " + string(((variables.floor.cpu % 1000 == 0) ? (string(variables.floor.cpu / 1000) + "") :
        (string(variables.floor.cpu) + "m"))) + " and " + string(((variables.ceiling.cpu % 1000 == 0) ? (string(variables.ceiling.cpu / 1000) + "") :
        (string(variables.ceiling.cpu) + "m"))) + " in namespace " + string(object.metadata.namespace) + ": the limits of tier " + string(variables.tier) + ", and what a node holds less its buffer. Move them into that range, or leave them out."
      reason: Forbidden
    - expression: |-
        variables.edited.all(p, (variables.before.filter(o, o.?containerName.orValue("") == p.?containerName.orValue("")) +
        variables.before.filter(o, o.?containerName.orValue("") == "*")).size() == 0 ||
        double(int(quantity(string(p.?maxAllowed.?cpu.orValue("1P"))).asApproximateFloat() * 1000.0 + 0.5)) * 100.0 <= double(int(quantity(string((variables.before.filter(o, o.?containerName.orValue("") == p.?containerName.orValue("")) +
        variables.before.filter(o, o.?containerName.orValue("") == "*"))[0].?maxAllowed.?cpu.orValue("1P"))).asApproximateFloat() * 1000.0 + 0.5)) * 150.0)
      messageExpression: '"One edit may raise maxAllowed for " + string("cpu") + " by at most " + string(50) + "%, and leaving it out raises it to the tier''s ceiling. Raise it in steps."'
      reason: Forbidden
    - expression: |-
        variables.edited.all(p,
        int(quantity(string(p.?minAllowed.?memory.orValue("0"))).asApproximateFloat() * 1.0 + 0.5) >= variables.floor.memory &&
        int(quantity(string(p.?minAllowed.?memory.orValue("0"))).asApproximateFloat() * 1.0 + 0.5) <= int(quantity(string(p.?maxAllowed.?memory.orValue("1P"))).asApproximateFloat() * 1.0 + 0.5) &&
        int(quantity(string(p.?maxAllowed.?memory.orValue("1P"))).asApproximateFloat() * 1.0 + 0.5) <= variables.ceiling.memory)
      messageExpression: |-
        "minAllowed and maxAllowed for " + string("memory") + " must lie, in that order, between " + string(((variables.floor.memory % 1073741824 == 0) ? (string(variables.floor.memory / 1073741824) + "Gi") :
        (variables.floor.memory % 1048576 == 0) ? (string(variables.floor.memory / 1048576) + "Mi") :
        (string(variables.floor.memory)))) + " and " + string(((variables.ceiling.memory % 1073741824 == 0) ? (string(variables.ceiling.memory / 1073741824) + "Gi") :
        (variables.ceiling.memory % 1048576 == 0) ? (string(variables.ceiling.memory / 1048576) + "Mi") :
        (string(variables.ceiling.memory)))) + " in namespace " + string(object.metadata.namespace) + ": the limits of tier " + string(variables.tier) + ", and what a node holds less its buffer. Move them into that range, or leave them out."
      reason: Forbidden
    - expression: |-
        variables.edited.all(p, (variables.before.filter(o, o.?containerName.orValue("") == p.?containerName.orValue("")) +
        variables.before.filter(o, o.?containerName.orValue("") == "*")).size() == 0 ||
        double(int(quantity(string(p.?maxAllowed.?memory.orValue("1P"))).asApproximateFloat() * 1.0 + 0.5)) * 100.0 <= double(int(quantity(string((variables.before.filter(o, o.?containerName.orValue("") == p.?containerName.orValue("")) +
        variables.before.filter(o, o.?containerName.orValue("") == "*"))[0].?maxAllowed.?memory.orValue("1P"))).asApproximateFloat() * 1.0 + 0.5)) * 150.0)
      messageExpression: '"One edit may raise maxAllowed for " + string("memory") + " by at most " + string(50) + "%, and leaving it out raises it to the tier''s ceiling. Raise it in steps."'
      reason: Forbidden
    - expression: variables.controlledValues != "RequestsOnly" || variables.edited.all(p, p.?controlledValues.orValue("") == "RequestsOnly")
      messageExpression: '"In tier " + string(variables.tier) + " VPA may change requests only. Set controlledValues to RequestsOnly, or leave it out."'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: vpa-tier-limits
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: VPA-NAP
  annotations:
    policies.kyverno.io/description: Keeps a VPA's mode and bounds within its namespace's tier, the rollout phase and the pool.
spec:
  policyName: vpa-tier-limits
  validationActions:
    - Deny
