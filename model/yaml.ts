// Writes YAML that Go's readers, in kubectl and Pulumi, take as we mean it.
import yaml from "js-yaml";
import { LIMITS, type OverLimit, tooDeep, tooManyAliases } from "./input-limits.ts";

/** A value that is written exactly as spelled here, which must be valid YAML on one line. */
export class Verbatim {
  readonly spelling: string;
  /** Without a tag of its own, js-yaml would turn a key of this class into "[object Object]". */
  readonly [Symbol.toStringTag] = "Verbatim";

  constructor(spelling: string) {
    this.spelling = spelling;
  }

  toString(): string {
    return this.spelling;
  }
}

/** Go reads a number with underscores, and `=` is a type of its own in YAML 1.1. */
const readsAsOther = (text: string): boolean => /^([-+.]?\d[\w.]*_[\w.]*|=)$/.test(text);

/** Text that any YAML version takes for a number, a date or a boolean is quoted, and so is what `needsQuotes` picks. */
export function toYaml(value: unknown, needsQuotes: (text: string) => boolean = readsAsOther): string {
  const own = new yaml.Type("!verbatim", {
    kind: "scalar",
    resolve: needsQuotes,
    predicate: (data) => data instanceof Verbatim,
    represent: String,
  });
  const schema = yaml.DEFAULT_SCHEMA.extend({ implicit: [own] });
  return yaml.dump(value, { schema, lineWidth: -1, noRefs: true, quotingType: '"' });
}

/** Parses a file of ours or Azure's. A date stays text. */
export const fromYaml = (text: string): unknown => yaml.load(text, { schema: yaml.CORE_SCHEMA });

export const MERGE_KEY = new yaml.Type("tag:yaml.org,2002:merge", { kind: "scalar", resolve: (text) => text === "<<" });

/** What makes js-yaml keep to our limits. */
export const YAML_LIMITS = { maxDepth: LIMITS.depth, maxTotalMergeKeys: LIMITS.aliasedValues };

/** The limit behind the reader's complaint, if it is about one. js-yaml gives its errors no code. */
export function limitMet({ reason }: yaml.YAMLException): OverLimit | undefined {
  if (reason.includes("maxDepth")) return tooDeep();
  return reason.includes("maxTotalMergeKeys") ? tooManyAliases() : undefined;
}

/** The reader's complaint on one line, with where it arose. */
export function yamlFault({ reason, mark }: yaml.YAMLException): string {
  return mark ? `${reason} at line ${mark.line + 1}, column ${mark.column + 1}` : reason;
}
