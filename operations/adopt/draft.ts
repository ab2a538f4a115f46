// A stack file with every live value that it has a key for, valid or not.
import { type LivePool, TAG } from "../../model/azure/agent-pool.ts";
import { type Description, fieldOf, isStopped, mapIn, namesIn, poolIn } from "../../model/azure/azure-description.ts";
import { LOCATION_KEY } from "../../model/azure/regions.ts";
import { findVmSize } from "../../model/azure/vm-sizes.ts";
import type { Finding } from "../../model/findings.ts";
import type { Labels } from "../../model/kubernetes/objects.ts";
import { readsAsSecret } from "../../model/stack/schema/scalars.ts";
import { DEFAULT_POOL_LABEL, PROJECT } from "../../model/well-known.ts";
import { finding } from "../result.ts";
import { addOnKeysOf, addOnNotes } from "./add-on-keys.ts";
import { type Entry, poolEntry } from "./pool-entry.ts";
import { type Casting, guessRole, withLabels } from "./roles.ts";

export interface Draft {
  location: unknown;
  poolLabel: string;
  cluster: Record<string, unknown> & { tags?: Labels };
  pools: Map<string, { casting: Casting; entry: Entry }>;
  /** Why, by pool name. */
  leftAlone: Map<string, string>;
  notes: Finding[];
}

function whyUnmanageable({ type, osType, mode, vmSize = "", tags }: LivePool, owner: string): string | undefined {
  if (type && type !== "VirtualMachineScaleSets") return `it is of type ${type}, and only scale sets are managed`;
  if (osType === "Windows") return "it runs Windows";
  if (mode && mode !== "System" && mode !== "User") return `it is in ${mode} mode`;
  if (tags?.[TAG.owner] && tags[TAG.owner] !== owner) return `its ${TAG.owner} tag names ${tags[TAG.owner]}`;
  // A file cannot do without its system pool, so that size is guessed.
  return findVmSize(vmSize) || (vmSize && mode === "System")
    ? undefined
    : `its size ${vmSize} is unknown; describe that under aks-platform:vmSizes and add the pool by hand`;
}

const STOPPED = "it is stopped, so its node count is not the real one; start it, and run `adopt` again";

export function draftOf(cluster: Description, described: readonly Description[], poolLabel: string): Draft {
  const resourceGroup = fieldOf(cluster, "resourceGroup") ?? namesIn(cluster).resourceGroup;
  const owner = `${resourceGroup}/${cluster.name}`.toLowerCase();
  const leftAlone = new Map<string, string>();
  const guesses = described.flatMap((description, index) => {
    const pool = poolIn(description);
    const why = isStopped(description) ? STOPPED : whyUnmanageable(pool, owner);
    if (why) leftAlone.set(pool.name, why);
    return why ? [] : [{ pool, ...guessRole(pool, poolLabel, index === 0) }];
  });
  const tier = fieldOf<string>(cluster, "sku", "tier") ?? "Free";
  return {
    location: cluster.location,
    poolLabel,
    cluster: {
      name: cluster.name,
      resourceGroup,
      kubernetesVersion: String(fieldOf(cluster, "kubernetesVersion")),
      tier: tier === "Paid" ? "Standard" : tier,
      tags: mapIn(cluster, "tags"),
      ...addOnKeysOf(cluster),
      adopted: { importing: true },
    },
    pools: new Map(
      withLabels(guesses, poolLabel).map((casting) => [
        casting.pool.name,
        { casting, entry: poolEntry(casting, cluster, poolLabel) },
      ]),
    ),
    leftAlone,
    notes: addOnNotes(cluster),
  };
}

/** By name. Most sizes have their vCPUs in their name, and 4 GiB for each. */
function guessedSizes({ pools }: Draft): Map<string, { cpu: number; memoryGiB: number }> {
  const unknown = [...pools.values()].map(({ entry }) => String(entry.vmSize)).filter((size) => !findVmSize(size));
  return new Map(
    unknown.map((size) => {
      const cpu = Number(/[1-9]\d{0,2}/.exec(size)?.[0] ?? 4);
      return [size, { cpu, memoryGiB: 4 * cpu }];
    }),
  );
}

export function notesOn(draft: Draft): Finding[] {
  return [
    ...draft.notes,
    ...[...draft.leftAlone].map(([name, why]) =>
      finding("warning", "not-managed", { name }, `It is left alone: ${why}.`),
    ),
    ...[...draft.pools].map(([name, { casting }]) =>
      finding("info", "guessed", { name }, `Role ${casting.role}, because ${casting.because}.`),
    ),
    ...[...guessedSizes(draft).keys()].map((name) =>
      finding("warning", "guessed", { name }, "This size is unknown. Correct its figures under aks-platform:vmSizes."),
    ),
  ];
}

/** An empty map is left out, and one that Pulumi would try to decrypt gets a second key. */
function written(map: Labels = {}): Labels | undefined {
  if (readsAsSecret(map)) return { ...map, "managed-by": PROJECT };
  return Object.keys(map).length > 0 ? map : undefined;
}

export function configOf(draft: Draft): Record<string, unknown> {
  const { location, poolLabel, cluster, pools } = draft;
  const sizes = guessedSizes(draft);
  const settings = {
    cluster: { ...cluster, tags: written(cluster.tags) },
    poolLabel: poolLabel === DEFAULT_POOL_LABEL ? undefined : poolLabel,
    pools: Object.fromEntries(
      [...pools].map(([name, { entry }]) => [
        name,
        { ...entry, labels: written(entry.labels), tags: written(entry.tags) },
      ]),
    ),
    vmSizes: sizes.size > 0 ? Object.fromEntries(sizes) : undefined,
    policy: { mode: "audit" },
  };
  return {
    [LOCATION_KEY]: location,
    ...Object.fromEntries(Object.entries(settings).map(([key, value]) => [`${PROJECT}:${key}`, value])),
  };
}
