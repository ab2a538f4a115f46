import type { Ref } from "../kube/paths.ts";
import type { Manifest } from "../model/kubernetes/objects.ts";

interface Webhook {
  clientConfig: { service?: { path?: string }; caBundle?: string; url?: string };
}

/** The stack writes native mutation as `v1` (Kubernetes 1.36); the local 1.34 serves the same fields as `v1beta1`. */
export function inLocalVersion<T extends Ref>(object: T): T {
  const isNativeMutation = object.kind.startsWith("MutatingAdmissionPolicy");
  return isNativeMutation ? { ...object, apiVersion: "admissionregistration.k8s.io/v1beta1" } : object;
}

/** Nothing routes to a Service here, so a webhook is called on a loopback port. */
export function withLoopbackWebhooks(manifest: Manifest, port: number): Manifest {
  if (!manifest.kind.endsWith("WebhookConfiguration")) return manifest;
  const webhooks = (manifest.webhooks as Webhook[]).map(({ clientConfig: { service, caBundle }, ...webhook }) => ({
    ...webhook,
    clientConfig: { caBundle, url: `https://127.0.0.1:${port}${service?.path ?? ""}` },
  }));
  return { ...manifest, webhooks };
}

/** A Kyverno policy that needs no lookup, as native objects. Nothing for any other manifest. */
export function nativeUnderstudy({ kind, metadata, spec }: Manifest): Manifest[] {
  if (!/^(Mutating|Validating)Policy$/.test(kind) || /\bresource\.(Get|List)\(/.test(JSON.stringify(spec))) return [];
  const { autogen, evaluation, webhookConfiguration, validationActions, ...shared } = spec as Record<string, unknown>;
  const name = `sandbox-${metadata.name}`;
  const common = { apiVersion: "admissionregistration.k8s.io/v1", metadata: { name } };
  const nativeKind = kind.replace("Policy", "AdmissionPolicy");
  return [
    { ...common, kind: nativeKind, spec: shared },
    { ...common, kind: `${nativeKind}Binding`, spec: { policyName: name, validationActions } },
  ].map(inLocalVersion);
}
