import { z } from "zod";
import { LABEL } from "../../well-known.ts";
import { date, integer, labelKey, labels, labelValue, matching, NAMESPACE_NAME, oneOf, text } from "./scalars.ts";

export const modeSchema = oneOf("off", "audit", "enforce");

const spread = z.strictObject({
  zoneKey: labelKey.default(LABEL.zone).describe("The node label that names a zone."),
  hostKey: labelKey.default(LABEL.hostname).describe("The node label that names a host."),
  maxSkew: integer(1, 100).default(1).describe("The skew that we add, and the loosest that an author may write."),
  onConflict: oneOf("refuse", "warn").default("refuse").describe("What `enforce` does with a conflicting constraint."),
  ignoreLabels: z.array(labelKey).default([]).describe("Further pod labels that differ between replicas."),
});

const exception = z.strictObject({
  namespace: matching(NAMESPACE_NAME, "must be one namespace's name").describe("Where it applies."),
  labels: labels.default({}).describe("Only pods with all these labels."),
  rules: z.array(oneOf("placement", "spread")).min(1).default(["placement", "spread"]).describe("What is lifted."),
  reason: text.describe("Why it is needed."),
  expires: date.describe("Its last day. After that it is a finding, and holds until it is removed."),
});

const namespaceNames = z.array(matching(NAMESPACE_NAME, "must be one namespace's name")).default([]);

const exemptNamespaces = z.strictObject({
  add: namespaceNames.describe("Further namespaces, such as that of an extension which we do not list."),
  remove: namespaceNames.describe("Namespaces of AKS's add-ons and extensions that are to be governed like a team's."),
});

export const policySchema = z.strictObject({
  mode: modeSchema.default("enforce").describe("`audit` changes and refuses nothing, and warns."),
  spread: spread.prefault({}).describe("Zone and host spread."),
  exemptNamespaces: exemptNamespaces.prefault({}).describe("Changes to the namespaces in which no policy applies."),
  exceptions: z.array(exception).default([]).describe("Pods that placement or spread leaves alone."),
  custom: text.optional().describe("A module with [your own policies](own-policies.md), relative to the stack file."),
});

export const kyvernoSchema = z.strictObject({
  chartVersion: matching(/^\d+\.\d+\.\d+$/, "must be an exact version such as 3.10.0")
    .default("3.10.0")
    .describe("The Helm chart; 3.9.2 or later."),
  replicas: integer(1, 10).default(3).describe("Admission replicas. Above 1, the other controllers get 2."),
  pool: labelValue.optional().describe("Where the stack's own pods run: platform if omitted, else apps, else system."),
});
