import { parse, stringify } from "yaml";
import { UserError } from "../model/errors.ts";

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
  const config: Kubeconfig | null = parse(Buffer.from(credentials.kubeconfigs?.[0]?.value ?? "", "base64").toString());
  if (!config?.clusters?.length) {
    throw new UserError("Azure returned no kubeconfig. Check that you may list the cluster's user credentials.");
  }
  for (const { user } of config.users ?? []) {
    if (!user.exec) continue;
    const args = ["get-token", "--login", login, "--server-id", AKS_SERVER_ID];
    user.exec = {
      apiVersion: "client.authentication.k8s.io/v1beta1",
      command: "kubelogin",
      args,
      interactiveMode: "Never",
    };
  }
  return stringify(config);
}
