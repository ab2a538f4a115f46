import { existsSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { valueAt } from "../model/collections.ts";
import { fromYaml } from "../model/yaml.ts";

/** Where the project around a folder keeps its stack files. Pulumi does not tell a program which file it read. */
export function stackFileFolder(start: string): string {
  for (let folder = start; ; folder = dirname(folder)) {
    const project = ["Pulumi.yaml", "Pulumi.yml"].map((name) => join(folder, name)).find(existsSync);
    if (project)
      return resolve(folder, String(valueAt(fromYaml(readFileSync(project, "utf8")), ["stackConfigDir"]) ?? "."));
    if (folder === dirname(folder)) return start;
  }
}
