// The policies of the shipped prod stack as files, so that a pull request shows what it does to their CEL.
import { dump } from "js-yaml";
import { packageFile } from "../local/package-files.ts";
import { groupBy } from "../model/collections.ts";
import { loadStackFile } from "../operations/stack-file.ts";
import { policyManifests } from "../policies/forms.ts";
import { stackPolicies } from "../policies/index.ts";

export const GOLDEN_FOLDER = packageFile("test/policies/golden");

const HEADER = "# Written by `npm run golden` from Pulumi.prod.yaml. Do not edit.\n";
const STYLE = { lineWidth: -1, noRefs: true };

/** The text of each file, by its name. A file holds every form of one policy. */
export function goldenFiles(): Map<string, string> {
  const { stack } = loadStackFile(packageFile("Pulumi.prod.yaml"));
  const manifests = policyManifests(stackPolicies(stack), stack.cluster.kubernetesVersion);
  return new Map(
    [...groupBy(manifests, ({ metadata }) => `${metadata.name}.yaml`)].map(([file, forms]) => [
      file,
      HEADER + forms.map((form) => dump(form, STYLE)).join("---\n"),
    ]),
  );
}
