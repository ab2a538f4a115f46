import { z } from "zod";
import { flag, labels, matching, oneOf } from "./scalars.ts";

export const monitoringSchema = z.strictObject({
  backend: oneOf("azure", "prometheus-operator")
    .default("azure")
    .describe("Azure managed Prometheus, or a prometheus-operator that you already run."),
  actionGroupId: matching(
    /^\/subscriptions\/[^/]+\/resourceGroups\/[^/]+\/providers\/Microsoft\.Insights\/actionGroups\/[^/]+$/i,
    "must be an action group's whole resource id",
  )
    .optional()
    .describe("The action group that Azure notifies."),
  kubeStateMetrics: flag
    .default(true)
    .describe("With prometheus-operator, run a kube-state-metrics. Turn it off if yours exports the pool label."),
  agentSettings: flag
    .default(true)
    .describe("With Azure, write `ama-metrics-settings-configmap`. Turn it off if you keep your own."),
  labels: labels.default({}).describe("Labels by which your Prometheus selects rules and monitors."),
});
