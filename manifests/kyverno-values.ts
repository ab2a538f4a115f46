import { READ, WRITE } from "../model/kubernetes/objects.ts";
import { exemptNamespaces } from "../model/stack/exemptions.ts";
import type { Stack } from "../model/stack/stack.ts";
import { KYVERNO_NAMESPACE, LABEL } from "../model/well-known.ts";
import { type AccessRule, onPlatformPool } from "./workloads.ts";

/** The chart binds its controllers to the `view` role, which does not cover VPAs, and on AKS may not cover the rest. */
function extraAccess({ vpa }: Stack, changesObjects: boolean): AccessRule[] {
  if (!vpa) return [];
  const verbs = changesObjects ? WRITE : READ;
  // Generation first gets its target. The chart lets Kyverno write Roles, and not read them.
  const roles = { apiGroups: ["rbac.authorization.k8s.io"], resources: ["roles"], verbs: READ };
  return [
    { apiGroups: ["autoscaling.k8s.io"], resources: ["verticalpodautoscalers"], verbs },
    { apiGroups: ["policy"], resources: ["poddisruptionbudgets"], verbs },
    { apiGroups: ["autoscaling"], resources: ["horizontalpodautoscalers"], verbs: READ },
    { apiGroups: [""], resources: ["resourcequotas", "configmaps"], verbs: READ },
    ...(changesObjects ? [roles] : []),
  ];
}

export function kyvernoValues(stack: Stack): Record<string, unknown> {
  const placement = onPlatformPool(stack);
  const { replicas } = stack.kyverno;
  const memory = (request: string, limit: string): object => ({
    requests: { cpu: "100m", memory: request },
    limits: { memory: limit },
  });
  // A controller's own placement replaces the global one, so each repeats it.
  const controller = (component: string, count: number): object => ({
    ...placement,
    replicas: count,
    topologySpreadConstraints: [
      {
        maxSkew: 1,
        topologyKey: LABEL.zone,
        whenUnsatisfiable: "ScheduleAnyway",
        labelSelector: { matchLabels: { "app.kubernetes.io/component": `${component}-controller` } },
      },
    ],
  });
  const access = (changesObjects: boolean): object => ({
    rbac: { clusterRole: { extraResources: extraAccess(stack, changesObjects) } },
  });
  // These elect one leader, so a second replica is only a standby.
  const standby = Math.min(replicas, 2);
  // The global registry loses to an image's own, and the chart gives its cleanup and test images one.
  const mirror = stack.imageRegistry && { image: { registry: stack.imageRegistry } };
  return {
    ...(mirror && { test: mirror }),
    global: { ...placement, ...mirror, priorityClassName: "system-cluster-critical" },
    admissionController: {
      ...controller("admission", replicas),
      ...access(false),
      container: { resources: memory("256Mi", "1Gi") },
    },
    backgroundController: {
      ...controller("background", standby),
      ...access(true),
      resources: memory("128Mi", "512Mi"),
    },
    reportsController: { ...controller("reports", standby), ...access(false), resources: memory("128Mi", "1Gi") },
    cleanupController: controller("cleanup", standby),
    crds: { migration: placement },
    webhooksCleanup: { ...placement, ...mirror },
    config: {
      // A string, not a boolean. Without it AKS and Kyverno rewrite the webhooks in turn, for ever.
      webhookAnnotations: { "admissions.enforcer/disabled": "true" },
      // With AKS's enforcer off, sparing its namespaces is our job. The chart adds Kyverno's own.
      webhooks: {
        namespaceSelector: {
          matchExpressions: [
            {
              key: LABEL.namespaceName,
              operator: "NotIn",
              values: exemptNamespaces(stack).filter((name) => name !== KYVERNO_NAMESPACE),
            },
          ],
        },
      },
    },
    features: { excludeBootstrapResources: { enabled: true } },
    // Otherwise every namespace admin may write policies, which is where most of Kyverno's advisories start.
    rbac: { roles: { aggregate: { admin: false } } },
  };
}
