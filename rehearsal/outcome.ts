// What a change is, and what comes of a list of them.
import type { Reason } from "../model/kubernetes/reasons.ts";
import type { PodId, Replica, World } from "./world.ts";

/** A pod whose node stays runs on until something restarts it. */
export type When = "now" | "at its next restart";

/** What a change does at once. `simulate` works out the rest. */
export interface Step {
  world: World;
  /** Pods that are gone, and whose controllers make others. */
  lost?: readonly Replica[];
  /** The same, but through the Eviction API, which budgets can refuse. */
  evicted?: readonly Replica[];
  /** Pods that may be made again some day. They try their own node first, and run on if that is refused. */
  restarted?: readonly Replica[];
  /** Pods that did not exist, and pass through admission. */
  created?: readonly Replica[];
  /** The same, but admission has shaped them already. Only a quota's sum can still refuse them. */
  admitted?: readonly Replica[];
  /** Pods that go to the scheduler as they are. */
  queued?: readonly Replica[];
}

/** A change is one step, or several changes that it works out from the world as it then is. */
export type Change = (world: World) => Step | Change[];

/** What became of a replica. One that has no fate stays where it is. */
export type Fate = { replica: Replica; when: When } & (
  | { kind: "moves"; to: string }
  | { kind: "stranded" | "refused"; reason: Reason }
);

export type Failure = Extract<Fate, { reason: Reason }> & {
  /** The replica gets a node by preempting this one, and `reason` is why this one then has none. */
  victim?: Replica;
};

export interface Outcome {
  world: World;
  fates: ReadonlyMap<PodId, Fate>;
  /** Evictions that a budget refuses. The rehearsal goes on as if it had not, to find what else is wrong. */
  blocked: ReadonlyMap<PodId, { replica: Replica; reason: Reason }>;
  /** The nodes that an autoscaler had to add or start, by pool name. */
  grown: ReadonlyMap<string, readonly string[]>;
}

export const failuresOf = ({ fates }: Outcome): Failure[] =>
  [...fates.values()].filter((fate) => fate.kind !== "moves");
