# Written by `npm run golden` from Pulumi.prod.yaml. Do not edit.
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: vpa-hold-modes
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: VPA-NAP
  annotations:
    policies.kyverno.io/description: Refuses to raise a VPA's mode while the circuit breaker is open.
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
    - name: raises-the-mode
      expression: (!(request.operation != "UPDATE") && {"Off":0,"Initial":1}[?string(dyn(object).?spec.?updatePolicy.?updateMode.orValue(""))].orValue(2) > {"Off":0,"Initial":1}[?string(dyn(oldObject).?spec.?updatePolicy.?updateMode.orValue(""))].orValue(2))
  variables:
    - name: switches
      expression: resource.Get("v1", "configmaps", "kube-system", "vpa-rate-limiter-config").?data.orValue({})
  validations:
    - expression: '!(string(variables.switches[?"circuitBreakerActive"].orValue("")).trim().lowerAscii() == "true")'
      messageExpression: '"The VPA circuit breaker is open, so no VPA''s mode may be raised. It closes with `aks-platform vpa resume`; `vpa status` says why it is open."'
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
  name: vpa-hold-modes
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: VPA-NAP
  annotations:
    policies.kyverno.io/description: Refuses to raise a VPA's mode while the circuit breaker is open.
spec:
  failurePolicy: Fail
  paramKind:
    apiVersion: v1
    kind: ConfigMap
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
    - name: raises-the-mode
      expression: (!(request.operation != "UPDATE") && {"Off":0,"Initial":1}[?string(dyn(object).?spec.?updatePolicy.?updateMode.orValue(""))].orValue(2) > {"Off":0,"Initial":1}[?string(dyn(oldObject).?spec.?updatePolicy.?updateMode.orValue(""))].orValue(2))
  variables:
    - name: switches
      expression: params.?data.orValue({})
  validations:
    - expression: '!(string(variables.switches[?"circuitBreakerActive"].orValue("")).trim().lowerAscii() == "true")'
      messageExpression: '"The VPA circuit breaker is open, so no VPA''s mode may be raised. It closes with `aks-platform vpa resume`; `vpa status` says why it is open."'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: vpa-hold-modes
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: VPA-NAP
  annotations:
    policies.kyverno.io/description: Refuses to raise a VPA's mode while the circuit breaker is open.
spec:
  policyName: vpa-hold-modes
  validationActions:
    - Deny
  paramRef:
    namespace: kube-system
    name: vpa-rate-limiter-config
    parameterNotFoundAction: Allow
