import { type Document, LineCounter, parseDocument, visit } from "yaml";
import { isRecord } from "../collections.ts";
import { messageOf, UserError } from "../errors.ts";

/** Numbers that Pulumi's YAML reader takes differently from ours, or cannot take at all. */
function misreadNumbers(document: Document, lines: LineCounter): string[] {
  const found: string[] = [];
  visit(document, {
    Scalar(_, { type, source = "", range }) {
      if (type !== "PLAIN") return;
      const where = `line ${lines.linePos(range?.[0] ?? 0).line}`;
      if (/^0\d+$/.test(source) && Number(source) > 7) {
        found.push(`${where}: Pulumi reads ${source} as an octal number. Drop the leading zero, or quote it.`);
      } else if (/^\d{19,}$/.test(source)) {
        found.push(`${where}: ${source} is too large a number for Pulumi. Quote it.`);
      }
    },
  });
  return found;
}

/** An alias inside the value that it names makes that value endless. */
function endlessAliases(document: Document, lines: LineCounter): string[] {
  const found: string[] = [];
  visit(document, {
    Alias(_, alias, ancestors) {
      const named = alias.resolve(document);
      if (!named || !ancestors.includes(named)) return;
      const { line } = lines.linePos(alias.range?.[0] ?? 0);
      found.push(`line ${line}: *${alias.source} stands inside the value that it names. Write the value out.`);
    },
  });
  return found;
}

/** Parses as Pulumi does: with merge keys, and taking a lone carriage return for a line's end. */
export function stackDocument(text: string, lineCounter?: LineCounter): Document {
  return parseDocument(text.replace(/\r(?!\n)/g, "\n"), { merge: true, lineCounter });
}

/** The `config` map of a `Pulumi.<stack>.yaml`. */
export function readStackYaml(text: string, source: string): Record<string, unknown> {
  const lines = new LineCounter();
  const document = stackDocument(text, lines);
  const faults = [
    ...document.errors.map(({ message }) => `${message.split("\n")[0]?.replace(/:$/, "")}. Correct the YAML there.`),
    ...misreadNumbers(document, lines),
    ...endlessAliases(document, lines),
  ];
  if (faults.length > 0) throw new UserError([`${source} cannot be read:`, ...faults].join("\n  "));
  let content: unknown;
  try {
    content = document.toJS();
  } catch (cause) {
    throw new UserError(
      `${source} cannot be read: ${messageOf(cause)}. Quote a value that starts with *, and give << only a map.`,
    );
  }
  if (isRecord(content) && isRecord(content.config)) return content.config;
  throw new UserError(`${source} has no \`config:\` map. Start from Pulumi.dev.yaml, which shows the layout.`);
}
