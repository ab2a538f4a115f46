// Reads a stack file as Pulumi does.
import yaml from "js-yaml";
import { checkAliases } from "../aliases.ts";
import { isRecord, unique } from "../collections.ts";
import { UserError } from "../errors.ts";
import { OverLimit } from "../input-limits.ts";
import { limitMet, MERGE_KEY, Verbatim, YAML_LIMITS, yamlFault } from "../yaml.ts";
import { type Fault, SyntaxCheck, textFaults } from "./pulumi-syntax.ts";

const KINDS = ["scalar", "sequence", "mapping"] as const;

/** Pulumi passes over a tag that it does not know. */
const ANY_TAG = KINDS.flatMap((kind) => ["!", "tag:"].map((prefix) => new yaml.Type(prefix, { kind, multi: true })));

const BINARY = new yaml.Type("tag:yaml.org,2002:binary", {
  kind: "scalar",
  construct: (text: string | null) => Buffer.from(text ?? "", "base64").toString(),
});

/** Go's numbers may have underscores. */
const GO_NUMBER = new yaml.Type("!number", {
  kind: "scalar",
  resolve: (text) => /^[-+]?\d[\d_]*(\.[\d_]*)?$/.test(text),
  construct: (text: string) => Number(text.replaceAll("_", "")),
});

const SPELLED = new yaml.Type("!spelled", {
  kind: "scalar",
  resolve: (text) => /^[-+.]?\d.*$/.test(text),
  construct: (text) => new Verbatim(text),
});

const SCHEMA = yaml.CORE_SCHEMA.extend({ implicit: [MERGE_KEY, GO_NUMBER], explicit: [BINARY, ...ANY_TAG] });

/** The first type that fits counts, so a number's spelling comes before its value. */
const SPELLING_SCHEMA = yaml.FAILSAFE_SCHEMA.extend({ implicit: [SPELLED] }).extend(
  SCHEMA as unknown as yaml.SchemaDefinition,
);

const MARKER = /^(---|\.\.\.)(?=\s|$)/gm;
const CONTENT = /^(?!%)[ \t]*[^\s#]/m;

/** Pulumi reads the first document only. It also ends a line at a lone carriage return, and at Unicode's line ends. */
function split(file: string): { first: string; rest: string } {
  const text = file.replace(/^\ufeff/, "").replace(/\r\n?|[\u0085\u2028\u2029]/g, "\n");
  const start = text.search(CONTENT);
  const end = [...text.matchAll(MARKER)].find(({ index }) => index > start)?.index ?? text.length;
  return { first: text.slice(0, end), rest: text.slice(end) };
}

/** Whether anything but comments follows the document that Pulumi reads. */
export const hasUnreadDocument = (text: string): boolean => CONTENT.test(split(text).rest.replace(MARKER, ""));

const load = (text: string, options: yaml.LoadOptions): unknown => yaml.load(text, { ...YAML_LIMITS, ...options });

function unreadable(source: string, faults: readonly string[]): UserError {
  return new UserError([`${source} cannot be read:`, ...unique(faults)].join("\n  "));
}

function refuseFaults(faults: readonly Fault[], text: string, source: string): void {
  const located = faults.slice(0, 50).map(({ at, what }) => `line ${text.slice(0, at).split("\n").length}: ${what}`);
  if (located.length > 0) throw unreadable(source, located);
}

function parse(text: string, source: string): unknown {
  refuseFaults(textFaults(text), text, source);
  const check = new SyntaxCheck(text);
  const content = load(text, { schema: SCHEMA, listener: check.listener });
  refuseFaults(check.faults, text, source);
  const { written, aliased } = checkAliases(content, text);
  if (aliased > 1000 && aliased > 99 * written)
    throw new OverLimit("is over 99% aliases once they are expanded, which Pulumi refuses. Write some values out.");
  return content;
}

function explained(cause: unknown, source: string): unknown {
  const limit = cause instanceof yaml.YAMLException ? limitMet(cause) : cause;
  if (limit instanceof OverLimit) return new UserError(`${source} ${limit.message}`);
  if (!(cause instanceof yaml.YAMLException)) return cause;
  const remedy = /alias/.test(cause.reason) ? "Quote a value that starts with *" : "Correct the YAML there";
  return unreadable(source, [`${yamlFault(cause)}. ${remedy}.`]);
}

/** Pulumi checks these for the whole file, another project's settings too. */
function layoutFaults(content: Record<string, unknown>, config: Record<string, unknown>): string[] {
  const texts = ["secretsprovider", "encryptedkey", "encryptionsalt"];
  return [
    ...texts
      .filter((key) => typeof content[key] === "object" && content[key] !== null)
      .map((key) => `Pulumi needs text under ${key}. Restore the line that Pulumi wrote.`),
    ...Object.keys(config)
      .filter((key) => !/^[^:]*(:(config:)?[^:]*)?$/.test(key))
      .map((key) => `Pulumi refuses the key ${key}. Write it as namespace:name, with one colon.`),
  ];
}

/** The `config` map of a `Pulumi.<stack>.yaml`. */
export function readStackYaml(text: string, source: string): Record<string, unknown> {
  let content: unknown;
  try {
    content = parse(split(text).first, source);
  } catch (cause) {
    throw explained(cause, source);
  }
  if (!isRecord(content) || !isRecord(content.config))
    throw new UserError(`${source} has no \`config:\` map. Start from Pulumi.dev.yaml, which shows the layout.`);
  const faults = layoutFaults(content, content.config);
  if (faults.length > 0) throw unreadable(source, faults);
  return content.config;
}

/** The `config` map of a readable file, with numbers and dates as they are spelled, for Pulumi to read in a copy. */
export function configAsSpelled(text: string): Record<string, unknown> {
  return (load(split(text).first, { schema: SPELLING_SCHEMA }) as { config: Record<string, unknown> }).config;
}
