// Rules for Azure tags. https://learn.microsoft.com/azure/azure-resource-manager/management/tag-resources
import { agentPoolProperties, TAG } from "../../azure/agent-pool.ts";
import type { Labels } from "../../kubernetes/objects.ts";
import type { Pool } from "../pool.ts";
import { type Path, type Problem, warning } from "../problems.ts";
import { firstSystemPool, type Stack } from "../stack.ts";
import { refusal } from "./refusal.ts";

const MOST_TAGS = 50;

function* names(path: Path, tags: Labels, inherited: Labels): Iterable<Problem> {
  const all = Object.keys({ ...inherited, ...tags });
  for (const [name, value] of Object.entries(tags)) {
    const at = [...path, name];
    const first = all.find((other) => other.toLowerCase() === name.toLowerCase());
    if (first !== name) {
      yield warning(at, value, `Azure takes it for the tag ${first}, and keeps only one`, "Spell the two alike");
    }
    if (Object.values<string>(TAG).includes(name.toLowerCase())) {
      yield warning(at, value, "the stack sets this tag on pools itself, and acts on it", "Remove it");
    } else if (/^(microsoft|azure|windows)/i.test(name)) {
      yield warning(at, value, "Azure may refuse a name that starts with microsoft, azure or windows", "Rename it");
    }
  }
}

function countOn(stack: Stack, pool: Pool): number {
  const tags =
    pool.provisioner === "nap" ? { ...stack.cluster.tags, ...pool.tags } : agentPoolProperties(stack, pool).tags;
  // The pool that a cluster is created with keeps the tag that says so.
  const isInline = !stack.cluster.adopted && pool === firstSystemPool(stack);
  return Object.keys(tags ?? {}).length + (isInline ? 1 : 0);
}

function* counts(stack: Stack): Iterable<Problem> {
  const own = Object.keys(stack.cluster.tags).length;
  if (own > MOST_TAGS) {
    yield refusal(["cluster", "tags"], undefined, `these are ${own} tags, and Azure takes ${MOST_TAGS}`, "Remove some");
    return;
  }
  for (const pool of stack.pools.filter((one) => countOn(stack, one) > MOST_TAGS)) {
    const rule = `with the cluster's and the stack's own it has ${countOn(stack, pool)} tags, and Azure takes ${MOST_TAGS}`;
    // A pool that runs proves nothing here, since the next update adds the tags.
    yield refusal(["pools", pool.name, "tags"], undefined, rule, "Remove some here or in cluster.tags");
  }
}

export function tagProblems(stack: Stack): Problem[] {
  return [
    ...names(["cluster", "tags"], stack.cluster.tags, {}),
    ...stack.pools.flatMap(({ name, tags }) => [...names(["pools", name, "tags"], tags, stack.cluster.tags)]),
    ...counts(stack),
  ];
}
