// Writes a stack file that Pulumi's YAML reader and ours read alike.
import { isRecord } from "../../model/collections.ts";
import type { Finding } from "../../model/findings.ts";
import { toYaml, Verbatim } from "../../model/yaml.ts";

/** Anything else is quoted: some reader takes it for a number, a date, a boolean or nothing. */
const PLAIN = /^(?!(y|n|yes|no|on|off|true|false|null|e[-+]?\d+)$)([a-z/][\w./=:-]*\w|[a-z]|\d+%)$/i;

/** YAML takes these for a line's end, or refuses them. They occur only within quotes and comments. */
const UNPRINTABLE = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;
const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

const needsQuotes = (text: string): boolean => !PLAIN.test(text);

/** A value on one line. */
export function spelling(value: unknown): string {
  if (value instanceof Verbatim) return value.spelling;
  if (isRecord(value)) {
    const entries = Object.entries(value).map(([key, child]) => `${spelling(key)}: ${spelling(child)}`);
    return entries.length > 0 ? `{ ${entries.join(", ")} }` : "{}";
  }
  if (Array.isArray(value)) return `[${value.map(spelling).join(", ")}]`;
  return typeof value === "string" && !needsQuotes(value) ? value : JSON.stringify(value ?? null);
}

/** Text, and lists of it, stay on one line. */
function spelled(value: unknown): unknown {
  if (Array.isArray(value) && value.some(isRecord)) return value.map(spelled);
  if (isRecord(value)) return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, spelled(child)]));
  return value === undefined ? undefined : new Verbatim(spelling(value));
}

export function stackText(config: object, notes: readonly Finding[]): string {
  const steps = [
    "Written by `adopt`. Check the notes below, run `pulumi up` to import, then remove `importing`.",
    ...notes.map(({ name, message }) => `${name}: ${message}`),
  ];
  const comments = steps.map((line) => `# ${line.replace(/[^\S ]|[^ -\uffff]/g, " ")}\n`).join("");
  return `${comments}\n${toYaml(spelled({ config }), needsQuotes)}`.replace(UNPRINTABLE, escaped);
}
