import { execa } from "execa";
import { withAbsoluteModule } from "../../loading/custom-policies.ts";
import { nodeArguments } from "../../local/package-files.ts";
import { sortBy } from "../../model/collections.ts";
import { UserError } from "../../model/errors.ts";
import { toYaml } from "../../model/yaml.ts";

export interface RenderedResource {
  type: string;
  name: string;
  inputs: Record<string, unknown>;
}

/** What sandbox/render-main.ts prints as its last line. */
interface Rendered {
  resources?: RenderedResource[];
  failure?: string;
}

function lastLineOf(stdout: string): Rendered {
  try {
    return JSON.parse(stdout.slice(stdout.lastIndexOf("\n") + 1));
  } catch {
    return {};
  }
}

/** Every resource of a first `pulumi up`, from the real program. It needs neither Pulumi's CLI nor Azure. */
export async function renderResources(config: Record<string, unknown>, folder = "."): Promise<RenderedResource[]> {
  const { stdout, stderr, exitCode, signal } = await execa(process.execPath, nodeArguments("sandbox/render-main"), {
    input: JSON.stringify(withAbsoluteModule(config, folder)),
    reject: false,
  });
  const { resources, failure } = lastLineOf(stdout);
  if (resources && exitCode === 0) return sortBy(resources, ({ type, name }) => `${type} ${name}`);
  if (failure) throw new UserError(`The program stopped, so nothing was rendered. ${failure}`);
  const cause = /^.*error\b.*$/im.exec(stderr)?.[0].trim().slice(0, 300) ?? signal ?? `exit code ${exitCode}`;
  throw new UserError(`The program ended without an answer (${cause}). Run \`npm ci\`, and try again.`);
}

/** The Kubernetes objects among them, namespaces first. */
export function kubernetesYaml(resources: readonly RenderedResource[]): string {
  const objects = resources
    .filter(({ type, inputs }) => type.startsWith("kubernetes:") && inputs.kind)
    .map(({ inputs }) => inputs);
  const documents = sortBy(objects, ({ kind }) => (kind === "Namespace" ? "0" : "1")).map(
    ({ apiVersion, kind, metadata, ...rest }) => toYaml({ apiVersion, kind, metadata, ...rest }),
  );
  return documents.join("---\n");
}
