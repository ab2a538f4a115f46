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
import { dirname, join } from "node:path";
import { withAbsoluteModule } from "../loading/custom-policies.ts";
import { moduleFile, NODE_FLAGS, packageFile } from "../local/package-files.ts";
import { isRecord } from "../model/collections.ts";
import { parseStack } from "../model/stack/parse-stack.ts";
import { stackFileText } from "../model/stack/stack-bytes.ts";
import { configAsSpelled, readStackYaml } from "../model/stack/stack-yaml.ts";
import { fromYaml, toYaml } from "../model/yaml.ts";
import { FILE } from "./record.ts";
import { editAzureState } from "./standins/azure-state.ts";

const inProject = (dir: string, file = ""): string => join(dir, "project", file);

interface Project {
  main: string;
  runtime: { options: { nodeargs?: string } };
}

/** The real Pulumi.yaml, pointed at the real program. */
export function writeProject(dir: string): void {
  const project = fromYaml(readFileSync(packageFile("Pulumi.yaml"), "utf8")) as Project;
  project.main = moduleFile("index");
  if (NODE_FLAGS.length === 0) delete project.runtime.options.nodeargs;
  mkdirSync(inProject(dir), { recursive: true });
  writeFileSync(inProject(dir, "Pulumi.yaml"), toYaml(project));
}

function stackCopy(dir: string): string {
  return inProject(
    dir,
    readdirSync(inProject(dir)).find((file) => /^Pulumi\..+\.yaml$/.test(file)),
  );
}

/** Gives the sandbox's stack the config of a file in `folder`, as spelled. Secrets stay behind: we lack their key. */
export function copyStackText(dir: string, text: string, folder: string): void {
  const { encryptionsalt } = fromYaml(readFileSync(stackCopy(dir), "utf8")) as { encryptionsalt?: string };
  const config = withAbsoluteModule(configAsSpelled(text), folder);
  const settings = Object.entries(config).filter(([, value]) => !(isRecord(value) && "secure" in value));
  writeFileSync(stackCopy(dir), toYaml({ encryptionsalt, config: Object.fromEntries(settings) }));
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
  const text = stackFileText(bytes, path);
  readStackYaml(text, path);
  copyStackText(dir, text, dirname(path));
  writeFileSync(inProject(dir, FILE.lastCopied), bytes);
}

/** From now on, each `pulumi` in the sandbox first picks up edits to this file. With no path, it follows none. */
export function follow(dir: string, path?: string): void {
  rmSync(inProject(dir, FILE.followed), { force: true });
  if (path) symlinkSync(path, inProject(dir, FILE.followed));
  copyFollowedFile(dir);
}
