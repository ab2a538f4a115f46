# Written by `npm run golden` from Pulumi.prod.yaml. Do not edit.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: guard-break-glass
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: Scheduling
  annotations:
    policies.kyverno.io/description: Lets only those who could remove the policies anyway set the break-glass label.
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
          - namespaces/status
          - namespaces/finalize
        operations:
          - CREATE
          - UPDATE
        scope: '*'
  matchConditions:
    - name: label-changes
      expression: object.?metadata.?labels[?"aks-platform/break-glass"].orValue("") != "" && (request.operation != "UPDATE" || object.?metadata.?labels[?"aks-platform/break-glass"].orValue("") != oldObject.?metadata.?labels[?"aks-platform/break-glass"].orValue(""))
  validations:
    - expression: authorizer.group("admissionregistration.k8s.io").resource("validatingadmissionpolicybindings").check("delete").allowed()
      messageExpression: '"Only a cluster admin may set aks-platform/break-glass. Ask the platform team."'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: guard-break-glass
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: Scheduling
  annotations:
    policies.kyverno.io/description: Lets only those who could remove the policies anyway set the break-glass label.
spec:
  policyName: guard-break-glass
  validationActions:
    - Deny
