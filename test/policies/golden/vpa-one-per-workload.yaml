# Written by `npm run golden` from Pulumi.prod.yaml. Do not edit.
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: vpa-one-per-workload
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: VPA-NAP
  annotations:
    policies.kyverno.io/description: Refuses a second VPA for one workload.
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
    - name: targets-anew
      expression: (request.operation != "UPDATE" || (string(dyn(object).?spec.?targetRef.?kind.orValue("")) + "/" + string(dyn(object).?spec.?targetRef.?name.orValue(""))) != (string(dyn(oldObject).?spec.?targetRef.?kind.orValue("")) + "/" + string(dyn(oldObject).?spec.?targetRef.?name.orValue(""))))
  variables:
    - name: others
      expression: dyn(resource.List("autoscaling.k8s.io/v1", "verticalpodautoscalers", object.metadata.namespace).items).filter(vpa, vpa.metadata.name != object.metadata.?name.orValue("") && (string(dyn(vpa).?spec.?targetRef.?kind.orValue("")) + "/" + string(dyn(vpa).?spec.?targetRef.?name.orValue(""))) == (string(dyn(object).?spec.?targetRef.?kind.orValue("")) + "/" + string(dyn(object).?spec.?targetRef.?name.orValue(""))))
  validations:
    - expression: variables.others.size() == 0
      messageExpression: '"VPA " + string(variables.others[0].metadata.name) + " already targets " + string((string(dyn(object).?spec.?targetRef.?kind.orValue("")) + "/" + string(dyn(object).?spec.?targetRef.?name.orValue("")))) + ", and what two do to one pod is undefined. Edit that one, or delete it first."'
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
