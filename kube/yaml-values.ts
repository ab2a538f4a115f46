// Reads YAML documents as kubectl does.
import yaml from "js-yaml";
import { checkAliases } from "../model/aliases.ts";
import { LIMITS, tooManyValues } from "../model/input-limits.ts";
import { limitMet, MERGE_KEY, YAML_LIMITS, yamlFault } from "../model/yaml.ts";

/** The types that kubectl reads: a timestamp stays text, `<<` merges, and 0755 is octal. */
const KUBECTL_SCHEMA = yaml.CORE_SCHEMA.extend({
  implicit: [
    MERGE_KEY,
    new yaml.Type("tag:yaml.org,2002:int", {
      kind: "scalar",
      resolve: (text) => /^([-+]?\d+|0o[0-7]+|0x[\da-fA-F]+)$/.test(text),
      construct: (text) => (/^0[0-7]+$/.test(text) ? Number.parseInt(text, 8) : Number(text)),
    }),
  ],
});

/** Nearly every value ends in a line's end or a comma. */
function refuseTooManyValues(text: string): void {
  if (text.length <= LIMITS.values) return;
  let count = 0;
  for (const mark of "\n,")
    for (let at = text.indexOf(mark); at >= 0; at = text.indexOf(mark, at + 1))
      if (++count > LIMITS.values) throw tooManyValues();
}

/** `cat a.yaml b.yaml` leaves no `---` between the two, and each starts with its apiVersion. */
function separated(text: string): string {
  const parts = text.replace(/^\ufeff/gm, "").split(/^(?=---(?:\s|$))/m);
  const marked = parts.map((part) => {
    let seen = 0;
    return part.replace(/^apiVersion:/gm, (key) => (seen++ > 0 ? `---\n${key}` : key));
  });
  return marked.join("");
}

export function yamlValues(text: string): unknown[] {
  refuseTooManyValues(text);
  try {
    const values = yaml.loadAll(separated(text), undefined, { schema: KUBECTL_SCHEMA, ...YAML_LIMITS });
    // kubectl writes no anchors, so its large dumps are spared the walk.
    if (/(?<![^\s[{,:?])&(?!\s|&\s)/.test(text) || text.includes("*&")) checkAliases(values, text);
    return values.filter((value) => value != null);
  } catch (cause) {
    throw cause instanceof yaml.YAMLException ? (limitMet(cause) ?? new Error(yamlFault(cause))) : cause;
  }
}
