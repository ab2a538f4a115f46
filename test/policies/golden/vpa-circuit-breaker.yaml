# Written by `npm run golden` from Pulumi.prod.yaml. Do not edit.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: vpa-circuit-breaker
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: VPA-NAP
  annotations:
    policies.kyverno.io/description: Stops the VPA updater, and no other caller, while the circuit breaker is open.
spec:
  failurePolicy: Fail
  paramKind:
    apiVersion: v1
    kind: ConfigMap
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups:
          - ''
        apiVersions:
          - v1
        resources:
          - pods/eviction
        operations:
          - CREATE
        scope: '*'
      - apiGroups:
          - ''
        apiVersions:
          - v1
        resources:
          - pods/resize
        operations:
          - UPDATE
        scope: '*'
  matchConditions:
    - name: from-the-updater
      expression: request.userInfo.username == "system:serviceaccount:kube-system:vpa-updater"
  variables:
    - name: switches
      expression: params.?data.orValue({})
  validations:
    - expression: '!(string(variables.switches[?"circuitBreakerActive"].orValue("")).trim().lowerAscii() == "true")'
      messageExpression: '"The VPA circuit breaker is open, so VPA evicts and resizes nothing. It closes with `aks-platform vpa resume`; `vpa status` says why it is open."'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: vpa-circuit-breaker
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: VPA-NAP
  annotations:
    policies.kyverno.io/description: Stops the VPA updater, and no other caller, while the circuit breaker is open.
spec:
  policyName: vpa-circuit-breaker
  validationActions:
    - Deny
  paramRef:
    namespace: kube-system
    name: vpa-rate-limiter-config
    parameterNotFoundAction: Allow
