// Whether running pods, by landing elsewhere at a restart, can take the last room of a workload that runs none.
import { groupBy } from "../model/collections.ts";
import { accepts, hostName } from "../model/kubernetes/hosts.ts";
import { placePods } from "./changes/add-pods.ts";
import { type Wandering, wander } from "./changes/wander.ts";
import { newPods } from "./new-pods.ts";
import type { Failure } from "./outcome.ts";
import type { Programs } from "./programs/index.ts";
import { failuresAlone, keyOf, keysOf } from "./search.ts";
import { simulate } from "./simulate.ts";
import { surroundingsIn } from "./surroundings.ts";
import type { Replica, World } from "./world.ts";

/** With room for this many times the pods that it wants, a workload is taken to keep room for them. */
const AMPLE = 5;

const WANDERINGS: Wandering[] = [false, true].flatMap((isReversed) =>
  [true, false].map((overlaps) => ({ overlaps, isReversed })),
);

/** They keep its volumes, which may tie it to a zone. */
const copiesOf = (replica: Replica): Replica[] =>
  Array.from({ length: AMPLE }, (_, index) => ({ ...replica, id: `${replica.id} ${index}`, pod: { ...replica.pod } }));

/** The replicas with the pods that admission would give them. One that it refuses stays as it is written. */
async function admittedIn(programs: Programs, world: World, next: readonly Replica[]): Promise<Replica[]> {
  const made = await newPods(programs.apiServer, world, next);
  return next.map((replica, index) => ({ ...replica, pod: made[index]?.pod ?? replica.pod }));
}

/** The pods of those workloads that have little room to spare on the nodes, whatever their quota. */
async function withLittleRoom(programs: Programs, world: World, admitted: readonly Replica[]): Promise<Replica[]> {
  const keys = keysOf(await failuresAlone(programs, world, admitted.flatMap(copiesOf), placePods));
  return admitted.filter((replica) => keys.has(keyOf(replica)));
}

/** The failures of these pods after any of a few rounds of restarts. */
async function crowdedOut(programs: Programs, world: World, admitted: readonly Replica[]): Promise<Failure[]> {
  const wanted = world.hosts.filter(({ node }) => admitted.some(({ pod }) => accepts(node, pod)));
  const names = new Set(wanted.map(hostName));
  const competes = ({ node = "", pod }: Replica): boolean =>
    names.has(node) || wanted.some((host) => accepts(host.node, pod));
  const failures: Failure[] = [];
  for (const wandering of WANDERINGS) {
    const failed = keysOf(failures);
    const left = admitted.filter((one) => !failed.has(keyOf(one)));
    if (left.length === 0) break;
    const moved = await simulate(programs, world, [wander(competes, wandering)]);
    failures.push(...(await failuresAlone(programs, moved.world, left)));
  }
  return failures;
}

/** Of the pods that can start right after a change, those that cannot once running pods have moved. */
export async function crowdedOutBy(
  programs: Programs,
  [before, after]: readonly [World, World],
  next: readonly Replica[],
): Promise<(Failure & { isOlder: boolean })[]> {
  const admitted = await admittedIn(programs, after, next);
  const tight = await withLittleRoom(programs, after, admitted);
  if (tight.length === 0) return [];
  const asBefore = groupBy(await admittedIn(programs, before, tight), keyOf);
  const [then, now] = [surroundingsIn(before), surroundingsIn(after)];
  // Where the change makes no difference, only the scheduler's ties would.
  const exposed = [...groupBy(tight, keyOf)].flatMap(([key, own]) =>
    now(own) === then(asBefore.get(key) ?? []) ? [] : own,
  );
  const failures = await crowdedOut(programs, after, exposed);
  const suspects = [...keysOf(failures)].flatMap((key) => asBefore.get(key) ?? []);
  const anyway = keysOf(await crowdedOut(programs, before, suspects));
  return failures.map((failure) => ({ ...failure, isOlder: anyway.has(keyOf(failure.replica)) }));
}
