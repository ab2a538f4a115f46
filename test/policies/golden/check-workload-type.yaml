# Written by `npm run golden` from Pulumi.prod.yaml. Do not edit.
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: check-workload-type
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: Scheduling
  annotations:
    policies.kyverno.io/description: Catches a workload-type label that names no pool.
spec:
  failurePolicy: Ignore
  autogen:
    podControllers:
      controllers: []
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
          - namespaces
        operations:
          - CREATE
          - UPDATE
        scope: '*'
  matchConditions:
    - name: label-changes
      expression: object.?metadata.?labels[?"workload-type"].orValue("") != "" && (request.operation != "UPDATE" || object.?metadata.?labels[?"workload-type"].orValue("") != oldObject.?metadata.?labels[?"workload-type"].orValue(""))
  validations:
    - expression: object.?metadata.?labels[?"workload-type"].orValue("") in ["worker","spot","gpu"]
      messageExpression: '"Namespace " + string(object.metadata.name) + " has workload-type " + string(object.?metadata.?labels[?"workload-type"].orValue("")) + ". Valid values: " + string("worker, spot, gpu") + ". Other pools are granted only in the stack file."'
      reason: Forbidden
  validationActions:
    - Deny
  evaluation:
    admission:
      enabled: true
    background:
      enabled: true
  webhookConfiguration:
    timeoutSeconds: 5
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: check-workload-type
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: Scheduling
  annotations:
    policies.kyverno.io/description: Catches a workload-type label that names no pool.
spec:
  failurePolicy: Fail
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
          - namespaces
        operations:
          - CREATE
          - UPDATE
        scope: '*'
  matchConditions:
    - name: label-changes
      expression: object.?metadata.?labels[?"workload-type"].orValue("") != "" && (request.operation != "UPDATE" || object.?metadata.?labels[?"workload-type"].orValue("") != oldObject.?metadata.?labels[?"workload-type"].orValue(""))
  validations:
    - expression: object.?metadata.?labels[?"workload-type"].orValue("") in ["worker","spot","gpu"]
      messageExpression: '"Namespace " + string(object.metadata.name) + " has workload-type " + string(object.?metadata.?labels[?"workload-type"].orValue("")) + ". Valid values: " + string("worker, spot, gpu") + ". Other pools are granted only in the stack file."'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: check-workload-type
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: Scheduling
  annotations:
    policies.kyverno.io/description: Catches a workload-type label that names no pool.
spec:
  policyName: check-workload-type
  validationActions:
    - Deny
