import { Document, visit } from "yaml";
import { nameOfSource, readDocuments } from "../../kube/documents.ts";
import type { LivePool } from "../../model/agent-pool.ts";
import {
  type Description,
  descriptionsIn,
  fieldOf,
  isCluster,
  isPool,
  namesIn,
  poolIn,
} from "../../model/azure-description.ts";
import { UserError } from "../../model/errors.ts";
import type { Finding } from "../../model/findings.ts";
import { parseStack } from "../../model/parse-stack.ts";
import { StackFileError } from "../../model/problems.ts";
import { readStackYaml } from "../../model/stack-yaml.ts";
import { plural } from "../../model/text.ts";
import { DEFAULT_POOL_LABEL, PROJECT } from "../../model/well-known.ts";
import { finding, type Result, result } from "../result.ts";
import { problemFindings } from "../validate.ts";
import { guessRole, poolEntry, whyUnmanageable } from "./pool-entry.ts";

const SHOW = "`az aks show -g GROUP -n NAME -o json`";

async function readDescriptions(paths: readonly string[]): Promise<{ cluster: Description; listed: Description[] }> {
  const all: Description[] = [];
  for (const path of paths) {
    const known = descriptionsIn(await readDocuments(path)).filter(
      (description) => isCluster(description) || isPool(description),
    );
    if (known.length === 0)
      throw new UserError(
        `${nameOfSource(path)} describes no AKS cluster or pool. Save the output of ${SHOW} or \`az aks nodepool list\`.`,
      );
    all.push(...known);
  }
  const [cluster, ...others] = all.filter(isCluster);
  if (!cluster)
    throw new UserError(
      `The files describe pools but not their cluster, whose region and version are needed. Add the output of ${SHOW}.`,
    );
  if (others.some(({ id }) => id !== cluster.id))
    throw new UserError(
      `The files describe several clusters, and a stack has one. Pass the output of ${SHOW} for that one.`,
    );
  return { cluster, listed: all.filter((description) => !isCluster(description)) };
}

function clusterNotes(cluster: Description, listed: readonly Description[]): Finding[] {
  const about = { name: String(cluster.name) };
  const channel = fieldOf<string>(cluster, "autoUpgradeProfile", "upgradeChannel");
  const strangers = listed.filter(
    (pool) => (namesIn(pool).name ?? about.name).toLowerCase() !== about.name.toLowerCase(),
  );
  return [
    finding(
      "info",
      "not-managed",
      about,
      "Its network, identity, sign-in, add-ons, upgrade channel and maintenance windows stay as they are.",
    ),
    ...(channel === "stable" || channel === "rapid"
      ? [
          finding(
            "warning",
            "not-managed",
            about,
            `Its ${channel} channel moves the minor version. Switch it to patch, or keep kubernetesVersion in step by hand.`,
          ),
        ]
      : []),
    ...(fieldOf(cluster, "networkProfile", "networkPlugin") === "kubenet"
      ? [
          finding(
            "warning",
            "not-managed",
            about,
            "It uses kubenet, so it cannot have NAP pools until it is migrated outside Pulumi.",
          ),
        ]
      : []),
    ...strangers.map((pool) =>
      finding(
        "warning",
        "other-cluster",
        { name: String(pool.name) },
        `Its id names cluster ${namesIn(pool).name}. Check that the files belong together.`,
      ),
    ),
  ];
}

function stackText(config: object, notes: readonly Finding[]): string {
  const document = new Document({ config });
  visit(document, {
    Seq(_, list) {
      list.flow = true;
    },
  });
  const steps = [
    "Written by `adopt`. Check the guesses below, run `pulumi up` to import, then remove `importing`.",
    ...notes.map(({ name, message }) => `${name}: ${message}`),
  ];
  document.commentBefore = steps.map((line) => ` ${line.replace(/\s+/g, " ")}`).join("\n");
  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}

function problemsIn(text: string): Finding[] {
  try {
    return problemFindings(parseStack(readStackYaml(text, "The new stack file")).warnings);
  } catch (error) {
    if (error instanceof StackFileError) return problemFindings(error.problems);
    throw error;
  }
}

export async function adopt(
  paths: readonly string[],
  poolLabel = DEFAULT_POOL_LABEL,
): Promise<{ text: string; outcome: Result }> {
  const { cluster, listed } = await readDescriptions(paths);
  const described = [...(fieldOf<Description[]>(cluster, "agentPoolProfiles") ?? []), ...listed].map(poolIn);
  const pools: LivePool[] = [...new Map(described.map((pool) => [pool.name, pool])).values()];
  const version = String(fieldOf(cluster, "kubernetesVersion"));
  const notes = clusterNotes(cluster, listed);
  const entries: Record<string, object> = {};
  for (const [index, pool] of pools.entries()) {
    const why = whyUnmanageable(pool);
    if (why) {
      notes.push(finding("warning", "not-managed", pool, `It is left alone: ${why}.`));
      continue;
    }
    const { role, because } = guessRole(pool, poolLabel, index === 0);
    notes.push(finding("info", "guessed", pool, `Role ${role}, because ${because}.`));
    entries[pool.name] = poolEntry(pool, role, poolLabel, version);
  }
  const tier = fieldOf<string>(cluster, "sku", "tier") ?? "Free";
  const settings = {
    cluster: {
      name: cluster.name,
      resourceGroup: fieldOf(cluster, "resourceGroup") ?? namesIn(cluster).resourceGroup,
      kubernetesVersion: version,
      tier: tier === "Paid" ? "Standard" : tier,
      tags: fieldOf(cluster, "tags"),
      adopted: { importing: true },
    },
    poolLabel: poolLabel === DEFAULT_POOL_LABEL ? undefined : poolLabel,
    pools: entries,
    policy: { mode: "audit" },
  };
  const config = {
    "azure-native:location": cluster.location,
    ...Object.fromEntries(Object.entries(settings).map(([key, value]) => [`${PROJECT}:${key}`, value])),
  };
  const text = stackText(config, notes);
  const summary = `The stack file imports cluster ${cluster.name} and ${Object.keys(entries).length} of its ${plural(pools.length, "pool")}, with policies in audit.`;
  return { text, outcome: result({ summary, findings: [...notes, ...problemsIn(text)] }) };
}
