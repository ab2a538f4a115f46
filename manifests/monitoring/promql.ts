export type PromQl = string;

/** The one way that text enters PromQL: a matcher for a label that is, or is not, one of these values. */
export function oneOf(label: string, values: readonly string[], operator: "=~" | "!~" = "=~"): PromQl {
  const pattern = values.map((value) => value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|");
  return `${label}${operator}${JSON.stringify(pattern)}`;
}

/** The name under which kube-state-metrics exports a Kubernetes label. */
export function exportedLabel(key: string): string {
  return `label_${key
    .replace(/\W/g, "_")
    .replace(/([a-z0-9])([A-Z])/g, "$1_$2")
    .toLowerCase()}`;
}

/** `increase`, for a counter that does not exist until its first event, and so would lose it. */
export function countOver(series: PromQl, window: string): PromQl {
  return `((${series} unless ${series} offset ${window}) or increase(${series}[${window}]))`;
}
