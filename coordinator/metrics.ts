import { Counter, collectDefaultMetrics, Gauge, Registry } from "prom-client";
import { COORDINATOR_METRIC as NAME } from "../model/vpa/control.ts";

export class Metrics {
  readonly registry = new Registry();
  readonly conflicts = this.#counter(
    NAME.conflicts,
    "VPA evictions that a node change in their pool followed.",
    "pool",
  );
  readonly evictions = this.#counter(NAME.evictions, "Evictions by VPA that took place.", "pool");
  readonly nodeChanges = this.#counter(
    NAME.nodeChanges,
    "Nodes that came or went, by drift or by scaling.",
    "pool",
    "reason",
  );
  readonly decisions = this.#counter(
    NAME.decisions,
    "The rate limiter's answers: allowed, or the rule that refused.",
    "outcome",
  );
  readonly oscillations = this.#counter(NAME.oscillations, "Recommendations that swung back within the hour.");
  readonly breakerOpen = this.#gauge(NAME.breakerOpen, "1 while the circuit breaker is open.");
  readonly vpas = this.#gauge(
    NAME.vpas,
    "VPAs, by mode and by whether they have a recommendation.",
    "mode",
    "recommending",
  );
  readonly recommendation = this.#gauge(
    NAME.recommendation,
    "The mean target for containers of one name, in cores or bytes.",
    "namespace",
    "container",
    "resource",
  );
  readonly consolidationBlocked = this.#gauge(
    NAME.consolidationBlocked,
    "Nodes that NAP has lately been kept from disrupting.",
  );

  constructor() {
    collectDefaultMetrics({ register: this.registry });
  }

  /** A counter that first appears at 1 shows no increase, so each starts at 0. */
  notePool(pool: string): void {
    this.conflicts.inc({ pool }, 0);
    this.evictions.inc({ pool }, 0);
    for (const reason of ["scaling", "drift"]) this.nodeChanges.inc({ pool, reason }, 0);
  }

  #counter(name: string, help: string, ...labelNames: string[]): Counter {
    return new Counter({ name, help, labelNames, registers: [this.registry] });
  }

  #gauge(name: string, help: string, ...labelNames: string[]): Gauge {
    return new Gauge({ name, help, labelNames, registers: [this.registry] });
  }
}
