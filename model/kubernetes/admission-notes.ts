import type { Pod, PodSpec } from "./objects.ts";
import { formatTaint } from "./taints.ts";

/** The annotations in which our mutations list what they added, as words of the form `what:which`. */
export const NOTE = { placement: "aks-platform/placement", spread: "aks-platform/spread" } as const;

export interface Addition {
  rule: keyof typeof NOTE;
  what: string;
  which: string;
}

export function additionsTo(pod: Pod): Addition[] {
  return (["placement", "spread"] as const).flatMap((rule) =>
    [...(pod.metadata.annotations?.[NOTE[rule]] ?? "").matchAll(/(\w+):(\S+)/g)].map(([, what = "", which = ""]) => ({
      rule,
      what,
      which,
    })),
  );
}

function dropRequirement(spec: PodSpec, key: string): void {
  const affinity = spec.affinity?.nodeAffinity;
  const terms = affinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
  for (const { matchExpressions } of terms) if (matchExpressions?.at(-1)?.key === key) matchExpressions.pop();
  const isEmpty = terms.every((term) => !term.matchExpressions?.length && !term.matchFields?.length);
  if (isEmpty) delete affinity?.requiredDuringSchedulingIgnoredDuringExecution;
}

const UNDO: Record<string, (spec: PodSpec, which: string) => void> = {
  selector: (spec, key) => delete spec.nodeSelector?.[key],
  affinity: dropRequirement,
  preference: (spec) => spec.affinity?.nodeAffinity?.preferredDuringSchedulingIgnoredDuringExecution?.pop(),
  toleration(spec, taint) {
    spec.tolerations = spec.tolerations?.filter(
      ({ key = "", value, effect = "" }) => formatTaint({ key, value, effect }) !== taint,
    );
  },
  filled: (spec, index) => delete spec.topologySpreadConstraints?.[Number(index)]?.labelSelector,
  constraint(spec, key) {
    spec.topologySpreadConstraints = spec.topologySpreadConstraints?.filter(({ topologyKey }) => topologyKey !== key);
  },
};

/** The pod as its author wrote it, so that it can be admitted again under other policies. */
export function withoutAdditions(admitted: Pod): Pod {
  const pod = structuredClone(admitted);
  for (const { what, which } of additionsTo(pod)) if (Object.hasOwn(UNDO, what)) UNDO[what]?.(pod.spec, which);
  for (const key of Object.values(NOTE)) delete pod.metadata.annotations?.[key];
  return pod;
}
