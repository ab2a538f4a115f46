# Written by `npm run golden` from Pulumi.prod.yaml. Do not edit.
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: check-workload-spread
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: Scheduling
  annotations:
    policies.kyverno.io/description: Finds an author's spread constraint that would undo ours.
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
        - key: aks-platform/break-glass
          operator: NotIn
          values:
            - 'true'
    objectSelector: {}
    resourceRules:
      - apiGroups:
          - apps
        apiVersions:
          - v1
        resources:
          - deployments
          - statefulsets
        operations:
          - CREATE
          - UPDATE
        scope: '*'
      - apiGroups:
          - batch
        apiVersions:
          - v1
        resources:
          - jobs
          - cronjobs
        operations:
          - CREATE
          - UPDATE
        scope: '*'
  matchConditions:
    - name: template-changes
      expression: request.operation != "UPDATE" || dyn(object).spec.?jobTemplate.orValue(dyn(object)).spec.template != dyn(oldObject).spec.?jobTemplate.orValue(dyn(oldObject)).spec.template
    - name: not-exempt
      expression: |-
        dyn(object).spec.?jobTemplate.orValue(dyn(object)).spec.template.spec.?nodeName.orValue("") == "" &&
        dyn(object).spec.?jobTemplate.orValue(dyn(object)).spec.template.?metadata.?labels[?"exclude-policy"].orValue("") != "true" &&
        !(dyn(object).spec.?jobTemplate.orValue(dyn(object)).spec.template.spec.?priorityClassName.orValue("") in ["system-node-critical", "system-cluster-critical"]) &&
        !(object.kind in ["DaemonSet"]) &&
        (!(object.kind in ["StatefulSet"]) || dyn(object).spec.?jobTemplate.orValue(dyn(object)).spec.template.?metadata.?labels[?"aks-platform/spread"].orValue("") == "true")
  variables:
    - name: labels
      expression: dyn(object).spec.?jobTemplate.orValue(dyn(object)).spec.template.?metadata.?labels.orValue({})
    - name: own
      expression: dyn(object).spec.?jobTemplate.orValue(dyn(object)).spec.template.spec.?topologySpreadConstraints.orValue([]).filter(c, c.?topologyKey.orValue("") in ["topology.kubernetes.io/zone","kubernetes.io/hostname"])
    - name: loose
      expression: |-
        ["topology.kubernetes.io/zone","kubernetes.io/hostname"].filter(key, variables.own.exists(c, c.topologyKey == key) &&
        variables.own.all(c, c.topologyKey != key || c.?maxSkew.orValue(0) > 1))
    - name: blind
      expression: |-
        variables.own.filter(c, has(c.labelSelector) &&
        !(c.labelSelector.?matchLabels.orValue({}).all(key, key in ["batch.kubernetes.io/controller-uid","batch.kubernetes.io/job-name","controller-uid","job-name","controller-revision-hash","pod-template-hash"] || variables.labels[?key].orValue("/") == c.labelSelector.matchLabels[key]) &&
        c.labelSelector.?matchExpressions.orValue([]).all(e, e.key in ["batch.kubernetes.io/controller-uid","batch.kubernetes.io/job-name","controller-uid","job-name","controller-revision-hash","pod-template-hash"] || (e.operator in ["In", "NotIn"]
        ? (variables.labels[?e.key].orValue("/") in e.?values.orValue([])) == (e.operator == "In")
        : (e.key in variables.labels) == (e.operator == "Exists")))))
    - name: problem
      expression: |-
        (variables.loose.size() > 0) ? ("The spread constraint on " + string(variables.loose[0]) + " is looser than maxSkew " + string(1) + ". Lower its maxSkew, remove it, " + string("or label the pod exclude-policy: \"true\"") + ".") :
        (variables.blind.size() > 0) ? ("The labelSelector of the spread constraint on " + string(variables.blind[0].topologyKey) + " does not match the pod's own labels, so it spreads nothing. Correct it, remove it, " + string("or label the pod exclude-policy: \"true\"") + ".") :
        ("")
  validations:
    - expression: variables.problem == ""
      messageExpression: string(variables.problem)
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
  name: check-workload-spread
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: Scheduling
  annotations:
    policies.kyverno.io/description: Finds an author's spread constraint that would undo ours.
spec:
  failurePolicy: Fail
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
        - key: aks-platform/break-glass
          operator: NotIn
          values:
            - 'true'
    objectSelector: {}
    resourceRules:
      - apiGroups:
          - apps
        apiVersions:
          - v1
        resources:
          - deployments
          - statefulsets
        operations:
          - CREATE
          - UPDATE
        scope: '*'
      - apiGroups:
          - batch
        apiVersions:
          - v1
        resources:
          - jobs
          - cronjobs
        operations:
          - CREATE
          - UPDATE
        scope: '*'
  matchConditions:
    - name: template-changes
      expression: request.operation != "UPDATE" || dyn(object).spec.?jobTemplate.orValue(dyn(object)).spec.template != dyn(oldObject).spec.?jobTemplate.orValue(dyn(oldObject)).spec.template
    - name: not-exempt
      expression: |-
        dyn(object).spec.?jobTemplate.orValue(dyn(object)).spec.template.spec.?nodeName.orValue("") == "" &&
        dyn(object).spec.?jobTemplate.orValue(dyn(object)).spec.template.?metadata.?labels[?"exclude-policy"].orValue("") != "true" &&
        !(dyn(object).spec.?jobTemplate.orValue(dyn(object)).spec.template.spec.?priorityClassName.orValue("") in ["system-node-critical", "system-cluster-critical"]) &&
        !(object.kind in ["DaemonSet"]) &&
        (!(object.kind in ["StatefulSet"]) || dyn(object).spec.?jobTemplate.orValue(dyn(object)).spec.template.?metadata.?labels[?"aks-platform/spread"].orValue("") == "true")
  variables:
    - name: labels
      expression: dyn(object).spec.?jobTemplate.orValue(dyn(object)).spec.template.?metadata.?labels.orValue({})
    - name: own
      expression: dyn(object).spec.?jobTemplate.orValue(dyn(object)).spec.template.spec.?topologySpreadConstraints.orValue([]).filter(c, c.?topologyKey.orValue("") in ["topology.kubernetes.io/zone","kubernetes.io/hostname"])
    - name: loose
      expression: |-
        ["topology.kubernetes.io/zone","kubernetes.io/hostname"].filter(key, variables.own.exists(c, c.topologyKey == key) &&
        variables.own.all(c, c.topologyKey != key || c.?maxSkew.orValue(0) > 1))
    - name: blind
      expression: |-
        variables.own.filter(c, has(c.labelSelector) &&
        !(c.labelSelector.?matchLabels.orValue({}).all(key, key in ["batch.kubernetes.io/controller-uid","batch.kubernetes.io/job-name","controller-uid","job-name","controller-revision-hash","pod-template-hash"] || variables.labels[?key].orValue("/") == c.labelSelector.matchLabels[key]) &&
        c.labelSelector.?matchExpressions.orValue([]).all(e, e.key in ["batch.kubernetes.io/controller-uid","batch.kubernetes.io/job-name","controller-uid","job-name","controller-revision-hash","pod-template-hash"] || (e.operator in ["In", "NotIn"]
        ? (variables.labels[?e.key].orValue("/") in e.?values.orValue([])) == (e.operator == "In")
        : (e.key in variables.labels) == (e.operator == "Exists")))))
    - name: problem
      expression: |-
        (variables.loose.size() > 0) ? ("The spread constraint on " + string(variables.loose[0]) + " is looser than maxSkew " + string(1) + ". Lower its maxSkew, remove it, " + string("or label the pod exclude-policy: \"true\"") + ".") :
        (variables.blind.size() > 0) ? ("The labelSelector of the spread constraint on " + string(variables.blind[0].topologyKey) + " does not match the pod's own labels, so it spreads nothing. Correct it, remove it, " + string("or label the pod exclude-policy: \"true\"") + ".") :
        ("")
  validations:
    - expression: variables.problem == ""
      messageExpression: string(variables.problem)
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: check-workload-spread
  labels:
    app.kubernetes.io/managed-by: aks-platform
    category: Scheduling
  annotations:
    policies.kyverno.io/description: Finds an author's spread constraint that would undo ours.
spec:
  policyName: check-workload-spread
  validationActions:
    - Deny
