import { existsSync } from "node:fs";
import type { RequestOptions } from "node:https";
import { homedir } from "node:os";
import { join } from "node:path";
import type { KubeConfig } from "@kubernetes/client-node";
import { messageOf, UserError } from "../model/errors.ts";
import { KubeClient } from "./client.ts";

export interface ClusterChoice {
  kubeconfig?: string;
  context?: string;
}

export class SignInError extends UserError {}

async function connect(load: (config: KubeConfig) => void): Promise<KubeClient> {
  // The library takes most of a second to load, which commands that read only files should not pay.
  const config = new (await import("@kubernetes/client-node")).KubeConfig();
  try {
    load(config);
  } catch (cause) {
    // The library trips over a file that is empty, or is YAML of another kind.
    const why =
      cause instanceof TypeError ? "it holds no clusters, users and contexts" : messageOf(cause).split("\n")[0];
    throw new UserError(`The kubeconfig cannot be read: ${why}. Check --kubeconfig or KUBECONFIG.`);
  }
  const server = config.getCurrentCluster()?.server;
  if (!server?.startsWith("https://") || !URL.canParse(server)) {
    const context = JSON.stringify(config.getCurrentContext() ?? "");
    throw new UserError(`The kubeconfig's context ${context} names no https cluster. Choose one with --context.`);
  }
  const options = async (): Promise<RequestOptions> => {
    const signed: RequestOptions = {};
    await config.applyToHTTPSOptions(signed).catch((cause: unknown) => {
      const remedy = config.getCurrentUser()?.exec
        ? "Install kubelogin and run `az login`"
        : "Check the kubeconfig's user, and the files that it names";
      throw new SignInError(`Signing in to the cluster failed: ${messageOf(cause)}. ${remedy}.`);
    });
    return signed;
  };
  return new KubeClient({ server, options });
}

export function connectWithKubeconfig(text: string): Promise<KubeClient> {
  return connect((config) => config.loadFromString(text));
}

/** The cluster that `kubectl` would use. */
export async function connectToCluster({ kubeconfig, context }: ClusterChoice): Promise<KubeClient> {
  // With no kubeconfig the library would guess at an address, and so might reach a cluster that nobody chose.
  if (!kubeconfig && !process.env.KUBECONFIG && !existsSync(join(homedir(), ".kube", "config"))) {
    throw new UserError(
      "There is no kubeconfig. Pass --kubeconfig or set KUBECONFIG; or, to read a dump, pass --from.",
    );
  }
  return connect((config) => {
    if (kubeconfig) config.loadFromFile(kubeconfig);
    else if (process.env.KUBECONFIG) config.loadFromDefault();
    else config.loadFromFile(join(homedir(), ".kube", "config"));
    if (context) config.setCurrentContext(context);
  });
}
