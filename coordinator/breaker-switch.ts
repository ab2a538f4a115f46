import { KIND, ref } from "../kube/paths.ts";
import { unless } from "../kube/transport.ts";
import { SWITCHES_REF } from "../kube/vpa-refs.ts";
import type { ConfigMap } from "../model/kubernetes/objects.ts";
import { BREAKER_CLOSED, isBreakerOpen, SWITCH } from "../model/vpa/control.ts";
import type { CoordinatorState } from "../model/vpa/coordinator-state.ts";
import { isConflict, mayClose, tripReason, withBreaker } from "./breaker.ts";
import type { Context } from "./context.ts";

/** Works the breaker's ConfigMap, and reports conflicts. */
export class BreakerSwitch {
  readonly #context: Context;
  /** Unset at first: what an earlier process found, it also reported. */
  #reported?: Set<string>;

  constructor(context: Context) {
    this.#context = context;
  }

  #reportConflicts({ actions }: CoordinatorState): void {
    const { metrics, events } = this.#context;
    const conflicts = actions.filter(isConflict);
    for (const { uid, pool, pod, namespace, workload } of conflicts) {
      if (this.#reported?.has(uid) ?? true) continue;
      metrics.conflicts.inc({ pool });
      const message = `A node of pool ${pool} came or went soon after VPA evicted this pod of ${workload}.`;
      events.record({ about: ref(KIND.pod, pod, namespace), reason: "VpaNapConflict", message, warning: true });
    }
    this.#reported = new Set(conflicts.map(({ uid }) => uid));
  }

  /** Changes nothing if a person has touched the ConfigMap since it was read. */
  async #set(
    read: ConfigMap,
    data: Record<string, string | null>,
    reason: string,
    message: string,
  ): Promise<ConfigMap> {
    const patch = { metadata: { resourceVersion: read.metadata.resourceVersion }, data };
    const written = await unless([409], this.#context.client.patch<ConfigMap>(SWITCHES_REF, patch));
    if (written) this.#context.events.record({ about: written, reason, message, warning: isBreakerOpen(written) });
    return written ?? read;
  }

  async #decide(switches: ConfigMap, state: CoordinatorState): Promise<ConfigMap> {
    const { settings, clock } = this.#context;
    if (!isBreakerOpen(switches)) {
      const reason = tripReason(state, settings.breaker, clock());
      if (!reason) return switches;
      const data = {
        [SWITCH.breaker]: "true",
        [SWITCH.autoOpenedAt]: new Date(clock()).toISOString(),
        [SWITCH.reason]: reason,
      };
      return this.#set(switches, data, "CircuitBreakerOpened", `${reason}.`);
    }
    const autoOpenedAt = Date.parse(switches.data?.[SWITCH.autoOpenedAt] ?? "") || undefined;
    if (!mayClose(state, autoOpenedAt, settings.breaker, clock())) return switches;
    return this.#set(
      switches,
      BREAKER_CLOSED,
      "CircuitBreakerClosed",
      `It has been quiet for ${settings.breaker.quietMinutes} minutes.`,
    );
  }

  /** Returns whether the breaker is open. */
  async reconcile(): Promise<boolean> {
    const { client, store, clock, settings, metrics } = this.#context;
    const note = (switches: ConfigMap | undefined): Promise<CoordinatorState> =>
      store.update((state) => withBreaker(state, isBreakerOpen(switches), clock()));
    const switches = await client.get<ConfigMap>(SWITCHES_REF);
    let state = await note(switches);
    this.#reportConflicts(state);
    if (switches) state = await note(await this.#decide(switches, state));
    // With the ConfigMap gone there is no switch to set, but the rate limiter still refuses.
    const open = state.breakerOpen || tripReason(state, settings.breaker, clock()) !== undefined;
    metrics.breakerOpen.set(Number(open));
    return open;
  }
}
