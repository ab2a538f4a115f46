// The two ConfigMaps through which the coordinator and the commands meet.
import { COORDINATOR_STATE, SWITCHES } from "../model/vpa/control.ts";
import { KIND, ref } from "./paths.ts";

export const SWITCHES_REF = ref(KIND.configMap, SWITCHES.name, SWITCHES.namespace);
export const STATE_REF = ref(KIND.configMap, COORDINATOR_STATE.name, COORDINATOR_STATE.namespace);
