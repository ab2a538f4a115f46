// Whether running pods, by landing elsewhere at a restart, can take the last room of a workload that runs none.
import { accepts, hostName } from "../model/kubernetes/hosts.ts";
import { workloadKey } from "../model/kubernetes/pods.ts";
import { addPods } from "./changes/add-pods.ts";
import { type Wandering, wander } from "./changes/wander.ts";
import { another } from "./future-pods.ts";
import type { Failure } from "./outcome.ts";
import type { Programs } from "./programs/index.ts";
import { failuresAlone } from "./search.ts";
import { simulate } from "./simulate.ts";
import type { Replica, World } from "./world.ts";

/** With room for this many pods of its own, a workload is taken to keep room for one. */
const AMPLE = 5;

const WANDERINGS: Wandering[] = [false, true].flatMap((isReversed) =>
  [true, false].map((overlaps) => ({ overlaps, isReversed })),
);

const keyOf = ({ workload }: Replica): string => workloadKey(workload);

const copiesOf = (replica: Replica): Replica[] =>
  Array.from({ length: AMPLE }, (_, index) => another(replica, `spare-${index}`));

/** The pods of those workloads that have little room to spare. */
export async function withLittleRoom(programs: Programs, world: World, next: readonly Replica[]): Promise<Replica[]> {
  const oneEach = new Map(next.map((replica) => [keyOf(replica), replica]));
  const short = await failuresAlone(programs, world, [...oneEach.values()].flatMap(copiesOf));
  const keys = new Set(short.flatMap(({ kind, replica }) => (kind === "stranded" ? keyOf(replica) : [])));
  return next.filter((replica) => keys.has(keyOf(replica)));
}

/** The failures of `next` after any of a few rounds of restarts. */
export async function crowdedOut(programs: Programs, world: World, next: readonly Replica[]): Promise<Failure[]> {
  if (next.length === 0) return [];
  const { replicas } = (await simulate(programs, world, [addPods(next)])).world;
  const admitted = next.map(({ id, pod }) => replicas.get(id)?.pod ?? pod);
  const wanted = world.hosts.filter(({ node }) => admitted.some((pod) => accepts(node, pod)));
  const names = new Set(wanted.map(hostName));
  const competes = ({ node = "", pod }: Replica): boolean =>
    names.has(node) || wanted.some((host) => accepts(host.node, pod));
  const failures: Failure[] = [];
  for (const wandering of WANDERINGS) {
    const left = next.filter((one) => !failures.some(({ replica }) => keyOf(replica) === keyOf(one)));
    if (left.length === 0) break;
    const moved = await simulate(programs, world, [wander(competes, wandering)]);
    failures.push(...(await failuresAlone(programs, moved.world, left)));
  }
  return failures;
}
