// The reference pages that are generated from the code.
import type { Command } from "commander";
import { markdownTable } from "markdown-table";
import { z } from "zod";
import { createProgram } from "../cli/program.ts";
import { stackFileSchema } from "../model/stack/schema/stack-file.ts";

interface Described {
  description?: string;
  default?: unknown;
  type?: string;
  enum?: string[];
  minimum?: number;
  maximum?: number;
  required?: string[];
  properties?: Record<string, Described>;
  additionalProperties?: Described | boolean;
  items?: Described;
  anyOf?: Described[];
}

const code = (text: string): string => `\`${text}\``;
const table = (rows: string[][]): string =>
  markdownTable(
    rows.map((row) => row.map((cell) => cell.replaceAll("|", "\\|"))),
    { alignDelimiters: false },
  );

function valuesOf(schema: Described): string {
  if (schema.enum) return schema.enum.map(code).join(", ");
  if (schema.anyOf) return schema.anyOf.map(valuesOf).join(", or ");
  if (schema.minimum !== undefined) return `${schema.minimum} to ${schema.maximum}`;
  if (schema.type === "array") return schema.items?.enum ? `list of ${valuesOf(schema.items)}` : "list";
  return { object: "map", boolean: "`true`, `false`" }[schema.type ?? ""] ?? "text";
}

/** The schema that holds the keys below this one, and how the path goes on to them. */
function below(schema: Described): [suffix: string, Described] {
  if (typeof schema.additionalProperties === "object") return [".*", schema.additionalProperties];
  return schema.items ? ["[]", schema.items.anyOf?.at(-1) ?? schema.items] : ["", schema.anyOf?.at(-1) ?? schema];
}

function rowsOf(parent: Described, prefix: string): string[][] {
  return Object.entries(parent.properties ?? {}).flatMap(([key, schema]) => {
    const isRequired = parent.required?.includes(key) && !schema.properties && !("default" in schema);
    const fallback = "default" in schema ? code(JSON.stringify(schema.default)) : isRequired ? "required" : "";
    const [suffix, inner] = below(schema);
    return [
      [code(prefix + key), valuesOf(schema), fallback, schema.description ?? ""],
      ...rowsOf(inner, `${prefix}${key}${suffix}.`),
    ];
  });
}

function stackFileReference(): string {
  const root = z.toJSONSchema(stackFileSchema, { unrepresentable: "any" }) as Described;
  const sections = Object.entries(root.properties ?? {}).map(([key, schema]) => {
    const rows = rowsOf(below(schema)[1], "");
    const fallback = "default" in schema ? code(String(schema.default)) : "none";
    const body = rows.length > 0 ? table([["Key", "Values", "Default", "Meaning"], ...rows]) : `Default: ${fallback}.`;
    return `### aks-platform:${key}\n\n${schema.description}\n\n${body}`;
  });
  return sections.join("\n\n");
}

function commandReference(): string {
  const leaves = (command: Command, path: string[]): { words: string[]; command: Command }[] =>
    command.commands.length === 0
      ? [{ words: path, command }]
      : command.commands.flatMap((child) => leaves(child, [...path, child.name()]));
  const all = leaves(createProgram(), []);
  const flagsOf = (command: Command): string[] => command.options.map(({ flags, description }) => flags + description);
  const isShared = (flag: string): boolean => all.filter(({ command }) => flagsOf(command).includes(flag)).length > 3;
  const describe = ({
    flags,
    description,
    argChoices,
    defaultValue,
    envVar,
    mandatory,
  }: Command["options"][number]): string[] => {
    const notes = [
      argChoices?.join(", "),
      defaultValue !== undefined && `default ${defaultValue}`,
      envVar && `or ${envVar}`,
      mandatory && "required",
    ].filter(Boolean);
    return [code(flags), notes.length > 0 ? `${description} (${notes.join("; ")})` : description];
  };
  const shared = new Map(
    all
      .flatMap(({ command }) => command.options)
      .filter(({ flags, description }) => isShared(flags + description))
      .map((option) => [option.flags, option]),
  );
  const sections = all.map(({ words, command }) => {
    const [common, own] = [true, false].map((wanted) =>
      command.options.filter(({ flags, description }) => isShared(flags + description) === wanted),
    );
    const takes = common?.length ? ` Takes ${common.map(({ long }) => code(long ?? "")).join(", ")}.` : "";
    const usage = [
      ...words,
      ...command.registeredArguments.map(
        (argument) => `${argument.name().toUpperCase()}${argument.variadic ? "…" : ""}`,
      ),
    ].join(" ");
    const sentence = command.description().replace(/^./, (first) => first.toUpperCase());
    return [
      `### ${usage}`,
      `${sentence}.${takes}`,
      ...(own?.length ? [table([["Option", "Meaning"], ...own.map(describe)])] : []),
    ].join("\n\n");
  });
  return [table([["Shared option", "Meaning"], ...[...shared.values()].map(describe)]), ...sections].join("\n\n");
}

const MARKER = "<!-- `npm run docs` writes the rest of this page. -->";

export const GENERATED_PAGES = { "docs/stack-file.md": stackFileReference, "docs/commands.md": commandReference };

/** A page with all that follows its marker written anew. */
export function regenerated(page: string, generate: () => string): string {
  return `${page.split(MARKER)[0]}${MARKER}\n\n${generate()}\n`;
}
