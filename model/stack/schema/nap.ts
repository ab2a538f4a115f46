import { z } from "zod";
import { matching, oneOf } from "./scalars.ts";

const durationOrNever = matching(/^((\d+[smh])+|Never)$/, "must be a duration in s, m or h, such as 10m, or Never");

const budget = z.strictObject({
  nodes: matching(/^((100|\d{1,2})%|\d+)$/, 'must be a number of nodes or a share such as "10%"').describe(
    'Nodes that may be disrupted at once; "0" holds all.',
  ),
  reasons: z
    .array(oneOf("Empty", "Underutilized", "Drifted"))
    .min(1)
    .optional()
    .describe("Every reason if omitted."),
  schedule: matching(
    /^(@(annually|yearly|monthly|weekly|daily|midnight|hourly)|\S+( \S+){4})$/,
    "must be a cron schedule",
  )
    .optional()
    .describe("When the budget starts to apply, in UTC. Needs `duration`."),
  duration: matching(/^(\d+[hm]|\d+h\d+m)$/, "must be hours and minutes, such as 8h or 1h30m")
    .optional()
    .describe("How long it applies. Needs `schedule`."),
});

export const napSchema = z.strictObject({
  consolidationPolicy: oneOf("WhenEmptyOrUnderutilized", "WhenEmpty")
    .default("WhenEmptyOrUnderutilized")
    .describe("Which nodes NAP may remove."),
  consolidateAfter: durationOrNever.default("10m").describe("How long a node must be quiet first."),
  expireAfter: durationOrNever
    .default("Never")
    .describe("A node's lifetime. Neither budgets nor the breaker hold expiry back."),
  budgets: z
    .array(budget)
    .max(40)
    .default([{ nodes: "10%" }])
    .describe("Disruption budgets."),
});
