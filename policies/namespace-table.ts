import { groupBy, unique } from "../model/collections.ts";
import type { NamespaceEntry, Stack } from "../model/stack/stack.ts";
import { type Cel, type Constant, literal } from "./cel.ts";

/** The API server fills this in before admission. Unlike `namespaceObject`, it can be read anywhere in a policy. */
export const NAMESPACE: Cel = "object.metadata.namespace";

/**
 * Looks up the request's namespace in the stack file, as `entryFor` does: by name, then by longest prefix.
 * Constant maps are built once, when the policy compiles, so the cost does not grow with the file.
 */
export function byNamespace(
  stack: Stack,
  describe: (entry: NamespaceEntry | undefined) => Constant,
  namespace = NAMESPACE,
): Cel {
  const unlisted = literal(describe(undefined));
  const rows = Object.entries(stack.namespaces).map(([key, entry]) => ({ key, value: literal(describe(entry)) }));
  const values = unique([unlisted, ...rows.map(({ value }) => value)]);
  if (values.length === 1) return unlisted;

  const prefixes = rows.filter(({ key }) => key.endsWith("*")).map((row) => ({ ...row, key: row.key.slice(0, -1) }));
  const overridesPrefix = (name: string): boolean =>
    prefixes.some(({ key, value }) => value !== unlisted && name.startsWith(key));
  const matters = ({ key, value }: (typeof rows)[number]): boolean => value !== unlisted || overridesPrefix(key);
  const table = (part: typeof rows): Cel =>
    literal(Object.fromEntries(part.map(({ key, value }) => [key, values.indexOf(value)])));

  const names = rows.filter((row) => !row.key.endsWith("*") && matters(row));
  const byLength = [...groupBy(prefixes.filter(matters), ({ key }) => key.length)].sort(([a], [b]) => b - a);
  const lookups = [
    ...(names.length > 0 ? [`${table(names)}[?${namespace}]`] : []),
    ...byLength.map(
      ([length, part]) =>
        `${table(part)}[?${namespace}.size() < ${length} ? "/" : ${namespace}.substring(0, ${length})]`,
    ),
  ];
  const index = lookups.reduce((first, next) => `${first}\n.or(${next})`);
  return `[${values.join(", ")}][${index}.orValue(0)]`;
}
