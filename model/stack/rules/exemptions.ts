import { OPTIONAL_EXEMPTIONS } from "../exemptions.ts";
import { error, type Problem } from "../problems.ts";
import type { Stack } from "../stack.ts";

export function* exemptionProblems({ policy, namespaces }: Stack): Iterable<Problem> {
  const { add, remove } = policy.exemptNamespaces;
  const path = ["policy", "exemptNamespaces"];
  for (const [index, name] of remove.entries()) {
    if (OPTIONAL_EXEMPTIONS.includes(name)) continue;
    const rule = "only the namespace of an AKS add-on or extension can be taken off the list";
    yield error([...path, "remove", index], name, rule, `Use one of ${OPTIONAL_EXEMPTIONS.join(", ")}`);
  }
  for (const [index, name] of add.entries()) {
    if (!remove.includes(name) && !Object.hasOwn(namespaces, name)) continue;
    const other = remove.includes(name) ? "is in `remove` too" : "has an entry in `namespaces`, which would do nothing";
    yield error([...path, "add", index], name, other, "Keep one of the two");
  }
}
