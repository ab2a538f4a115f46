import { z } from "zod";
import { decimal, integer, oneOf, quantity, text } from "./scalars.ts";

export const tierSchema = oneOf("dev", "standard", "premium");

const updateMode = oneOf("Off", "Initial", "Recreate", "InPlaceOrRecreate", "Auto").transform((mode) =>
  mode === "Auto" ? "Recreate" : mode,
);
export type UpdateMode = z.output<typeof updateMode>;

type Bounds = [cpu: string, memory: string];

function bounds([cpu, memory]: Bounds) {
  return z
    .strictObject({ cpu: quantity.default(cpu).describe("CPU."), memory: quantity.default(memory).describe("Memory.") })
    .prefault({});
}

function tier(defaults: { mode: UpdateMode; floor: Bounds; ceiling: Bounds; buffer: number; limits?: true }) {
  return z.strictObject({
    maxMode: updateMode
      .default(defaults.mode)
      .describe("The highest update mode. Below Kubernetes 1.34, `InPlaceOrRecreate` is read as `Recreate`."),
    floor: bounds(defaults.floor).describe("The least that a container is given."),
    ceiling: bounds(defaults.ceiling).describe("The most that a container is given."),
    bufferPercent: integer(0, 90).default(defaults.buffer).describe("The share of a node that a ceiling leaves free."),
    controlledValues: oneOf("RequestsOnly", "RequestsAndLimits")
      .default(defaults.limits ? "RequestsAndLimits" : "RequestsOnly")
      .describe("Whether VPA may move limits too."),
  });
}

const tiers = z.strictObject({
  dev: tier({ mode: "InPlaceOrRecreate", floor: ["50m", "64Mi"], ceiling: ["2", "4Gi"], buffer: 15, limits: true })
    .prefault({})
    .describe("Tenants that accept evictions."),
  standard: tier({ mode: "Initial", floor: ["100m", "128Mi"], ceiling: ["8", "16Gi"], buffer: 20 })
    .prefault({})
    .describe("Tenants that are resized at pod start, and namespaces with no tier."),
  premium: tier({ mode: "Off", floor: ["500m", "512Mi"], ceiling: ["16", "32Gi"], buffer: 25 })
    .extend({ approvedMode: updateMode.default("Initial").describe("The highest mode with `vpaApproved`.") })
    .prefault({})
    .describe("Tenants that only get recommendations, until approved."),
});

function workloadClass(mode: UpdateMode, resources: ("cpu" | "memory")[]) {
  return z
    .strictObject({
      maxMode: updateMode.default(mode).describe("Lowers the tier's mode; never raises it."),
      resources: z.array(oneOf("cpu", "memory")).min(1).default(resources).describe("What VPA controls by default."),
    })
    .prefault({});
}

const classes = z.strictObject({
  database: workloadClass("Off", ["cpu", "memory"]).describe("A cold cache costs more than spare memory."),
  batch: workloadClass("Initial", ["cpu", "memory"]).describe("An eviction would lose the work so far."),
  web: workloadClass("InPlaceOrRecreate", ["memory"]).describe("Leaves CPU to an HPA."),
});

const minutes = decimal(0, 60);

const limitsSchema = z.strictObject({
  perNamespacePerHour: integer(0, 1000).default(10).describe("Evictions and resizes in one namespace."),
  perClusterPerHour: integer(0, 1000).default(100).describe("Evictions and resizes in all."),
  roundMinutes: minutes.default(1).describe("Changes to one workload within this time are one round."),
  minutesBetweenRounds: minutes.default(30).describe("The rest that a workload gets after a round."),
  minutesAfterNodeChange: minutes.default(5).describe("The pause after a node of the pool came or went."),
  maxReversalPercent: integer(1, 1000).default(30).describe("How far a change may undo the last within the hour."),
});

const breakerSchema = z.strictObject({
  conflictWithinMinutes: minutes.default(5).describe("A node change this soon after an eviction is a conflict."),
  conflicts: integer(1, 1000).default(3).describe("Conflicts that open the breaker."),
  conflictWindowMinutes: minutes.default(15).describe("The time in which they count."),
  evictions: integer(1, 1000).default(20).describe("VPA evictions that open the breaker."),
  evictionWindowMinutes: minutes.default(10).describe("The time in which they count."),
  quietMinutes: minutes.default(15).describe("The quiet after which it closes, unless a person opened it."),
});

export const vpaSchema = z.strictObject({
  phase: integer(0, 3).default(0).describe("The rollout phase."),
  rolloutPercent: integer(0, 100)
    .default(100)
    .describe("The share of tenants in phase 3; the rest stay as in phase 2."),
  tiers: tiers.prefault({}).describe("Limits by tenant tier."),
  classes: classes.prefault({}).describe("Overrides by the `workload-class` label."),
  maxGrowthPercent: integer(1, 1000).default(50).describe("How much one edit may raise a ceiling."),
  quotaPercent: integer(1, 100).default(80).describe("The share of the namespace's quota that a ceiling may reach."),
  limits: limitsSchema.prefault({}).describe("Rate limits on the VPA updater."),
  breaker: breakerSchema.prefault({}).describe("When the circuit breaker opens and closes."),
  updater: text.default("system:serviceaccount:kube-system:vpa-updater").describe("The VPA updater's user name."),
  nodeImage: text
    .default("docker.io/library/node:24-alpine")
    .describe("A stock Node image for the coordinator's bundle."),
  image: text.optional().describe("Your own coordinator image, whose entry point runs the bundle."),
});
