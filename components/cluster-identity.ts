// What the state remembers of the cluster that it stands for, so that an edited file cannot replace that cluster.
import * as pulumi from "@pulumi/pulumi";
import { RandomString, type RandomStringArgs } from "@pulumi/random";
import type { Finding } from "../model/findings.ts";
import type { Stack } from "../model/stack/stack.ts";
import { clusterReplacement } from "../model/stack/unsafe-changes.ts";
import { reimportedPools } from "./agent-pool-plans.ts";
import { refuse } from "./gate.ts";
import type { LiveCluster } from "./live-cluster.ts";
import { type Transform, transformed } from "./transform.ts";

type Facts = Record<string, string>;

function placeOf({ cluster, location }: Stack, { subscriptionId }: LiveCluster): Facts {
  return {
    subscription: subscriptionId,
    resourceGroup: cluster.resourceGroup.toLowerCase(),
    name: cluster.name.toLowerCase(),
    origin: cluster.adopted ? "adopted" : "created",
    location,
  };
}

/** A cluster that the stack created shows how it was spelled then, in the name of its node resource group. */
function firstSpelling({ cluster: { resourceGroup, name, adopted } }: Stack, live: LiveCluster): Facts {
  const [prefix, shown = ""] = [`MC_${resourceGroup}_${name}_`, live.cluster?.nodeResourceGroup];
  if (adopted || !shown.toLowerCase().startsWith(prefix.toLowerCase())) return { resourceGroup, name };
  const both = shown.slice("MC_".length, prefix.length - 1);
  return { resourceGroup: both.slice(0, resourceGroup.length), name: both.slice(resourceGroup.length + 1) };
}

function replacements(cluster: string, first: Facts | undefined, now: Facts): Finding[] {
  return Object.entries(now)
    .filter(([key, value]) => first && first[key] !== value)
    .map(([key, value]) => clusterReplacement(cluster, `the ${key} from ${first?.[key]} to ${value}`));
}

function alreadyManaged(name: string): Finding {
  const message = "This stack manages it already, and importing it again would delete it. Remove its `import` key.";
  return { rule: "pool-already-managed", severity: "error", name, message };
}

export interface ClusterIdentity {
  suffix: RandomString;
  /** Never resolves if the file has left what the state remembers, so nothing that waits for it is registered. */
  resourceGroupName: pulumi.Output<string>;
}

/** A program cannot read its state, but it can read back the inputs that it tells Pulumi to ignore. */
export function rememberCluster(
  name: string,
  { stack, live, transform }: { stack: Stack; live: LiveCluster; transform?: Transform<RandomStringArgs> },
  parent: pulumi.Resource,
): ClusterIdentity {
  const remembering = (): pulumi.CustomResourceOptions => ({ parent, ignoreChanges: ["keepers"] });
  const [place, reimported, { cluster }] = [placeOf(stack, live), reimportedPools(stack, live), stack];
  const suffixArgs = { length: 6, special: false, upper: false, keepers: { ...place, imports: reimported.join() } };
  const suffix = new RandomString(...transformed(transform, name, suffixArgs, remembering()));
  // Under another name Azure finds no cluster, and it would pass for new.
  const samePlace = suffix.keepers.apply((first) => {
    const imports = first?.imports?.split(",") ?? [];
    const moved = replacements(cluster.name, first, place);
    refuse(moved.length > 0 ? moved : reimported.filter((pool) => !imports.includes(pool)).map(alreadyManaged));
    return firstSpelling(stack, live);
  });
  // Azure ignores case and Pulumi does not: it would delete the very cluster that it takes for the new one.
  const spelling = new RandomString(`${name}-spelling`, { length: 1, keepers: samePlace }, remembering());
  const resourceGroupName = pulumi.all([samePlace, spelling.keepers]).apply(([, first]) => {
    refuse(replacements(cluster.name, first, { resourceGroup: cluster.resourceGroup, name: cluster.name }));
    return cluster.resourceGroup;
  });
  return { suffix, resourceGroupName };
}
