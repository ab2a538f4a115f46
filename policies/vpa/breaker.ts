import type { Stack, VpaSettings } from "../../model/stack/stack.ts";
import { COORDINATOR_USER, SWITCH, SWITCHES } from "../../model/vpa/control.ts";
import { LABEL } from "../../model/well-known.ts";
import { type Cel, literal } from "../cel.ts";
import { type Mutation, resourceRule, type Validation } from "../policy.ts";
import { outsideExemptNamespaces } from "../scope.ts";
import { RAISES_MODE, VPAS } from "./fields.ts";

export const EVICTIONS_AND_RESIZES = [
  resourceRule("v1", ["pods/eviction"], "CREATE"),
  resourceRule("v1", ["pods/resize"], "UPDATE"),
];

export const isUpdater = ({ updater }: VpaSettings): Cel => `request.userInfo.username == ${literal(updater)}`;

const isOpen = (data: Cel): Cel =>
  `string(${data}[?${literal(SWITCH.breaker)}].orValue("")).trim().lowerAscii() == "true"`;

const CLOSE_IT = "It closes with `aks-platform vpa resume`; `vpa status` says why it is open.";

export const BREAKER_POLICY = "vpa-circuit-breaker";
export const HOLD_MODES_POLICY = "vpa-hold-modes";

export function breakerPolicies(stack: Stack, vpa: VpaSettings): (Validation | Mutation)[] {
  const whileClosed = (message: string): Pick<Validation, "type" | "action" | "switches" | "checks"> => ({
    type: "validation",
    action: "deny",
    switches: SWITCHES,
    checks: [
      {
        holds: `!(${isOpen("variables.switches")})`,
        message: literal(`The VPA circuit breaker is open, so ${message}. ${CLOSE_IT}`),
      },
    ],
  });
  return [
    {
      ...whileClosed("VPA evicts and resizes nothing"),
      // Native only: it must work with everything else down, and a drain must never wait on Kyverno.
      only: "native",
      name: BREAKER_POLICY,
      description: "Stops the VPA updater, and no other caller, while the circuit breaker is open.",
      resources: EVICTIONS_AND_RESIZES,
      conditions: { "from-the-updater": isUpdater(vpa) },
    },
    {
      ...whileClosed("no VPA's mode may be raised"),
      name: HOLD_MODES_POLICY,
      description: "Refuses to raise a VPA's mode while the circuit breaker is open.",
      resources: VPAS,
      namespaceSelector: outsideExemptNamespaces(stack),
      conditions: { "raises-the-mode": RAISES_MODE },
    },
    {
      type: "mutation",
      only: "native",
      name: "vpa-breaker-takeover",
      description:
        "Keeps the breaker open when a person opens it after the coordinator did, a patch that would otherwise change nothing.",
      resources: [{ ...resourceRule("v1", ["configmaps"], "UPDATE"), resourceNames: [SWITCHES.name] }],
      namespaceSelector: { matchLabels: { [LABEL.namespaceName]: SWITCHES.namespace } },
      conditions: {
        "from-a-person": `request.userInfo.username != ${literal(COORDINATOR_USER)}`,
        "opened-automatically": `${isOpen("object.?data")} && object.?data[?${literal(SWITCH.autoOpenedAt)}].hasValue()`,
      },
      patch: `[JSONPatch{op: "remove", path: "/data/${SWITCH.autoOpenedAt}"}]`,
    },
  ];
}

/**
 * When the last policy with a ConfigMap parameter goes, the API server stops watching ConfigMaps until it restarts,
 * and a breaker created later never sees its switch move. This policy matches nothing and is never removed.
 */
export const SWITCH_ANCHOR: Validation = {
  type: "validation",
  only: "native",
  name: "aks-platform-configmap-anchor",
  description: "Keeps the API server watching ConfigMaps, for the VPA circuit breaker. Do not delete it.",
  action: "warn",
  resources: [{ ...resourceRule("v1", ["podtemplates"], "CREATE"), resourceNames: ["aks-platform-configmap-anchor"] }],
  switches: SWITCHES,
  checks: [{ holds: "true", message: '"never shown"' }],
};
