// What the policies, the coordinator and the commands share at run time.
import type { ConfigMap } from "../kubernetes/objects.ts";
import type { VpaSettings } from "../stack/stack.ts";
import { STACK_NAMESPACE } from "../well-known.ts";

/** Holds the operators' switches. The stack creates it empty and never declares a key in it. */
export const SWITCHES = { namespace: "kube-system", name: "vpa-rate-limiter-config" } as const;

export const SWITCH = {
  breaker: "circuitBreakerActive",
  /** Set only while the coordinator may close the breaker by itself. */
  autoOpenedAt: "autoOpenedAt",
  reason: "reason",
  /** "2" or "3" during a rollback. No VPA is generated while it is set. */
  rollback: "rollbackLevel",
} as const;

/** The patch that closes the breaker. `null` removes a key. */
export const BREAKER_CLOSED = { [SWITCH.breaker]: "false", [SWITCH.autoOpenedAt]: null, [SWITCH.reason]: null };

export function isBreakerOpen(switches: ConfigMap | undefined): boolean {
  return switches?.data?.[SWITCH.breaker]?.trim().toLowerCase() === "true";
}

export const STOP_COMMAND = `kubectl patch configmap ${SWITCHES.name} -n ${SWITCHES.namespace} --type merge -p '{"data":{"${SWITCH.breaker}":"true"}}'`;

/** On a VPA that a rollback turned off: its own mode, or `NO_MODE` if it had none. */
export const MODE_BEFORE_ROLLBACK = "aks-platform/mode-before-rollback";
export const NO_MODE = "unset";

/** Marks what the stack's policies generated. */
export const GENERATED_LABEL = "aks-platform/generated";

export const COORDINATOR = "vpa-coordinator";
export const COORDINATOR_USER = `system:serviceaccount:${STACK_NAMESPACE}:${COORDINATOR}`;
export const COORDINATOR_STATE = { namespace: STACK_NAMESPACE, name: "vpa-coordinator-state" } as const;

export interface CoordinatorSettings extends Pick<VpaSettings, "limits" | "breaker" | "updater"> {
  poolLabel: string;
  /** Whether the cluster has Node Auto Provisioning to watch and to hold. */
  nap: boolean;
}

export const COORDINATOR_METRIC = {
  conflicts: "vpa_nap_conflict_detected",
  breakerOpen: "vpa_nap_circuit_breaker_open",
  evictions: "vpa_nap_evictions_total",
  decisions: "vpa_nap_limiter_decisions_total",
  nodeChanges: "vpa_nap_node_changes_total",
  oscillations: "vpa_nap_recommendation_oscillations_total",
  recommendation: "vpa_nap_recommendation",
  vpas: "vpa_nap_vpas",
  consolidationBlocked: "vpa_nap_consolidation_blocked_nodes",
} as const;
