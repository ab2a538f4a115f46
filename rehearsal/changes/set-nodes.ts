import type { Host } from "../../model/kubernetes/hosts.ts";
import type { Change } from "../outcome.ts";

/** For questions about nodes that no pool has: these, and no autoscaler to add more. */
export const onlyNodes =
  (hosts: readonly Host[]): Change =>
  (world) => ({ world: { ...world, hosts, pools: [] } });
