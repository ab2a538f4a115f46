import type { Manifest } from "../model/kubernetes/objects.ts";
import { napPools, type Stack, type VpaSettings } from "../model/stack/stack.ts";
import { COORDINATOR, COORDINATOR_STATE, type CoordinatorSettings, SWITCHES } from "../model/vpa/control.ts";
import { LABEL, PROJECT, STACK_NAMESPACE } from "../model/well-known.ts";
import { EVICTIONS_AND_RESIZES, isUpdater } from "../policies/vpa/breaker.ts";
import { mirrored } from "./images.ts";
import { appMetadata, appSelector, grant, onPlatformPool, RESTRICTED_CONTAINER } from "./workloads.ts";

const PORT = { webhook: 8443, metrics: 8080 };
const BUNDLE_FILE = "coordinator.cjs";
const metadata = appMetadata(COORDINATOR);

export const COORDINATOR_HOST = `${COORDINATOR}.${STACK_NAMESPACE}.svc`;

function access(nap: boolean): Manifest[] {
  const watch = ["list", "watch"];
  const clusterWide = [
    { apiGroups: [""], resources: ["nodes"], verbs: nap ? [...watch, "patch"] : watch },
    { apiGroups: [""], resources: ["pods"], verbs: ["get", "list"] },
    { apiGroups: [""], resources: ["events"], verbs: nap ? [...watch, "create"] : ["create"] },
    { apiGroups: ["autoscaling.k8s.io"], resources: ["verticalpodautoscalers"], verbs: watch },
    { apiGroups: ["policy"], resources: ["poddisruptionbudgets"], verbs: [...watch, "delete"] },
    ...(nap ? [{ apiGroups: ["karpenter.sh"], resources: ["nodeclaims"], verbs: watch }] : []),
  ];
  const oneConfigMap = ({ namespace, name }: { namespace: string; name: string }): Manifest[] =>
    grant(
      COORDINATOR,
      [{ apiGroups: [""], resources: ["configmaps"], resourceNames: [name], verbs: ["get", "patch"] }],
      namespace,
    );
  return [...grant(COORDINATOR, clusterWide), ...oneConfigMap(SWITCHES), ...oneConfigMap(COORDINATOR_STATE)];
}

/** What must exist before the coordinator starts. Its two ConfigMaps declare no key, so no update resets one. */
export function coordinatorPrerequisites(stack: Stack, bundle: string | undefined): Manifest[] {
  const empty = (name: Manifest["metadata"]): Manifest => ({
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { ...name, labels: { [LABEL.managedBy]: PROJECT } },
  });
  return [
    empty(SWITCHES),
    empty(COORDINATOR_STATE),
    { apiVersion: "v1", kind: "ServiceAccount", metadata },
    ...access(napPools(stack).length > 0),
    ...(bundle ? [{ apiVersion: "v1", kind: "ConfigMap", metadata, data: { [BUNDLE_FILE]: bundle } }] : []),
  ];
}

/** `Text` is a string, or Pulumi's promise of one. */
export function coordinatorSecret<Text>(certificate: Text, key: Text): Manifest {
  return {
    apiVersion: "v1",
    kind: "Secret",
    metadata,
    type: "kubernetes.io/tls",
    stringData: { "tls.crt": certificate, "tls.key": key },
  };
}

function container(stack: Stack, { limits, breaker, updater, image, nodeImage }: VpaSettings): object {
  const settings: CoordinatorSettings = {
    limits,
    breaker,
    updater,
    poolLabel: stack.poolLabel,
    nap: napPools(stack).length > 0,
  };
  const probe = (path: string): object => ({
    httpGet: { path, port: "metrics" },
    periodSeconds: 10,
    timeoutSeconds: 5,
  });
  return {
    name: COORDINATOR,
    image: mirrored(stack, image ?? nodeImage),
    ...(!image && { command: ["node", `/app/${BUNDLE_FILE}`] }),
    env: [
      { name: "SETTINGS", value: JSON.stringify(settings) },
      { name: "LISTEN_ADDRESS", valueFrom: { fieldRef: { fieldPath: "status.podIP" } } },
      { name: "WEBHOOK_PORT", value: String(PORT.webhook) },
      { name: "METRICS_PORT", value: String(PORT.metrics) },
      { name: "TLS_DIR", value: "/tls" },
    ],
    ports: Object.entries(PORT).map(([name, containerPort]) => ({ name, containerPort })),
    readinessProbe: probe("/readyz"),
    livenessProbe: probe("/healthz"),
    resources: { requests: { cpu: "50m", memory: "128Mi" }, limits: { memory: "512Mi" } },
    securityContext: RESTRICTED_CONTAINER,
    volumeMounts: [
      { name: "tls", mountPath: "/tls", readOnly: true },
      ...(image ? [] : [{ name: "bundle", mountPath: "/app", readOnly: true }]),
    ],
  };
}

/** `checksum` changes with the bundle and the certificate, which restarts the pod. */
export function coordinatorWorkload<Text>(stack: Stack, vpa: VpaSettings, checksum: Text): Manifest[] {
  const selector = appSelector(COORDINATOR);
  const pod = {
    ...onPlatformPool(stack),
    serviceAccountName: COORDINATOR,
    containers: [container(stack, vpa)],
    volumes: [
      { name: "tls", secret: { secretName: COORDINATOR } },
      ...(vpa.image ? [] : [{ name: "bundle", configMap: { name: COORDINATOR } }]),
    ],
  };
  const template = { metadata: { labels: selector, annotations: { "aks-platform/checksum": checksum } }, spec: pod };
  const ports = [
    { name: "webhook", port: 443, targetPort: "webhook" },
    { name: "metrics", port: PORT.metrics, targetPort: "metrics" },
  ];
  return [
    // One replica is enough: while it is away, only VPA's evictions wait.
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata,
      spec: { replicas: 1, strategy: { type: "Recreate" }, selector: { matchLabels: selector }, template },
    },
    { apiVersion: "v1", kind: "Service", metadata, spec: { selector, ports } },
  ];
}

export function rateLimiterWebhook<Text>(vpa: VpaSettings, caBundle: Text): Manifest {
  const webhook = {
    name: "vpa-rate-limiter.aks-platform.io",
    admissionReviewVersions: ["v1"],
    clientConfig: { caBundle, service: { namespace: STACK_NAMESPACE, name: COORDINATOR, path: "/review", port: 443 } },
    rules: EVICTIONS_AND_RESIZES,
    // The API server checks this itself, so a drain or an upgrade never calls the webhook.
    matchConditions: [{ name: "from-the-updater", expression: isUpdater(vpa) }],
    failurePolicy: "Fail",
    sideEffects: "NoneOnDryRun",
    timeoutSeconds: 10,
  };
  // Otherwise AKS rewrites the namespace selector, and the two would undo each other's work.
  const annotations = { "admissions.enforcer/disabled": "true" };
  return {
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "ValidatingWebhookConfiguration",
    metadata: { name: "vpa-rate-limiter", labels: { category: "VPA-NAP" }, annotations },
    webhooks: [webhook],
  };
}
