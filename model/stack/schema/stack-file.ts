import { z } from "zod";
import { DEFAULT_POOL_LABEL } from "../../well-known.ts";
import { clusterSchema } from "./cluster.ts";
import { monitoringSchema } from "./monitoring.ts";
import { namespaceSchema } from "./namespaces.ts";
import { kyvernoSchema, policySchema } from "./policy.ts";
import { poolSchema, vmSizeSchema } from "./pools.ts";
import { labelKey, text } from "./scalars.ts";
import { vpaSchema } from "./vpa.ts";

/** Everything under `aks-platform:` in a stack file. */
export const stackFileSchema = z.strictObject({
  cluster: clusterSchema.describe("The AKS cluster."),
  poolLabel: labelKey.default(DEFAULT_POOL_LABEL).describe("The node label that holds a pool's label."),
  pools: z.record(z.string(), poolSchema).describe("Node pools, by their Azure name."),
  vmSizes: z.record(z.string(), vmSizeSchema).default({}).describe("VM sizes that the tool does not know, by name."),
  namespaces: z
    .record(z.string(), namespaceSchema)
    .default({})
    .describe("Namespaces, by name or by a prefix ending in `*`. A name wins, then the longest prefix."),
  policy: policySchema.prefault({}).describe("Placement and spread."),
  kyverno: kyvernoSchema.prefault({}).describe("The Kyverno release."),
  vpa: vpaSchema.optional().describe("Turns on VPA, its policies and the coordinator."),
  monitoring: monitoringSchema.optional().describe("Turns on alerts and the dashboard."),
  docsUrl: text.default("docs").describe("Where your copy of `docs/` is served; alerts and annotations link to it."),
});

export type StackSettings = z.output<typeof stackFileSchema>;
