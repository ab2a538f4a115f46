import type { KubeClient } from "../kube/client.ts";
import { type ClusterChoice, connectToCluster } from "../kube/kubeconfig.ts";
import { KIND, ref } from "../kube/paths.ts";
import { UserError } from "../model/errors.ts";
import type { ConfigMap } from "../model/kubernetes/objects.ts";
import { ownerOf, type Stack } from "../model/stack/stack.ts";
import { STACK_IDENTITY } from "../model/well-known.ts";

/** Connects to the kubeconfig's cluster, and refuses to go on unless it is this stack's. */
export async function connectToOwnCluster(stack: Stack, choice: ClusterChoice): Promise<KubeClient> {
  const client = await connectToCluster(choice);
  const found = (await client.get<ConfigMap>(ref(KIND.configMap, STACK_IDENTITY.name, STACK_IDENTITY.namespace)))?.data
    ?.cluster;
  if (found === ownerOf(stack)) return client;
  const actual = found ? `cluster ${found}` : "a cluster that no stack has been deployed to";
  throw new UserError(
    `The kubeconfig points to ${actual}, and the stack file describes ${ownerOf(stack)}. Switch with --context, or pick the right file with --stack.`,
  );
}
