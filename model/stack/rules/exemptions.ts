import { exemptNamespaces, OPTIONAL_EXEMPTIONS } from "../exemptions.ts";
import { error, type Problem, warning } from "../problems.ts";
import type { Stack } from "../stack.ts";

export function* exemptionProblems(stack: Stack): Iterable<Problem> {
  const { policy, namespaces } = stack;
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
  for (const name of exemptNamespaces(stack)) {
    // An entry in `add`, or with `create`, is an error already.
    if (!Object.hasOwn(namespaces, name) || add.includes(name) || namespaces[name]?.create) continue;
    const orElse = OPTIONAL_EXEMPTIONS.includes(name) ? ", or name it in policy.exemptNamespaces.remove" : "";
    const rule = "no policy applies in this namespace, so the entry places none of its pods";
    yield warning(["namespaces", name], undefined, rule, `Remove the entry${orElse}`);
  }
}
