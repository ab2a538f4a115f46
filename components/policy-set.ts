import type * as pulumi from "@pulumi/pulumi";
import type { Manifest } from "../model/kubernetes/objects.ts";
import { KYVERNO_API, policyManifests } from "../policies/forms.ts";
import type { Policy } from "../policies/policy.ts";
import { ManifestSet, type ManifestSetArgs } from "./manifests.ts";

export interface PolicySetArgs extends ManifestSetArgs {
  readonly policies: readonly Policy[];
  /** Decides which native forms exist, and whether Kyverno fails open. */
  readonly kubernetesVersion: string;
}

function awaitingReadiness(manifest: Manifest): Manifest {
  if (manifest.apiVersion !== KYVERNO_API) return manifest;
  const annotations = {
    ...manifest.metadata.annotations,
    "pulumi.com/waitFor": "jsonpath={.status.conditionStatus.ready}=true",
  };
  return { ...manifest, metadata: { ...manifest.metadata, annotations } };
}

export class PolicySet extends ManifestSet {
  constructor(name: string, args: PolicySetArgs, options?: pulumi.ComponentResourceOptions) {
    super("PolicySet", name, args, options);
    // Mutations first: the guard refuses a pod that placement has not yet been there to place.
    let dependsOn: pulumi.Resource[] = [];
    for (const type of ["mutation", "validation", "generation"]) {
      const stage = args.policies.filter((policy) => policy.type === type);
      const created = this.deploy(policyManifests(stage, args.kubernetesVersion).map(awaitingReadiness), { dependsOn });
      if (created.length > 0) dependsOn = created;
    }
    this.registerOutputs();
  }
}
