// Reading a VPA in CEL. `vpa` is `object`, `oldObject`, or an item of a lookup.

import { MODE_BEFORE_ROLLBACK, NO_MODE } from "../../model/vpa/control.ts";
import { DEFAULT_MODE, EVICTING, MODE_RANK } from "../../model/vpa/vpa.ts";
import { type Cel, literal } from "../cel.ts";
import { resourceRule } from "../policy.ts";

export const VPAS = [resourceRule("autoscaling.k8s.io/v1", ["verticalpodautoscalers"], "CREATE", "UPDATE")];

export const IS_NEW = 'request.operation != "UPDATE"';

const spec = (vpa: Cel): Cel => `dyn(${vpa}).?spec`;

/** "" if omitted, which VPA takes as an evicting mode. */
export const updateModeOf = (vpa: Cel): Cel => `string(${spec(vpa)}.?updatePolicy.?updateMode.orValue(""))`;
export const rankOf = (mode: Cel): Cel => `${literal(MODE_RANK)}[?${mode}].orValue(${EVICTING})`;
export const minReplicasOf = (vpa: Cel): Cel => `${spec(vpa)}.?updatePolicy.?minReplicas.orValue(2)`;
export const containerPoliciesOf = (vpa: Cel): Cel => `${spec(vpa)}.?resourcePolicy.?containerPolicies.orValue([])`;
export const targetKindOf = (vpa: Cel): Cel => `${spec(vpa)}.?targetRef.?kind.orValue("")`;
export const targetOf = (vpa: Cel): Cel =>
  `(string(${targetKindOf(vpa)}) + "/" + string(${spec(vpa)}.?targetRef.?name.orValue("")))`;
export const rolledBackMode = (vpa: Cel): Cel =>
  `string(dyn(${vpa}).?metadata.?annotations[?${literal(MODE_BEFORE_ROLLBACK)}].orValue(""))`;

/** The mode as a rollback writes it down. */
export const recordedMode = (vpa: Cel): Cel =>
  `(${updateModeOf(vpa)} == "" ? ${literal(NO_MODE)} : ${updateModeOf(vpa)})`;

export const changes = (field: (vpa: Cel) => Cel): Cel => `(${IS_NEW} || ${field("object")} != ${field("oldObject")})`;

export const RAISES_MODE = `(!(${IS_NEW}) && ${rankOf(updateModeOf("object"))} > ${rankOf(updateModeOf("oldObject"))})`;

/** `vpa resume` giving a VPA the mode that it had before a rollback, or VPA's default if it had none. */
export const RESTORES_MODE = `(!(${IS_NEW}) && ${recordedMode("object")} == (${rolledBackMode("oldObject")} == ${literal(NO_MODE)} ? ${literal(DEFAULT_MODE)} : ${rolledBackMode("oldObject")}))`;
