// Reads a preview from a file, which may be of any stack.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { nameOfSource, readOutput } from "../kube/documents.ts";
import { isRecord } from "../model/collections.ts";
import { UserError } from "../model/errors.ts";
import { PROJECT } from "../model/well-known.ts";
import { fromYaml } from "../model/yaml.ts";
import { type Preview, readPreview } from "./pulumi-preview.ts";
import { type StackFile, stackNameOf } from "./stack-file.ts";

/** A program that uses this package as a library has a project name of its own. */
function projectsBeside(stackFile: string): string[] {
  return ["Pulumi.yaml", "Pulumi.yml"].flatMap((file) => {
    try {
      const project = fromYaml(readFileSync(join(dirname(stackFile), file), "utf8"));
      return isRecord(project) && typeof project.name === "string" ? [project.name] : [];
    } catch {
      return [];
    }
  });
}

export async function readSavedPreview(path: string, file: StackFile): Promise<Preview> {
  const [source, { documents, failures }] = [nameOfSource(path), await readOutput(path)];
  if (documents.filter((document) => isRecord(document) && "steps" in document).length > 1)
    throw new UserError(
      `${source} holds several previews. Save only one, with \`pulumi preview --json > preview.json\`.`,
    );
  const preview = readPreview(documents.at(-1), source, {
    projects: [...projectsBeside(file.path), PROJECT],
    stack: stackNameOf(file.path),
    cluster: file.stack.cluster.name,
  });
  // Pulumi reports some failures on stderr alone.
  return preview.errors.length > 0 ? preview : { ...preview, errors: failures };
}
