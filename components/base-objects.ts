import type * as pulumi from "@pulumi/pulumi";
import { devicePlugin } from "../manifests/device-plugin.ts";
import { ownerOf, type Stack } from "../model/stack/stack.ts";
import { STACK_IDENTITY, STACK_NAMESPACE } from "../model/well-known.ts";
import { ManifestSet, type ManifestSetArgs } from "./manifests.ts";

export interface BaseObjectsArgs extends ManifestSetArgs {
  readonly stack: Stack;
}

/** The stack's namespace, the mark by which commands know its cluster, and the NVIDIA device plugin. */
export class BaseObjects extends ManifestSet {
  constructor(name: string, args: BaseObjectsArgs, options?: pulumi.ComponentResourceOptions) {
    super("BaseObjects", name, args, options);
    const dependsOn = this.deploy([{ apiVersion: "v1", kind: "Namespace", metadata: { name: STACK_NAMESPACE } }]);
    const identity = {
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { ...STACK_IDENTITY },
      data: { cluster: ownerOf(args.stack) },
    };
    this.deploy([identity, ...devicePlugin(args.stack)], { dependsOn });
    this.registerOutputs();
  }
}
