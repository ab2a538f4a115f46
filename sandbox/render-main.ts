// Runs the program against Pulumi's mocks, as on a first `pulumi up`. Reads the config on stdin and prints the resources.
import { json } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import * as pulumi from "@pulumi/pulumi";
import { PROJECT } from "../model/well-known.ts";
import { moduleFile } from "./package-files.ts";

const LATER = "[known after pulumi up]";
const resources: { type: string; name: string; inputs: unknown }[] = [];

const config = Object.entries((await json(process.stdin)) as Record<string, unknown>);
pulumi.runtime.setAllConfig(
  Object.fromEntries(config.map(([key, value]) => [key, typeof value === "string" ? value : JSON.stringify(value)])),
);

await pulumi.runtime.setMocks(
  {
    newResource({ type, name, inputs, custom }) {
      if (custom) resources.push({ type, name, inputs });
      const computed = { result: "suffix", principalId: LATER, certPem: LATER, privateKeyPem: LATER };
      return {
        id: LATER,
        state: { ...inputs, ...computed, ...(type.endsWith(":ResourceGroup") && { name: inputs.resourceGroupName }) },
      };
    },
    call({ token }) {
      if (token.endsWith(":getClientConfig")) return { subscriptionId: "[subscription]", objectId: "[deployer]" };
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
  process.stdout.write(`\n${JSON.stringify(resources, withoutSecrets)}`);
});
