import type * as pulumi from "@pulumi/pulumi";
import { createdLabels } from "../model/stack/namespaces.ts";
import type { Stack } from "../model/stack/stack.ts";
import { ManifestSet, type ManifestSetArgs } from "./manifests.ts";

export interface TenantsArgs extends ManifestSetArgs {
  readonly stack: Stack;
}

/** The namespaces with `create: true`. */
export class Tenants extends ManifestSet {
  constructor(name: string, args: TenantsArgs, options?: pulumi.ComponentResourceOptions) {
    super("Tenants", name, args, options);
    const namespaces = Object.entries(args.stack.namespaces)
      .filter(([, entry]) => entry.create)
      .map(([key, entry]) => ({
        apiVersion: "v1",
        kind: "Namespace",
        metadata: { name: key, labels: createdLabels(args.stack, entry) },
      }));
    // Deleting a namespace deletes all that a team has in it.
    this.deploy(namespaces, { retainOnDelete: true });
    this.registerOutputs();
  }
}
