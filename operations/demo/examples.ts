import { readFileSync } from "node:fs";
import yaml from "js-yaml";
import { packageFile } from "../../local/package-files.ts";
import type { KubeObject } from "../../model/kubernetes/objects.ts";
import type { Stack } from "../../model/stack/stack.ts";

/** The example workloads, with this stack's pool label and a namespace of it that may ask for `platform`. */
export function examplesFor({ poolLabel, namespaces }: Stack): KubeObject[] {
  const [shared = "streaming"] = Object.keys(namespaces).filter(
    (name) => !name.endsWith("*") && namespaces[name]?.allow.includes("platform"),
  );
  const text = readFileSync(packageFile("examples/demo/workloads.yaml"), "utf8").replace(
    /example\.com\/pool|streaming/g,
    (word) => JSON.stringify(word === "streaming" ? shared : poolLabel),
  );
  return yaml.loadAll(text) as KubeObject[];
}
