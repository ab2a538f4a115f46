# Written by `npm run golden` from Pulumi.prod.yaml. Do not edit.
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: vpa-hpa-beside-vpa
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: VPA-NAP
  annotations:
    policies.kyverno.io/description: Refuses an HPA that scales on a resource on which a VPA acts for the same workload.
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
          - autoscaling
        apiVersions:
          - v2
        resources:
          - horizontalpodautoscalers
        operations:
          - CREATE
          - UPDATE
        scope: '*'
  matchConditions:
    - name: scales-anew
      expression: (request.operation != "UPDATE" || (string(object.spec.scaleTargetRef.kind) + "/" + string(object.spec.scaleTargetRef.name)) != (string(oldObject.spec.scaleTargetRef.kind) + "/" + string(oldObject.spec.scaleTargetRef.name))) || (request.operation != "UPDATE" || object.spec.?metrics.orValue([]) != oldObject.spec.?metrics.orValue([]))
  variables:
    - name: vpas
      expression: dyn(resource.List("autoscaling.k8s.io/v1", "verticalpodautoscalers", object.metadata.namespace).items)
    - name: clashes
      expression: |-
        ["cpu","memory"].filter(r, variables.vpas.exists(vpa, (string(dyn(vpa).?spec.?targetRef.?kind.orValue("")) + "/" + string(dyn(vpa).?spec.?targetRef.?name.orValue(""))) == (string(object.spec.scaleTargetRef.kind) + "/" + string(object.spec.scaleTargetRef.name)) && string(dyn(vpa).?spec.?updatePolicy.?updateMode.orValue("")) != "Off" && (!dyn(vpa).?spec.?resourcePolicy.?containerPolicies.orValue([]).exists(p, p.?containerName.orValue("") == "*") ||
        dyn(vpa).?spec.?resourcePolicy.?containerPolicies.orValue([]).exists(p, p.?mode.orValue("") != "Off" && (!has(p.controlledResources) || r in p.controlledResources))) && (object.spec.?metrics.orValue([]).size() == 0 ? r == "cpu" :
        object.spec.?metrics.orValue([]).exists(m, r in [m.?resource.?name.orValue(""), m.?containerResource.?name.orValue("")]))))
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
