# Written by `npm run golden` from Pulumi.prod.yaml. Do not edit.
apiVersion: policies.kyverno.io/v1
kind: GeneratingPolicy
metadata:
  name: vpa-generate-role
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: VPA-NAP
  annotations:
    policies.kyverno.io/description: Gives each tenant namespace a role for managing its VPAs.
spec:
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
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
    - name: not-exempt
      expression: '!(object.metadata.name in ["acstor","aks-command","aks-istio-egress","aks-istio-ingress","aks-istio-system","aks-periscope","aks-static-egress-gateway","app-routing-system","applink-system","azappconfig-system","azure-extensions-usage-system","azureml","azuresecuritylinuxagent","calico-system","dapr-system","dataprotection-microsoft","fleet-system","flux-system","gatekeeper-system","kube-node-lease","kube-public","kube-system","sc-system","tigera-operator","tigera-system","kyverno","aks-platform-system"])'
  variables:
    - name: listedTier
      expression: '["", "dev", "premium", "standard"][{"ameide-dev":1,"ameide-prod":2,"ameide-staging":3}[?object.metadata.name].orValue(0)]'
    - name: tier
      expression: |-
        (variables.listedTier != "") ? (variables.listedTier) :
        (object.?metadata.?labels[?"tenant-tier"].orValue("") in ["dev","standard","premium"]) ? (object.?metadata.?labels[?"tenant-tier"].orValue("")) :
        ("")
  evaluation:
    generateExisting:
      enabled: true
    synchronize:
      enabled: false
    orphanDownstreamOnPolicyDelete:
      enabled: true
  generate:
    - expression: |-
        generator.Apply(object.metadata.name, variables.tier != "" ? [{"apiVersion": dyn("rbac.authorization.k8s.io/v1"),
        "kind": dyn("Role"),
        "metadata": dyn({"name": dyn("vpa-editor"),
        "namespace": dyn(object.metadata.name),
        "labels": dyn({"aks-platform/generated":"true"}),
        "annotations": dyn({"aks-platform/emergency-procedure":"docs/emergencies.md","aks-platform/emergency-stop":"kubectl patch configmap vpa-rate-limiter-config -n kube-system --type merge -p '{\"data\":{\"circuitBreakerActive\":\"true\"}}'"})}),
        "rules": dyn([{"apiGroups":["autoscaling.k8s.io"],"resources":["verticalpodautoscalers"],"verbs":["get","list","watch","create","update","patch","delete"]}])}] : [])
  webhookConfiguration:
    timeoutSeconds: 5
