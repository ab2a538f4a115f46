# Written by `npm run golden` from Pulumi.prod.yaml. Do not edit.
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: vpa-within-quota
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: VPA-NAP
  annotations:
    policies.kyverno.io/description: Keeps a VPA's ceiling within a share of its namespace's quota.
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
    - name: bounds-change
      expression: (request.operation != "UPDATE" || dyn(object).?spec.?resourcePolicy.?containerPolicies.orValue([]) != dyn(oldObject).?spec.?resourcePolicy.?containerPolicies.orValue([]))
  variables:
    - name: quotas
      expression: dyn(resource.List("v1", "resourcequotas", object.metadata.namespace).items)
    - name: cpu
      expression: (variables.quotas.filter(q, q.?spec.?hard[?"cpu"].hasValue()).map(q, int(quantity(string(q.?spec.?hard[?"cpu"].value())).asApproximateFloat() * 1000.0 + 0.5) * 80 / 100) + variables.quotas.filter(q, q.?spec.?hard[?"requests.cpu"].hasValue()).map(q, int(quantity(string(q.?spec.?hard[?"requests.cpu"].value())).asApproximateFloat() * 1000.0 + 0.5) * 80 / 100))
    - name: memory
      expression: (variables.quotas.filter(q, q.?spec.?hard[?"memory"].hasValue()).map(q, int(quantity(string(q.?spec.?hard[?"memory"].value())).asApproximateFloat() * 1.0 + 0.5) * 80 / 100) + variables.quotas.filter(q, q.?spec.?hard[?"requests.memory"].hasValue()).map(q, int(quantity(string(q.?spec.?hard[?"requests.memory"].value())).asApproximateFloat() * 1.0 + 0.5) * 80 / 100))
  validations:
    - expression: |-
        variables.cpu.all(share, dyn(object).?spec.?resourcePolicy.?containerPolicies.orValue([]).all(p,
        int(quantity(string(p.?maxAllowed.?cpu.orValue("0"))).asApproximateFloat() * 1000.0 + 0.5) <= share))
      messageExpression: |-
        "maxAllowed for " + string("cpu") + " may be at most " + string(80) + "% of the quota of namespace " + string(object.metadata.namespace) + ". Set it to " + string(((variables.cpu.min() % 1000 == 0) ? (string(variables.cpu.min() / 1000) + "") :
        (string(variables.cpu.min()) + "m"))) + " or less."
      reason: Forbidden
    - expression: |-
        variables.memory.all(share, dyn(object).?spec.?resourcePolicy.?containerPolicies.orValue([]).all(p,
        int(quantity(string(p.?maxAllowed.?memory.orValue("0"))).asApproximateFloat() * 1.0 + 0.5) <= share))
      messageExpression: |-
        "maxAllowed for " + string("memory") + " may be at most " + string(80) + "% of the quota of namespace " + string(object.metadata.namespace) + ". Set it to " + string(((variables.memory.min() % 1073741824 == 0) ? (string(variables.memory.min() / 1073741824) + "Gi") :
        (variables.memory.min() % 1048576 == 0) ? (string(variables.memory.min() / 1048576) + "Mi") :
        (string(variables.memory.min())))) + " or less."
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
