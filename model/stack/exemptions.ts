// The namespaces in which no policy applies.
import { unique } from "../collections.ts";
import { KYVERNO_NAMESPACE, STACK_NAMESPACE } from "../well-known.ts";
import type { Stack } from "./stack.ts";

const KUBERNETES = ["kube-node-lease", "kube-public", "kube-system"];

const ADD_ONS = [
  "aks-command",
  "aks-istio-egress",
  "aks-istio-ingress",
  "aks-istio-system",
  "aks-static-egress-gateway",
  "app-routing-system",
  "calico-system",
  "gatekeeper-system",
  "tigera-operator",
];

/** A team's own Flux or Dapr has the same name, so an entry in the stack file makes one of these a team's. */
const EXTENSIONS = [
  "acstor",
  "aks-periscope",
  "applink-system",
  "azappconfig-system",
  "azure-extensions-usage-system",
  "azureml",
  "azuresecuritylinuxagent",
  "dapr-system",
  "dataprotection-microsoft",
  "fleet-system",
  "flux-system",
  "sc-system",
  "tigera-system",
];

/** Namespaces whose pods are AKS's, whatever the stack file says. */
export const AKS_NAMESPACES: readonly string[] = [...KUBERNETES, ...ADD_ONS];

/** What `policy.exemptNamespaces.remove` may name. */
export const OPTIONAL_EXEMPTIONS: readonly string[] = [...ADD_ONS, ...EXTENSIONS];

/** Kubernetes' own namespaces and those of AKS's add-ons and extensions, whose pods may run on system nodes. */
export function systemNamespaces(stack?: Stack): string[] {
  const extensions = EXTENSIONS.filter((name) => !Object.hasOwn(stack?.namespaces ?? {}, name));
  const kept = [...ADD_ONS, ...extensions].filter((name) => !stack?.policy.exemptNamespaces.remove.includes(name));
  return [...KUBERNETES, ...kept].sort();
}

/** A guard over Kyverno's namespace could lock Kyverno out. */
export const OWN_NAMESPACES: readonly string[] = [KYVERNO_NAMESPACE, STACK_NAMESPACE];

export function exemptNamespaces(stack: Stack): string[] {
  return unique([...systemNamespaces(stack), ...OWN_NAMESPACES, ...stack.policy.exemptNamespaces.add]);
}
