# Written by `npm run golden` from Pulumi.prod.yaml. Do not edit.
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: vpa-beside-hpa
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: VPA-NAP
  annotations:
    policies.kyverno.io/description: Refuses a VPA that acts on a resource on which an HPA scales the same workload.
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
    - name: acts-anew
      expression: '(request.operation != "UPDATE" || (string(dyn(object).?spec.?targetRef.?kind.orValue("")) + "/" + string(dyn(object).?spec.?targetRef.?name.orValue(""))) != (string(dyn(oldObject).?spec.?targetRef.?kind.orValue("")) + "/" + string(dyn(oldObject).?spec.?targetRef.?name.orValue("")))) || (request.operation != "UPDATE" || dyn(object).?spec.?resourcePolicy.?containerPolicies.orValue([]) != dyn(oldObject).?spec.?resourcePolicy.?containerPolicies.orValue([])) || ((!(request.operation != "UPDATE") && {"Off":0,"Initial":1}[?string(dyn(object).?spec.?updatePolicy.?updateMode.orValue(""))].orValue(2) > {"Off":0,"Initial":1}[?string(dyn(oldObject).?spec.?updatePolicy.?updateMode.orValue(""))].orValue(2)) && !(!(request.operation != "UPDATE") && (string(dyn(object).?spec.?updatePolicy.?updateMode.orValue("")) == "" ? "unset" : string(dyn(object).?spec.?updatePolicy.?updateMode.orValue(""))) == (string(dyn(oldObject).?metadata.?annotations[?"aks-platform/mode-before-rollback"].orValue("")) == "unset" ? "Recreate" : string(dyn(oldObject).?metadata.?annotations[?"aks-platform/mode-before-rollback"].orValue("")))))'
  variables:
    - name: hpas
      expression: dyn(resource.List("autoscaling/v2", "horizontalpodautoscalers", object.metadata.namespace).items)
    - name: clashes
      expression: |-
        ["cpu","memory"].filter(r, variables.hpas.exists(hpa, (string(dyn(object).?spec.?targetRef.?kind.orValue("")) + "/" + string(dyn(object).?spec.?targetRef.?name.orValue(""))) == (string(hpa.spec.scaleTargetRef.kind) + "/" + string(hpa.spec.scaleTargetRef.name)) && string(dyn(object).?spec.?updatePolicy.?updateMode.orValue("")) != "Off" && (!dyn(object).?spec.?resourcePolicy.?containerPolicies.orValue([]).exists(p, p.?containerName.orValue("") == "*") ||
        dyn(object).?spec.?resourcePolicy.?containerPolicies.orValue([]).exists(p, p.?mode.orValue("") != "Off" && (!has(p.controlledResources) || r in p.controlledResources))) && (hpa.spec.?metrics.orValue([]).size() == 0 ? r == "cpu" :
        hpa.spec.?metrics.orValue([]).exists(m, r in [m.?resource.?name.orValue(""), m.?containerResource.?name.orValue("")]))))
  validations:
    - expression: variables.clashes.size() == 0
      messageExpression: '"An HPA and a VPA would both act on " + string(variables.clashes.join(" and ")) + " of one workload, and chase each other. " + string("Leave that resource out of the VPA''s controlledResources, or scale the HPA on another metric.")'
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
