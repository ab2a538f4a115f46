// The azure-native provider, over the simulated AKS service.
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { clusterId, type LivePool } from "../../model/agent-pool.ts";
import type { ControlPlane } from "../control-plane.ts";
import { DEPLOYER_ID, kubeconfigText } from "../credentials.ts";
import { Aks, grantDeployer } from "./aks.ts";
import { demand } from "./azure-rules.ts";
import { editAzureState, readAzureState, type StoredCluster, SUBSCRIPTION } from "./azure-state.ts";
import type { Existing, Properties, StandIn } from "./stand-in.ts";

const CLUSTER_ADMIN_ROLE = "b1ff04bb-8a4e-4dc4-8eb5-8693973ce19b";
const GRANT_DELAY_MS = 500;

const NETWORK = [
  "networkPlugin",
  "networkPluginMode",
  "networkDataplane",
  "networkPolicy",
  "podCidr",
  "serviceCidr",
  "dnsServiceIP",
  "outboundType",
];
const NAMES = ["resourceGroupName", "resourceName", "location"];
const REPLACED_BY: Record<string, string[]> = {
  ManagedCluster: [
    ...[
      ...NAMES,
      "dnsPrefix",
      "fqdnSubdomain",
      "nodeResourceGroup",
      "diskEncryptionSetID",
      "linuxProfile",
      "windowsProfile",
    ],
    ...NETWORK.map((key) => `networkProfile.${key}`),
  ],
  AgentPool: [...NAMES, "agentPoolName", "vmSize", "gpuInstanceProfile"],
  RoleAssignment: ["principalId", "roleDefinitionId", "scope"],
};

const kindOf = (type: string): string => type.split(":").at(-1) ?? "";
const idOfCluster = (names: Properties): string =>
  clusterId(SUBSCRIPTION, { resourceGroup: String(names.resourceGroupName), name: String(names.resourceName) });

export class AzureStandIn implements StandIn {
  readonly #dir: string;
  readonly #plane: ControlPlane;
  readonly #aks: Aks;

  constructor(dir: string, plane: ControlPlane) {
    [this.#dir, this.#plane, this.#aks] = [dir, plane, new Aks(dir, plane.client)];
  }

  replacedBy(type: string): string[] {
    return REPLACED_BY[kindOf(type)] ?? NAMES;
  }

  preview(_inputs: Properties, existing?: Properties): Properties {
    return existing ? { name: existing.name, location: existing.location } : {};
  }

  /** A resource as Azure returns it, which holds its inputs and its `name`. */
  #find(id: string): Properties | undefined {
    const { cluster, pools, others } = readAzureState(this.#dir);
    if (cluster && id === idOfCluster(cluster))
      return { ...cluster, name: cluster.resourceName, agentPoolProfiles: pools };
    const pool = cluster && pools.find(({ name }) => id === `${idOfCluster(cluster)}/agentPools/${name}`);
    if (!pool) return others[id];
    return {
      ...pool,
      agentPoolName: pool.name,
      resourceGroupName: cluster.resourceGroupName,
      resourceName: cluster.resourceName,
    };
  }

  #idFor(kind: string, inputs: Properties): string {
    if (kind === "ManagedCluster") return idOfCluster(inputs);
    if (kind === "AgentPool") return `${idOfCluster(inputs)}/agentPools/${inputs.agentPoolName}`;
    return `/subscriptions/${SUBSCRIPTION}/providers/Sandbox/${kind}/${randomUUID()}`;
  }

  async put(type: string, inputs: Properties, existingId?: string): Promise<{ id: string; outputs: Properties }> {
    const kind = kindOf(type);
    const id = existingId ?? this.#idFor(kind, inputs);
    const taken = this.#find(id) ?? (kind === "ManagedCluster" && readAzureState(this.#dir).cluster);
    if (!existingId && taken) throw new Error(`cannot create already existing resource '${id}'`);
    if (kind === "ManagedCluster") await this.#aks.putCluster(inputs as StoredCluster);
    else if (kind === "AgentPool") {
      const { agentPoolName, resourceGroupName, resourceName, ...properties } = inputs;
      await this.#aks.putPool({ ...properties, name: agentPoolName } as LivePool);
    } else {
      const name = kind === "ResourceGroup" ? inputs.resourceGroupName : id.split("/").at(-1);
      const filledIn = { name, ...(kind === "UserAssignedIdentity" && { principalId: name }) };
      editAzureState(this.#dir, ({ others }) => Object.assign(others, { [id]: { ...inputs, ...filledIn } }));
    }
    if (String(inputs.roleDefinitionId).endsWith(CLUSTER_ADMIN_ROLE)) {
      setTimeout(() => grantDeployer(this.#plane.client).catch(console.error), GRANT_DELAY_MS);
    }
    return { id, outputs: this.#find(id) ?? {} };
  }

  /** As the real provider does: an import takes everything as an input, and a refresh whatever has changed. */
  async read({
    id,
    inputs,
    outputs: before,
  }: Existing): Promise<{ inputs: Properties; outputs: Properties } | undefined> {
    const outputs = this.#find(id);
    if (!outputs) return undefined;
    const { name, ...live } = outputs;
    if (!inputs) return { inputs: live, outputs };
    const changed = Object.keys({ ...before, ...live }).filter(
      (key) => key !== "name" && !isDeepStrictEqual(before[key], live[key]),
    );
    return { inputs: { ...inputs, ...Object.fromEntries(changed.map((key) => [key, live[key]])) }, outputs };
  }

  async delete({ type, id }: Existing): Promise<void> {
    if (kindOf(type) === "ManagedCluster") await this.#aks.deleteCluster();
    else if (kindOf(type) === "AgentPool") await this.#aks.deletePool(id.split("/").at(-1) ?? "");
    else editAzureState(this.#dir, ({ others }) => delete others[id]);
  }

  async invoke(token: string, args: Properties): Promise<Properties> {
    if (kindOf(token) === "getClientConfig") return { subscriptionId: SUBSCRIPTION, objectId: DEPLOYER_ID };
    const cluster = this.#find(idOfCluster(args));
    demand(cluster, "ResourceNotFound", `The resource ${args.resourceName} was not found`, 404);
    if (kindOf(token) === "getManagedCluster") return cluster;
    demand(
      kindOf(token) === "listManagedClusterUserCredentials",
      "BadRequest",
      `The sandbox has no stand-in for ${token}`,
    );
    const exec = {
      apiVersion: "client.authentication.k8s.io/v1beta1",
      command: "kubelogin",
      args: ["get-token", "--login", "devicecode"],
    };
    return {
      kubeconfigs: [
        { name: "clusterUser", value: Buffer.from(kubeconfigText(this.#plane.access, { exec })).toString("base64") },
      ],
    };
  }
}
