// The pools that bear this stack's mark. A mark outlives a lost state, so such a pool need not be in today's.
import type * as pulumi from "@pulumi/pulumi";
import { connectWithKubeconfig } from "../kube/kubeconfig.ts";
import { TAG } from "../model/azure/agent-pool.ts";
import type { KubeObject } from "../model/kubernetes/objects.ts";
import type { Pool } from "../model/stack/pool.ts";
import { ownerOf, type Stack } from "../model/stack/stack.ts";
import { LABEL, PROJECT } from "../model/well-known.ts";
import { type LiveCluster, readKubeconfig } from "./live-cluster.ts";

const NAP_POOL = { apiVersion: "karpenter.sh/v1", kind: "NodePool" };
type NapPool = KubeObject & { spec: { limits?: { cpu?: string | number } } };

export type OwnedPool = Pick<Pool, "name" | "provisioner" | "state">;

/** Azure does not list NAP pools. If Kubernetes does not answer, the provider cannot delete one either. */
async function ownedNapPools(stack: Stack, live: LiveCluster, options?: pulumi.InvokeOptions): Promise<OwnedPool[]> {
  if (live.cluster?.nodeProvisioningProfile?.mode !== "Auto") return [];
  const ours = await readKubeconfig(stack.cluster, options)
    .then(connectWithKubeconfig)
    .then((client) => client.list<NapPool>(NAP_POOL, { labelSelector: `${LABEL.managedBy}=${PROJECT}` }))
    .catch(() => []);
  return ours
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .map(({ metadata: { name }, spec }) => ({
      name,
      provisioner: "nap",
      state: String(spec.limits?.cpu) === "0" ? "draining" : "active",
    }));
}

export async function ownedPools(
  stack: Stack,
  live: LiveCluster,
  options?: pulumi.InvokeOptions,
): Promise<OwnedPool[]> {
  const agentPools = live.pools
    .filter(({ tags }) => tags?.[TAG.owner] === ownerOf(stack))
    .map(({ name, tags }): OwnedPool => {
      return { name, provisioner: "agentPool", state: tags?.[TAG.state] === "draining" ? "draining" : "active" };
    });
  return [...(await ownedNapPools(stack, live, options)), ...agentPools];
}

export function missingFromFile({ pools }: Stack, owned: readonly OwnedPool[]): OwnedPool[] {
  return owned.filter(
    (one) => !pools.some(({ name, provisioner }) => name === one.name && provisioner === one.provisioner),
  );
}
