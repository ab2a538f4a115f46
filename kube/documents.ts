// Reads JSON and YAML as kubectl, az and shells leave it in a file.
import { createReadStream } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import yaml from "js-yaml";
import { messageOf, UserError } from "../model/errors.ts";
import { decodeText } from "../model/text.ts";

/** About 60,000 pods as kubectl prints them, and just under the longest string that Node can hold. */
const MAX_MIB = 500;

export const nameOfSource = (path: string): string => (path === "-" ? "standard input" : path);

async function readBytes(path: string): Promise<Buffer> {
  const tooLarge = new UserError(
    `${nameOfSource(path)} is over the limit of ${MAX_MIB} MiB. Split it by namespace, or save it with \`snapshot\`.`,
  );
  const facts = path === "-" ? undefined : await stat(path);
  if (facts?.isFile()) {
    if (facts.size > MAX_MIB * 2 ** 20) throw tooLarge;
    return readFile(path);
  }
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of (path === "-" ? process.stdin : createReadStream(path)) as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_MIB * 2 ** 20) throw tooLarge;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Just past the bracket that closes the one at `start`. */
function endOfValue(text: string, start: number): number {
  let depth = 0;
  for (let at = start; at < text.length; at++) {
    const letter = text[at];
    if (letter === '"') {
      for (at++; at < text.length && text[at] !== '"'; at++) if (text[at] === "\\") at++;
    } else if (letter === "{" || letter === "[") depth++;
    else if ((letter === "}" || letter === "]") && --depth === 0) return at + 1;
  }
  throw new Error("it ends in the middle of a JSON value, so it was cut off");
}

/** A brace before a bare key starts flow-style YAML, and a bracket before a word starts a log line. */
const JSON_START = /^[ \t]*(\{(?!\s*[\w#])|\[(?!\s*\w))/m;

/** One value after another, with any lines of chatter between them. */
function jsonValues(text: string): unknown[] {
  const values: unknown[] = [];
  for (let rest = text, start = rest.search(JSON_START); start >= 0; start = rest.search(JSON_START)) {
    const end = endOfValue(rest, start);
    values.push(JSON.parse(rest.slice(start, end)));
    rest = rest.slice(end);
  }
  return values;
}

const CHATTER = /^(Warning:|WARNING:|No resources found|Error from server|error:|[IWE]\d{4} ).*$/gm;

/** The types that kubectl reads: a timestamp stays text, `<<` merges, and 0755 is octal. */
const KUBECTL_SCHEMA = yaml.CORE_SCHEMA.extend({
  implicit: [
    new yaml.Type("tag:yaml.org,2002:merge", { kind: "scalar", resolve: (text) => text === "<<" }),
    new yaml.Type("tag:yaml.org,2002:int", {
      kind: "scalar",
      resolve: (text) => /^([-+]?\d+|0o[0-7]+|0x[\da-fA-F]+)$/.test(text),
      construct: (text) => (/^0[0-7]+$/.test(text) ? Number.parseInt(text, 8) : Number(text)),
    }),
  ],
});

/** `ended` holds false for a value that is being walked, and true for one that is done. */
function isEndless(value: unknown, ended = new Map<object, boolean>()): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (ended.has(value)) return !ended.get(value);
  ended.set(value, false);
  if (Object.values(value).some((child) => isEndless(child, ended))) return true;
  ended.set(value, true);
  return false;
}

/** `cat a.yaml b.yaml` leaves no `---` between the two, and each starts with its apiVersion. */
function yamlValues(text: string): unknown[] {
  const parts = text.replace(CHATTER, "").split(/^(?=---(?:\s|$))/m);
  const separated = parts.map((part) => {
    let seen = 0;
    return part.replace(/^apiVersion:/gm, (key) => (seen++ > 0 ? `---\n${key}` : key));
  });
  const values = yaml.loadAll(separated.join(""), undefined, { schema: KUBECTL_SCHEMA });
  // kubectl writes no anchors, so its large dumps are spared the walk.
  if (/(?<![^\s[{,])&\w/.test(text) && isEndless(values))
    throw new Error("an alias stands inside the value that it names");
  return values.filter((value) => value != null);
}

function parse(text: string): unknown[] {
  try {
    return [JSON.parse(text)];
  } catch {
    // Not one plain JSON value; look closer.
  }
  const [json, yamlKey] = [
    text.search(JSON_START),
    text.search(/^(---|(- )?(apiVersion|kind|items|metadata|id|name):)/m),
  ];
  const isJson = json >= 0 && (yamlKey < 0 || json < yamlKey);
  return isJson ? jsonValues(text) : yamlValues(text);
}

/** The top-level values in a file, or in standard input for "-". */
export async function readDocuments(path: string): Promise<unknown[]> {
  const source = nameOfSource(path);
  const text = await readBytes(path).then(decodeText, (cause: unknown) => {
    throw cause instanceof UserError
      ? cause
      : new UserError(`Cannot read ${source}: ${messageOf(cause)}. Check the path.`);
  });
  let documents: unknown[];
  try {
    documents = parse(text);
  } catch (cause) {
    throw new UserError(
      `${source} is not valid JSON or YAML: ${messageOf(cause).split("\n")[0]}. Save it again, whole.`,
    );
  }
  if (documents.length === 0)
    throw new UserError(`${source} is empty. Check the command that wrote it, and run that again.`);
  return documents;
}
