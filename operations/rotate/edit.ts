// Edits the pools in a stack file's text, and keeps its comments and layout.
import { isDeepStrictEqual } from "node:util";
import { isScalar } from "yaml";
import { isRecord } from "../../model/collections.ts";
import { UserError } from "../../model/errors.ts";
import { ownSettings } from "../../model/stack/parse-stack.ts";
import type { PoolEntry } from "../../model/stack/pool.ts";
import { configAsSpelled, readStackYaml } from "../../model/stack/stack-yaml.ts";
import { PROJECT } from "../../model/well-known.ts";
import { spelling } from "../adopt/stack-text.ts";
import { nodeAt, withValue } from "./yaml-splice.ts";

export interface Successor {
  name: string;
  vmSize: string;
  nodes: PoolEntry["nodes"];
  zones?: readonly string[];
  maxPods?: number;
  /** Any other keys of its entry. `null` leaves out one that it would inherit. */
  settings?: Record<string, unknown>;
}

type Entry = Record<string, unknown>;
type Pools = Record<string, Entry>;

const configOf = (text: string): Record<string, unknown> => readStackYaml(text, "The stack file");
const poolsIn = (config: Record<string, unknown>): Pools => (ownSettings(config).pools ?? {}) as Pools;

function entryOf(config: Record<string, unknown>, pool: string): Entry {
  const pools = poolsIn(config);
  const entry = Object.hasOwn(pools, pool) ? pools[pool] : undefined;
  if (!isRecord(entry)) throw new UserError(`The stack file has no pool ${pool}. Name one of its pools.`);
  return entry;
}

function inheriting(entry: Entry, { name: _name, settings, ...own }: Successor): Entry {
  const given = Object.entries({ ...own, ...settings }).filter(([, value]) => value !== undefined);
  const all = { ...entry, state: null, import: null, ...Object.fromEntries(given) };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== null));
}

/** What an entry without the key means. */
const UNWRITTEN: Entry = { state: "active" };

/** Sets one key of a pool, then adds entries below it. The result is read again, and refused unless it means that. */
function edited(text: string, pool: string, key: string, value: unknown, successors: readonly Successor[]): string {
  const config = configOf(text);
  const poolsKey = Object.keys(config).findLast((name) => name === `${PROJECT}:pools` || name === "pools") ?? "";
  const changes = (from: Entry): Pools => ({
    [pool]: { ...from, [key]: value },
    ...Object.fromEntries(successors.map((successor) => [successor.name, inheriting(from, successor)])),
  });
  const wanted = { ...poolsIn(config), ...changes(entryOf(config, pool)) };
  const path = ["config", poolsKey];
  if (isScalar(nodeAt(text, path))) return withValue(text, ["config"], poolsKey, JSON.stringify(wanted));

  // A pool that a merge brings in has no entry of its own to edit.
  const spelled = poolsIn(configAsSpelled(text));
  const set = (into: string, name: string, to: unknown): string =>
    nodeAt(into, [...path, name])
      ? withValue(into, [...path, name], key, to)
      : withValue(into, path, name, { ...spelled[name], [key]: to });
  const written = changes(spelled[pool] ?? {});
  let result = set(text, pool, value);
  for (const { name } of successors.toReversed()) result = withValue(result, path, name, written[name], pool);
  // Pools that copy this one through an anchor must keep what they had.
  for (const [name, entry] of Object.entries(wanted)) {
    if (isDeepStrictEqual(poolsIn(configOf(result))[name]?.[key], entry[key])) continue;
    wanted[name] = { ...entry, [key]: entry[key] ?? UNWRITTEN[key] };
    result = set(result, name, wanted[name][key]);
  }
  if (isDeepStrictEqual(ownSettings(configOf(result)), { ...ownSettings(config), pools: wanted })) return result;
  const entries = Object.entries(written).map(([name, entry]) => `\n  ${name}: ${spelling(entry)}`);
  throw new UserError(
    `The entry of pool ${pool} cannot be edited without changing other settings. Write this by hand:${entries.join("")}`,
  );
}

/** The text with `pool` draining, and its successors below it. They inherit every setting that they do not give. */
export function withSuccessors(text: string, pool: string, successors: readonly Successor[]): string {
  const names = [...Object.keys(poolsIn(configOf(text))), ...successors.map(({ name }) => name)];
  const taken = names.find((name, index) => names.indexOf(name) < index);
  if (taken) throw new UserError(`The stack file already has a pool ${taken}. Give the successor another name.`);
  return edited(text, pool, "state", "draining", successors);
}

export const withNodeCount = (text: string, pool: string, nodes: PoolEntry["nodes"]): string =>
  edited(text, pool, "nodes", nodes, []);
