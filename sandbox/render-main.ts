// Runs the program against Pulumi's mocks, as on a first `pulumi up`. Reads the config on stdin and prints the resources.
import { writeSync } from "node:fs";
import { json } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import * as pulumi from "@pulumi/pulumi";
import { moduleFile } from "../local/package-files.ts";
import { ADD_ON } from "../model/azure/add-ons.ts";
import { agentPoolProperties } from "../model/azure/agent-pool.ts";
import { messageOf } from "../model/errors.ts";
import { parseStack } from "../model/stack/parse-stack.ts";
import type { Stack } from "../model/stack/stack.ts";
import { PROJECT } from "../model/well-known.ts";
import { clusterOutline } from "./cluster-outline.ts";

const LATER = "[known after pulumi up]";
const resources: { type: string; name: string; inputs: unknown }[] = [];

// The program can also fail in a callback, long after it was loaded. Rejections arrive here too.
process.on("uncaughtException", (error) => {
  writeSync(1, `\n${JSON.stringify({ failure: messageOf(error) })}`);
  process.exit(1);
});

/** A file that imports something says that its cluster exists, so Azure is taken to have it as the file describes it. */
function existingCluster(stack: Stack): object | undefined {
  if (!stack.cluster.adopted && !stack.pools.some((pool) => pool.import)) return undefined;
  const pools = stack.pools
    .filter(({ provisioner }) => provisioner === "agentPool")
    .map((pool) => ({
      ...agentPoolProperties(stack, pool),
      name: pool.name,
      tags: pool.tags,
      provisioningState: "Succeeded",
    }));
  return clusterOutline(stack, pools);
}

const settings = (await json(process.stdin)) as Record<string, unknown>;
const cluster = existingCluster(parseStack(settings).stack);
const config = Object.entries(settings);
pulumi.runtime.setAllConfig(
  Object.fromEntries(config.map(([key, value]) => [key, typeof value === "string" ? value : JSON.stringify(value)])),
);

await pulumi.runtime.setMocks(
  {
    newResource({ type, name, inputs, custom }) {
      if (custom) resources.push({ type, name, inputs });
      const computed = {
        ...{ result: "suffix", principalId: LATER, certPem: LATER, privateKeyPem: LATER },
        identityProfile: { kubeletidentity: { objectId: LATER } },
        addonProfiles: { [ADD_ON.keyVault]: { identity: { objectId: LATER } } },
      };
      return {
        id: LATER,
        state: { ...inputs, ...computed, ...(type.endsWith(":ResourceGroup") && { name: inputs.resourceGroupName }) },
      };
    },
    call({ token }) {
      if (token.endsWith(":getClientConfig")) return { subscriptionId: "[subscription]", objectId: "[deployer]" };
      if (cluster && token.endsWith(":getManagedCluster")) return cluster;
      // The SDK reads a provider's message from `details`, as gRPC sends it.
      throw Object.assign(new Error(), { details: 'Code="ResourceNotFound"' });
    },
  },
  PROJECT,
  "render",
  true,
);

await import(pathToFileURL(moduleFile("index")).href);

// Resources register on their own time, and have all done so once nothing else is left to run.
process.once("beforeExit", () => {
  const withoutSecrets = (_key: string, value: unknown): unknown =>
    pulumi.runtime.isRpcSecret(value) ? "[secret]" : value;
  process.stdout.write(`\n${JSON.stringify({ resources }, withoutSecrets)}`);
});
