// The sandbox's own copy of the Pulumi project. Pulumi rewrites stack files, so it never gets the user's.
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { isMap, isScalar, parse, stringify } from "yaml";
import { moduleFile, NODE_FLAGS, packageFile } from "../local/package-files.ts";
import { parseStack } from "../model/stack/parse-stack.ts";
import { readStackYaml, stackDocument } from "../model/stack/stack-yaml.ts";
import { decodeText } from "../model/text.ts";
import { FILE } from "./record.ts";
import { editAzureState } from "./standins/azure-state.ts";

const inProject = (dir: string, file = ""): string => join(dir, "project", file);

/** The real Pulumi.yaml, pointed at the real program. */
export function writeProject(dir: string): void {
  const project = parse(readFileSync(packageFile("Pulumi.yaml"), "utf8"));
  project.main = moduleFile("index");
  if (NODE_FLAGS.length === 0) delete project.runtime.options.nodeargs;
  mkdirSync(inProject(dir), { recursive: true });
  writeFileSync(inProject(dir, "Pulumi.yaml"), stringify(project));
}

function stackCopy(dir: string): string {
  return inProject(
    dir,
    readdirSync(inProject(dir)).find((file) => /^Pulumi\..+\.yaml$/.test(file)),
  );
}

/** Gives the sandbox's stack this file's config, spelled as it is there. Secrets stay behind: we lack their key. */
export function copyStackText(dir: string, text: string): void {
  const document = stackDocument(text);
  for (const key of ["secretsprovider", "encryptedkey", "environment"]) document.delete(key);
  document.set("encryptionsalt", parse(readFileSync(stackCopy(dir), "utf8")).encryptionsalt);
  const config = document.get("config");
  if (isMap(config))
    config.items = config.items.filter(({ value }) => !isMap(value) || !isScalar(value.get("secure", true)));
  writeFileSync(stackCopy(dir), document.toString());
  try {
    const { vmSizes, cluster } = parseStack(readStackYaml(text, "")).stack;
    editAzureState(dir, (state) =>
      Object.assign(state, { subscription: { vmSizes, allowsAutoscalerWithNap: cluster.allowAutoscalerWithNap } }),
    );
  } catch {
    // The program reports a wrong file itself.
  }
}

export function followedFile(dir: string): string | undefined {
  return existsSync(inProject(dir, FILE.followed)) ? readlinkSync(inProject(dir, FILE.followed)) : undefined;
}

export function copyFollowedFile(dir: string): void {
  const path = followedFile(dir);
  if (!path) return;
  const bytes = readFileSync(path);
  readStackYaml(decodeText(bytes), path);
  copyStackText(dir, decodeText(bytes));
  writeFileSync(inProject(dir, FILE.lastCopied), bytes);
}

/** From now on, each `pulumi` in the sandbox first picks up edits to this file. With no path, it follows none. */
export function follow(dir: string, path?: string): void {
  rmSync(inProject(dir, FILE.followed), { force: true });
  if (path) symlinkSync(path, inProject(dir, FILE.followed));
  copyFollowedFile(dir);
}
