// Takes out of a draft whatever a stack file cannot hold. The rules say what that is, so none is repeated here.
import { parseStack } from "../../model/stack/parse-stack.ts";
import { UPGRADE_KEYS } from "../../model/stack/pool.ts";
import { type Problem, StackFileError } from "../../model/stack/problems.ts";
import { makesFileInvalid } from "../../model/stack/rules/refusal.ts";
import type { Stack } from "../../model/stack/stack.ts";
import { readStackYaml } from "../../model/stack/stack-yaml.ts";
import { configOf, type Draft } from "./draft.ts";
import { stackText } from "./stack-text.ts";

export interface Settled {
  /** Absent if the file is still not valid. */
  stack?: Stack;
  problems: readonly Problem[];
}

/** Without one of these a pool is at most updated. Without any other key, Azure would refuse it or replace it. */
const DISPENSABLE = [...UPGRADE_KEYS, "osSku", "osDiskSizeGB", "osDiskType", "subnetId"];

/** Goes through the text, so that the stack is what a reader of the file gets. */
function read(draft: Draft): Settled {
  try {
    const { stack, warnings } = parseStack(readStackYaml(stackText(configOf(draft), []), "The new stack file"));
    return { stack, problems: warnings };
  } catch (error) {
    if (error instanceof StackFileError) return { problems: error.problems };
    throw error;
  }
}

const removeFrom = (map: Record<string, unknown> | undefined, key: string): boolean =>
  map?.[key] !== undefined && delete map[key];

/** Says whether it could. */
function takeOut(draft: Draft, problem: Problem): boolean {
  const { path, rule } = problem;
  const [section, name = "", key = "", item = ""] = path.map(String);
  if (section === "cluster") return name === "tags" && removeFrom(draft.cluster.tags, key);
  const entry = section === "pools" ? draft.pools.get(name)?.entry : undefined;
  // Which of too many tags can go is for their owner to say.
  if (!entry || (key === "tags" && path.length === 3 && !makesFileInvalid(problem))) return false;
  const removed =
    key === "labels" || key === "tags"
      ? removeFrom(entry[key], item)
      : key === "taints"
        ? entry.taints.splice(Number(item), 1).length > 0
        : DISPENSABLE.includes(key) && removeFrom(entry, key);
  if (removed) return true;
  draft.leftAlone.set(name, `a stack file cannot hold its ${key || "name"} (${rule})`);
  return draft.pools.delete(name);
}

export function settle(draft: Draft): Settled {
  for (;;) {
    const settled = read(draft);
    // One at a time, since each removal can shift or cure the other problems.
    if (!settled.problems.some((problem) => problem.severity === "error" && takeOut(draft, problem))) return settled;
  }
}
