// The cluster autoscaler's settings in Azure's own terms, which are nearly all text.
import type { AutoscalerSettings } from "../stack/schema/autoscaler.ts";

type Key = keyof AutoscalerSettings;
type Switch = "ignoreDaemonsetsUtilization" | "daemonsetEvictionForEmptyNodes" | "daemonsetEvictionForOccupiedNodes";

export type AutoscalerProfile = { [K in Key]?: K extends Switch ? boolean : string };

/** https://learn.microsoft.com/azure/aks/cluster-autoscaler#cluster-autoscaler-profile-settings */
const DEFAULTS: Required<AutoscalerProfile> = {
  expander: "random",
  balanceSimilarNodeGroups: "false",
  scanInterval: "10s",
  newPodScaleUpDelay: "0s",
  maxNodeProvisionTime: "15m",
  scaleDownUtilizationThreshold: "0.5",
  scaleDownUnneededTime: "10m",
  scaleDownUnreadyTime: "20m",
  scaleDownDelayAfterAdd: "10m",
  scaleDownDelayAfterDelete: "10s",
  scaleDownDelayAfterFailure: "3m",
  maxGracefulTerminationSec: "600",
  maxEmptyBulkDelete: "10",
  maxTotalUnreadyPercentage: "45",
  okTotalUnreadyCount: "3",
  skipNodesWithLocalStorage: "false",
  skipNodesWithSystemPods: "true",
  ignoreDaemonsetsUtilization: false,
  daemonsetEvictionForEmptyNodes: false,
  daemonsetEvictionForOccupiedNodes: true,
};

export const AUTOSCALER_KEYS = Object.keys(DEFAULTS) as Key[];

/** Azure takes the scan interval in seconds, and most other durations in minutes only. */
function asSent(key: Key, value: unknown): unknown {
  if (typeof DEFAULTS[key] === "boolean") return value;
  const inMinutes = String(value).replace(/^(\d+)h$/, (_, hours) => `${hours * 60}m`);
  return key === "scanInterval" ? inMinutes.replace(/^(\d+)m$/, (_, minutes) => `${minutes * 60}s`) : inMinutes;
}

/** What someone chose. Azure fills in the rest, and sending that back would show as a change. */
export function chosenIn(live: AutoscalerProfile = {}): AutoscalerProfile {
  const defaults = { ...DEFAULTS, scaleDownDelayAfterDelete: live.scanInterval ?? DEFAULTS.scanInterval };
  const chosen = AUTOSCALER_KEYS.filter((key) => (live[key] ?? defaults[key]) !== defaults[key]);
  return Object.fromEntries(chosen.map((key) => [key, live[key]]));
}

export function autoscalerProfile(settings: AutoscalerSettings, live?: AutoscalerProfile): AutoscalerProfile {
  const stated = AUTOSCALER_KEYS.filter((key) => settings[key] !== undefined);
  return { ...chosenIn(live), ...Object.fromEntries(stated.map((key) => [key, asSent(key, settings[key])])) };
}
