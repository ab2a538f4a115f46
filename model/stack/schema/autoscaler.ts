// The keys have the names that Azure gives them. One that is left out keeps the value that Azure has.
import { z } from "zod";
import { decimal, flag, integer, matching, oneOf } from "./scalars.ts";

const duration = matching(/^\d{1,6}[smh]$/, "must be a duration with one unit, such as 30s, 10m or 1h");
const interval = matching(/^[1-9]\d{0,5}[smh]$/, "must be a duration above zero with one unit, such as 30s or 1m");
const minutes = matching(/^\d{1,6}[mh]$/, "must be whole minutes or hours, such as 10m; Azure takes no seconds here");

export const autoscalerSchema = z
  .strictObject({
    expander: oneOf("random", "least-waste", "most-pods", "priority").describe("Which pool grows when several could."),
    balanceSimilarNodeGroups: flag.describe("Keep pools of one size and label equally large."),
    scanInterval: interval.describe("How often it looks for work."),
    newPodScaleUpDelay: duration.describe("How long a pod is Pending before it counts."),
    maxNodeProvisionTime: minutes.describe("How long it waits for a new node."),
    scaleDownUtilizationThreshold: decimal(0, 1).describe("A node with a smaller share requested may go."),
    scaleDownUnneededTime: minutes.describe("How long a node is unneeded before it goes."),
    scaleDownUnreadyTime: minutes.describe("The same, for a node that is not ready."),
    scaleDownDelayAfterAdd: minutes.describe("The pause in removals after a node was added."),
    scaleDownDelayAfterDelete: duration.describe("The pause in removals after a node was removed."),
    scaleDownDelayAfterFailure: minutes.describe("The pause in removals after one failed."),
    maxGracefulTerminationSec: integer(0, 86_400).describe("Seconds that the pods of a leaving node get."),
    maxEmptyBulkDelete: integer(1, 1000).describe("Empty nodes that may go at once."),
    maxTotalUnreadyPercentage: integer(0, 100).describe("With a larger share of nodes not ready, it stops."),
    okTotalUnreadyCount: integer(0, 5000).describe("Nodes that may be not ready, whatever their share."),
    skipNodesWithLocalStorage: flag.describe("Keep a node whose pods use `emptyDir` or `hostPath`."),
    skipNodesWithSystemPods: flag.describe("Keep a node with kube-system pods other than DaemonSets'."),
    ignoreDaemonsetsUtilization: flag.describe("Leave DaemonSet pods out of a node's requested share."),
    daemonsetEvictionForEmptyNodes: flag.describe("Evict DaemonSet pods before an empty node goes."),
    daemonsetEvictionForOccupiedNodes: flag.describe("Evict DaemonSet pods before any other node goes."),
  })
  .partial();

export type AutoscalerSettings = z.output<typeof autoscalerSchema>;
