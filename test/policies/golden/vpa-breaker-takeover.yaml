# Written by `npm run golden` from Pulumi.prod.yaml. Do not edit.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: vpa-breaker-takeover
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: VPA-NAP
  annotations:
    policies.kyverno.io/description: Keeps the breaker open when a person opens it after the coordinator did, a patch that would otherwise change nothing.
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: kube-system
    objectSelector: {}
    resourceRules:
      - apiGroups:
          - ''
        apiVersions:
          - v1
        resources:
          - configmaps
        operations:
          - UPDATE
        resourceNames:
          - vpa-rate-limiter-config
        scope: '*'
  matchConditions:
    - name: from-a-person
      expression: request.userInfo.username != "system:serviceaccount:aks-platform-system:vpa-coordinator"
    - name: opened-automatically
      expression: string(object.?data[?"circuitBreakerActive"].orValue("")).trim().lowerAscii() == "true" && object.?data[?"autoOpenedAt"].hasValue()
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: '[JSONPatch{op: "remove", path: "/data/autoOpenedAt"}]'
  reinvocationPolicy: Never
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: vpa-breaker-takeover
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: VPA-NAP
  annotations:
    policies.kyverno.io/description: Keeps the breaker open when a person opens it after the coordinator did, a patch that would otherwise change nothing.
spec:
  policyName: vpa-breaker-takeover
