// Pods that come at once reach the scheduler in no set order, and it breaks ties at random. Where that can decide
// whether they fit, a question is asked several times, and the worst answer counts.
import { sum } from "../model/collections.ts";
import { isAboutRoom } from "../model/kubernetes/reasons.ts";
import { inOrder } from "./changes/order.ts";
import type { Failure, Outcome } from "./outcome.ts";
import { fitsInAnyOrder } from "./room.ts";
import type { Replica, World } from "./world.ts";

const MOST_WAYS = 12;
/** How many pods the further ways of one question may place. Among many pods, one order is much like another. */
const EFFORT = 200;

/** Way 0 is largest first and way 1 smallest first. The others are shuffles, the same in every run. */
export function arranged(replicas: readonly Replica[], way: number): Replica[] {
  if (way < 2) return inOrder(replicas, way === 0 ? "largest first" : "smallest first");
  const drawn = replicas.map((replica, index) => ({ replica, lot: (Math.sin(way * 997 + index * 61) * 1e4) % 1 }));
  return drawn.sort((a, b) => a.lot - b.lot).map(({ replica }) => replica);
}

export interface Attempt {
  outcome: Outcome;
  /** Those that count against it. */
  failures: Failure[];
}

export interface Worst extends Attempt {
  /** Another way had no failure. */
  isChancy: boolean;
}

const nodesAdded = ({ outcome }: Attempt): number => sum([...outcome.grown.values()].map(({ length }) => length));

/** `scene` is the world that the pods come to. */
export async function worstWay(scene: World, attempt: (way: number) => Promise<Attempt>): Promise<Worst> {
  const first = await attempt(0);
  const fates = [...first.outcome.fates.values()];
  const placed = fates.flatMap((fate) => (fate.kind === "moves" ? [fate.replica.pod] : []));
  const mayFitOtherwise = first.failures.some(({ reason }) => isAboutRoom(reason));
  const isSettled = fates.length === 1 || placed.length === 0 || (!mayFitOtherwise && fitsInAnyOrder(scene, placed));
  const afforded = Math.floor(EFFORT / (fates.length + scene.replicas.size / 100));
  const ways = isSettled ? 1 : Math.max(2, Math.min(MOST_WAYS, afforded));
  let [worst, hasPassed] = [first, first.failures.length === 0];
  for (let way = 1; way < ways; way++) {
    const other = await attempt(way);
    hasPassed ||= other.failures.length === 0;
    if ((other.failures.length - worst.failures.length || nodesAdded(other) - nodesAdded(worst)) > 0) worst = other;
  }
  return { ...worst, isChancy: hasPassed && worst.failures.length > 0 };
}
