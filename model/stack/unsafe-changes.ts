// Changes that would destroy a pool or the cluster, or that Azure would refuse. The program's gate and `plan` share them.

import type { AgentPoolProperties } from "../azure/agent-pool.ts";
import type { Finding } from "../findings.ts";
import { type Pod, qualifiedName } from "../kubernetes/objects.ts";
import { plural } from "../text.ts";
import type { Pool } from "./pool.ts";
import type { Stack } from "./stack.ts";

type Property = keyof AgentPoolProperties;

/** Pulumi previews a change to these as an update, and Azure answers PropertyChangeNotAllowed. */
const CREATE_ONLY: Property[] = [
  "availabilityZones",
  "maxPods",
  "osDiskSizeGB",
  "osDiskType",
  "osType",
  "scaleSetEvictionPolicy",
  "scaleSetPriority",
  "spotMaxPrice",
  "vnetSubnetID",
];

/** What leaving a property out means. Others keep whatever Azure chose. */
const WHEN_OMITTED: Partial<Record<Property, string>> = { availabilityZones: "none", scaleSetPriority: "Regular" };

function shown(pool: AgentPoolProperties, property: Property): string | undefined {
  const value = pool[property];
  return (Array.isArray(value) ? value.toSorted().join(",") : value?.toString()) || WHEN_OMITTED[property];
}

function changeTo(property: Property, before: AgentPoolProperties, after: AgentPoolProperties): string | undefined {
  const [from, to] = [shown(before, property), shown(after, property)];
  if (to === undefined || from?.toLowerCase() === to.toLowerCase()) return undefined;
  return property === "vnetSubnetID" ? "the subnet" : `${property} from ${from ?? "Azure's default"} to ${to}`;
}

/** The create-only properties that both sides give one value, though perhaps in another case or order. */
export function equivalentProperties(before: AgentPoolProperties, after: AgentPoolProperties): Property[] {
  return (["vmSize", ...CREATE_ONLY] as const).filter(
    (property) => after[property] !== undefined && !changeTo(property, before, after),
  );
}

const SAFE_WAY = "Add a pool with a new name and the same label, then retire this one (docs/decommission.md).";

export function poolReplacement(name: string, change: string): Finding {
  const message = `Changing ${change} would delete pool ${name} and then create it again. ${SAFE_WAY}`;
  return { rule: "pool-replaced", severity: "error", name, message };
}

export function unsafePoolChanges(name: string, before: AgentPoolProperties, after: AgentPoolProperties): Finding[] {
  const resized = changeTo("vmSize", before, after);
  const refused = CREATE_ONLY.flatMap((property) => changeTo(property, before, after) ?? []).map((change): Finding => {
    const message = `Azure refuses to change ${change} on pool ${name}, though a preview shows an update. ${SAFE_WAY}`;
    return { rule: "create-only-change", severity: "error", name, message };
  });
  return [...(resized ? [poolReplacement(name, resized)] : []), ...refused];
}

export function clusterReplacement(name: string, change: string): Finding {
  const safeWay = "Undo it. To move, create a second stack, migrate the workloads, and then destroy this one.";
  const message = `Changing ${change} would delete the cluster and then create it again. ${safeWay}`;
  return { rule: "cluster-replaced", severity: "error", name, message };
}

/** As `clusterReplacement`, when Azure has no cluster under the names that the state remembers. */
export function abandonedStart(name: string, first: string, changes: readonly string[]): Finding {
  const message =
    `This stack was begun for ${first}, a cluster that Azure does not have, and the file changes ${changes.join(" and ")}. ` +
    "Undo that, or start afresh: `pulumi state unprotect --all`, `pulumi destroy`, `pulumi up`. " +
    "The destroy deletes what the stack has made so far, its resource group and all in it included.";
  return { rule: "cluster-replaced", severity: "error", name, message };
}

/** A `why` for `undrainedDeletion`, unless there are no pods. */
export function stillRuns(pods: readonly Pod[]): string | undefined {
  if (pods.length === 0) return undefined;
  return `it still runs ${plural(pods.length, "pod")}, such as ${pods.slice(0, 5).map(qualifiedName).join(", ")}`;
}

export function undrainedDeletion(name: string, why: string): Finding {
  const safeWay = `Keep its entry, with \`state: draining\`, and run \`pulumi up\`; empty it with \`retire ${name} --drain\`; then remove the entry.`;
  return {
    rule: "pool-not-drained",
    severity: "error",
    name,
    message: `Pool ${name} would be deleted, but ${why}. ${safeWay}`,
  };
}

export const NAP_REMOVAL =
  "Give its entry `state: draining` and run `pulumi up`. Then remove the entry, and NAP evicts its pods within their budgets.";

export function activeNapDeletion(name: string): Finding {
  return {
    rule: "pool-not-drained",
    severity: "error",
    name,
    message: `Pool ${name} would be deleted, but it is active. ${NAP_REMOVAL}`,
  };
}

/** Takes the owner tag off a pool, after which it counts as made by hand. */
function disowning({ resourceGroup, name }: Pick<Stack["cluster"], "resourceGroup" | "name">, pool: string): string {
  return `\`az aks nodepool update -g ${resourceGroup} --cluster-name ${name} -n ${pool} --tags ""\``;
}

const IF_NOT_IN_STATE = "If `pulumi stack --show-urns` does not list it, it is left from a lost state";

/** As `undrainedDeletion`, for a pool known by its mark alone. On an adopted cluster that may be a lost state's. */
export function missingPool({ cluster }: Stack, pool: Pick<Pool, "name" | "provisioner">, why: string): Finding {
  const found = pool.provisioner === "nap" ? activeNapDeletion(pool.name) : undrainedDeletion(pool.name, why);
  if (!cluster.adopted) return found;
  const way =
    pool.provisioner === "nap"
      ? "give it an entry with `provisioner: nap`, in a file without `importing`"
      : `clear its tags with ${disowning(cluster, pool.name)}, and it is left alone`;
  return { ...found, message: `${found.message} ${IF_NOT_IN_STATE}: ${way}.` };
}

export function alreadyManaged({ cluster }: Stack, name: string): Finding {
  const message =
    "It bears this stack's owner tag, and importing a pool that the stack manages would replace it. Remove its `import` key. " +
    `${IF_NOT_IN_STATE}: keep the key, and clear its tags with ${disowning(cluster, name)}.`;
  return { rule: "pool-already-managed", severity: "error", name, message };
}

/** How the program words a refusal, and how `plan` finds it again among Pulumi's diagnostics. */
export function refusalText(findings: readonly Finding[]): string {
  return findings.map(({ rule, name, message }) => `Refused (${rule}, ${name}): ${message}`).join("\n");
}

export function refusalsIn(text: string): Finding[] {
  return [...text.matchAll(/Refused \(([a-z-]+), ([\w-]+)\): (.+)/g)].map(([, rule = "", name, message = ""]) => ({
    rule,
    severity: "error",
    name,
    message,
  }));
}
