import type { KubeClient } from "../kube/client.ts";
import type { CoordinatorSettings } from "../model/vpa/control.ts";
import type { Events } from "./events.ts";
import type { Metrics } from "./metrics.ts";
import type { Store } from "./store.ts";
import type { Clock } from "./time.ts";

/** What every part of the coordinator works with. */
export interface Context {
  client: KubeClient;
  settings: CoordinatorSettings;
  clock: Clock;
  store: Store;
  events: Events;
  metrics: Metrics;
  signal: AbortSignal;
  onError(error: unknown): void;
}
