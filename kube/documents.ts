// Reads JSON and YAML as kubectl, az and shells leave it in a file.
import { createReadStream } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { decodeText, garbledLine } from "../model/encoding.ts";
import { messageOf, UserError } from "../model/errors.ts";
import { LIMITS, MIB, OverLimit } from "../model/input-limits.ts";
import { failuresIn, strayData, withoutChatter, withoutLogs } from "./chatter.ts";
import { JSON_START, jsonValues } from "./json-values.ts";
import { yamlValues } from "./yaml-values.ts";

export const nameOfSource = (path: string): string => (path === "-" ? "standard input" : path);

async function readBytes(path: string): Promise<Buffer> {
  const tooLarge = new UserError(
    `${nameOfSource(path)} is over the limit of ${LIMITS.fileMiB} MiB. Split it by namespace, or save it with \`snapshot\`.`,
  );
  const facts = path === "-" ? undefined : await stat(path);
  if (facts?.isFile()) {
    if (facts.size > LIMITS.fileMiB * MIB) throw tooLarge;
    return readFile(path);
  }
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of (path === "-" ? process.stdin : createReadStream(path)) as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > LIMITS.fileMiB * MIB) throw tooLarge;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export async function readText(path: string, exact: boolean): Promise<string> {
  const source = nameOfSource(path);
  const bytes = await readBytes(path).catch((cause: unknown) => {
    throw cause instanceof UserError
      ? cause
      : new UserError(`Cannot read ${source}: ${messageOf(cause)}. Check the path.`);
  });
  const text = decodeText(bytes);
  if (text.slice(0, 100).includes("\0"))
    throw new UserError(
      `${source} is not text in UTF-8, or in UTF-16 with a byte order mark. Unpack it if it is an archive, or save it as UTF-8.`,
    );
  const line = exact && garbledLine(bytes, text);
  if (line)
    throw new UserError(`${source} is not UTF-8 at line ${line}, so its text would be garbled. Save it as UTF-8.`);
  return text;
}

export interface Output {
  /** The top-level values. */
  documents: unknown[];
  /** The lines in which the program that wrote the file says that it failed. */
  failures: string[];
}

const YAML_START = /^(---|(- )?(apiVersion|kind|items|metadata|id|name):)/m;

function parse(text: string): Output {
  const json = text.search(JSON_START);
  if (json < 0 || YAML_START.test(text.slice(0, json)))
    return { documents: yamlValues(withoutChatter(text)), failures: failuresIn(text) };
  const { values, between } = jsonValues(text);
  const stray = strayData(withoutChatter(between));
  if (stray)
    throw new Error(
      `\`${stray.slice(0, 60)}\` stands outside its JSON values, so it was cut or mixed with another format`,
    );
  return { documents: values, failures: failuresIn(between) };
}

export interface ReadOptions {
  /** Refuse bytes that do not decode. In a dump they are only in notes and logs, which nothing reads. */
  exact?: boolean;
}

/** What a program printed into a file, or into standard input for "-", whether or not it succeeded. */
export async function readOutput(path: string, { exact = false }: ReadOptions = {}): Promise<Output> {
  const [source, text] = [nameOfSource(path), await readText(path, exact)];
  let output: Output;
  try {
    output = parse(withoutLogs(text));
  } catch (cause) {
    if (cause instanceof OverLimit) throw new UserError(`${source} ${cause.message}`);
    const [failure] = failuresIn(text);
    if (failure) throw incomplete(path, failure);
    throw new UserError(
      `${source} is not valid JSON or YAML: ${messageOf(cause).split("\n")[0]}. Save it again, whole.`,
    );
  }
  if (output.documents.length > 0) return output;
  if (output.failures[0]) throw incomplete(path, output.failures[0]);
  throw new UserError(`${source} is empty. Check the command that wrote it, and run that again.`);
}

function incomplete(path: string, failure: string): UserError {
  return new UserError(
    `${nameOfSource(path)} is incomplete, since a command that wrote it failed: ${failure.trim().slice(0, 300)}\nPut that right, and save it again.`,
  );
}

/** The top-level values in a file that says of no part that it is missing. */
export async function readDocuments(path: string, options?: ReadOptions): Promise<unknown[]> {
  const { documents, failures } = await readOutput(path, options);
  if (failures[0]) throw incomplete(path, failures[0]);
  return documents;
}
