// Writes a stack file that Pulumi's YAML reader and ours read alike.
import { Document, visit } from "yaml";
import type { Finding } from "../../model/findings.ts";

/** Anything else is quoted: some reader takes it for a number, a date, a boolean or nothing. */
const PLAIN = /^(?!(y|n|yes|no|on|off|true|false|null|e[-+]?\d+)$)([a-z/][\w./=:-]*\w|[a-z]|\d+%)$/i;

/** YAML takes these for a line's end, or refuses them. They occur only within quotes and comments. */
const UNPRINTABLE = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;
const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

export function stackText(config: object, notes: readonly Finding[]): string {
  const document = new Document({ config }, { aliasDuplicateObjects: false });
  visit(document, {
    Seq(_, list) {
      list.flow = true;
    },
    Scalar(_, scalar) {
      if (typeof scalar.value === "string" && !PLAIN.test(scalar.value)) scalar.type = "QUOTE_DOUBLE";
    },
  });
  const steps = [
    "Written by `adopt`. Check the notes below, run `pulumi up` to import, then remove `importing`.",
    ...notes.map(({ name, message }) => `${name}: ${message}`),
  ];
  document.commentBefore = steps.map((line) => ` ${line.replace(/[^\S ]|[^ -\uffff]/g, " ")}`).join("\n");
  return document
    .toString({ lineWidth: 0, flowCollectionPadding: false, doubleQuotedAsJSON: true })
    .replace(UNPRINTABLE, escaped);
}
