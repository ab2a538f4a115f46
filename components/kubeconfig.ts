import { UserError } from "../model/errors.ts";
import { fromYaml, toYaml, Verbatim } from "../model/yaml.ts";

/** The Entra application of every AKS API server. */
const AKS_SERVER_ID = "6dae42f8-4368-4678-94ff-3960e28e3630";

interface Kubeconfig {
  clusters?: unknown[];
  users?: { user: { exec?: object } }[];
}

/**
 * Azure's user credentials, made to sign in without a prompt. It throws rather than return nothing, because
 * the Kubernetes provider takes a missing kubeconfig to mean the ambient one, which may be another cluster's.
 */
export function unattendedKubeconfig(credentials: { kubeconfigs?: { value: string }[] }, login: string): string {
  const text = Buffer.from(credentials.kubeconfigs?.[0]?.value ?? "", "base64").toString();
  const config = fromYaml(text) as Kubeconfig | null | undefined;
  if (!config?.clusters?.length) {
    throw new UserError("Azure returned no kubeconfig. Check that you may list the cluster's user credentials.");
  }
  for (const { user } of config.users ?? []) {
    if (!user.exec) continue;
    // Unquoted, as deployed stacks have them: other text would update the provider.
    const args = ["get-token", new Verbatim("--login"), login, new Verbatim("--server-id"), AKS_SERVER_ID];
    user.exec = {
      apiVersion: "client.authentication.k8s.io/v1beta1",
      command: "kubelogin",
      args,
      interactiveMode: "Never",
    };
  }
  return toYaml(config);
}
