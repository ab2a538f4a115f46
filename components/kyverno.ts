import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import { kyvernoValues } from "../manifests/kyverno-values.ts";
import type { Stack } from "../model/stack/stack.ts";
import { KYVERNO_NAMESPACE } from "../model/well-known.ts";
import { ManifestSet, type ManifestTransform } from "./manifests.ts";
import { type Transform, transformed } from "./transform.ts";

export interface KyvernoArgs {
  readonly stack: Stack;
  readonly transform?: { readonly object?: ManifestTransform; readonly release?: Transform<k8s.helm.v3.ReleaseArgs> };
}

export class Kyverno extends ManifestSet {
  readonly release: k8s.helm.v3.Release;

  constructor(name: string, args: KyvernoArgs, options?: pulumi.ComponentResourceOptions) {
    super("Kyverno", name, args, options);
    const dependsOn = this.deploy([{ apiVersion: "v1", kind: "Namespace", metadata: { name: KYVERNO_NAMESPACE } }]);
    const release = {
      name: "kyverno",
      namespace: KYVERNO_NAMESPACE,
      chart: "kyverno",
      version: args.stack.kyverno.chartVersion,
      repositoryOpts: { repo: "https://kyverno.github.io/kyverno/" },
      values: kyvernoValues(args.stack),
      timeout: 900,
    };
    // A Release, unlike a Chart, runs Helm's hooks, and it is a hook that removes the webhooks on uninstall.
    this.release = new k8s.helm.v3.Release(
      ...transformed(args.transform?.release, name, release, this.childOptions({ dependsOn })),
    );
    this.registerOutputs();
  }
}
