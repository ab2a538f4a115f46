// Custom policies, and stack files that name them.
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { literal, resourceRule } from "../../policies/authoring.ts";
import { stackFile } from "./stacks.ts";

export const refusing = (name, holds, more = {}) => ({
  ...{ type: "validation", name, description: name, action: "deny" },
  resources: [resourceRule("v1", ["pods"], "CREATE")],
  checks: [{ holds, message: literal(`It breaks ${name}.`) }],
  ...more,
});

export const NO_LATEST = refusing("no-latest", '!object.spec.containers.exists(c, c.image.endsWith(":latest"))');

/** `module` is its text, or the list that it exports. */
export function customFile(module, ...settings) {
  const path = stackFile(...settings, { policy: { custom: "policies.ts" } });
  const text = typeof module === "string" ? module : `export default ${JSON.stringify(module)};`;
  writeFileSync(join(dirname(path), "policies.ts"), text);
  return path;
}
