// Where Pulumi's YAML reader, go-yaml, is stricter than ours. Each rule was tried on `pulumi config get`.
import type { EventType, State } from "js-yaml";

export interface Fault {
  /** The offset in the text. */
  at: number;
  what: string;
}

const CONTROL = /[^\t\n\r -~\u0085\u00a0-\ufffd\u{10000}-\u{10ffff}]/u;

/** What Pulumi refuses before it looks at any value. */
export function textFaults(text: string): Fault[] {
  const control = CONTROL.exec(text);
  const version = /^%YAML\s+(?!1\.1\b)\S+/m.exec(text);
  const code = control?.[0].charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
  return [
    ...(control ? [{ at: control.index, what: `Pulumi refuses the control character U+${code}. Delete it.` }] : []),
    ...(version ? [{ at: version.index, what: `Pulumi refuses "${version[0]}". Delete that line.` }] : []),
  ];
}

function plainFault(source: string, inFlow: boolean): string | undefined {
  if (/^[-+]?0[\d_]+$/.test(source) && Math.abs(Number(source.replaceAll("_", ""))) > 7)
    return `Pulumi reads ${source} as an octal number. Drop the leading zero, or quote it.`;
  if (/^\d{19,}$/.test(source)) return `${source} is too large a number for Pulumi. Quote it.`;
  if (/^[-+]?\.(inf|Inf|INF)$|^\.(nan|NaN|NAN)$/.test(source))
    return `Pulumi cannot hold the number ${source}. Quote it.`;
  if (inFlow && source.includes("?")) return "Pulumi refuses a bare ? between brackets or braces. Quote the value.";
  return undefined;
}

function escapeFault(source: string): string | undefined {
  const refused = source.match(/\\(u[dD][89a-fA-F]\w\w|.)/g)?.find((found) => found === "\\/" || found.length > 2);
  return refused && `Pulumi refuses the escape ${refused}. Write the character itself.`;
}

/** What may stand before a value: space, comments, an anchor and a tag. */
const LEAD = /(?:\s+|#.*|&[^\s,[\]{}]+|!\S*)*/y;

/** A tab on a blank or comment line, no further in than the line of content above it. */
const STRAY_TAB = /^( *)[^\s#].*\n(?: *\n)*( *)\t[ \t]*(?:#.*)?$/gm;

interface OpenNode {
  start: number;
  inFlow: boolean;
  mergeKeys: number;
}

/** Follows js-yaml's parser through a text, since only the parser knows how each value was spelled. */
export class SyntaxCheck {
  readonly #text: string;
  readonly #open: OpenNode[] = [];
  readonly #faults: Fault[] = [];
  /** Brackets, quotes and block text, in which a tab is harmless. */
  readonly #enclosed: [start: number, end: number][] = [];

  constructor(text: string) {
    this.#text = text;
  }

  readonly listener = (event: EventType, state: State): void => {
    if (event === "open") this.#enter(state.position);
    else this.#leave(state);
  };

  get faults(): Fault[] {
    const tabs = [...this.#text.matchAll(STRAY_TAB)]
      .filter(([, above = "", before = ""]) => before.length <= above.length)
      .map(({ index, 0: lines }) => index + lines.length - 1);
    const at = tabs.find((tab) => !this.#enclosed.some(([start, end]) => start < tab && tab < end));
    return at ? [...this.#faults, { at, what: "Pulumi refuses a tab in the indentation. Use spaces." }] : this.#faults;
  }

  #add(at: number, what: string | undefined): void {
    if (what) this.#faults.push({ at, what });
  }

  #enter(position: number): void {
    LEAD.lastIndex = position;
    const lead = LEAD.exec(this.#text)?.[0] ?? "";
    const anchor = /&(\S+)/.exec(lead.replace(/#.*/g, ""))?.[1];
    const [start, parent] = [position + lead.length, this.#open.at(-1)];
    if (anchor && !/^[\w-]+$/.test(anchor))
      this.#add(position, `Pulumi refuses the anchor &${anchor}. Use only letters, digits, - and _ in its name.`);
    const inFlow = parent && (parent.inFlow || (parent.start < start && /[[{]/.test(this.#text.charAt(parent.start))));
    this.#open.push({ start, inFlow: inFlow ?? false, mergeKeys: 0 });
  }

  /** js-yaml makes text of any key, so that a template's `{{ name }}` would pass for a map. */
  #keyFault({ start }: OpenNode, end: number, isCollection: boolean): string | undefined {
    const hasColon = /^ *:\s/.test(this.#text.slice(end, end + 20));
    if (!isCollection)
      return hasColon && end - start > 1024 ? "Pulumi refuses a key of over 1,024 characters. Shorten it." : undefined;
    const before = /(\S) *$/.exec(this.#text.slice(Math.max(0, start - 20), start))?.[1];
    const inBraces = this.#text.charAt(this.#open.at(-1)?.start ?? -1) === "{";
    const isKey = hasColon || before === "?" || (inBraces && (before === "{" || before === ","));
    return isKey ? "Pulumi refuses a list or a map as a key. Fill in the template, or quote the value." : undefined;
  }

  #leave({ kind, position }: State): void {
    const node = this.#open.pop();
    if (!node) return;
    const first = this.#text.charAt(node.start);
    if (kind === "scalar" ? /["'|>]/.test(first) : /[[{]/.test(first)) this.#enclosed.push([node.start, position]);
    this.#add(node.start, this.#keyFault(node, position, kind === "mapping" || kind === "sequence"));
    if (node.mergeKeys > 1) this.#add(node.start, "Pulumi refuses two << in one map. Write `<<: [*first, *second]`.");
    if (kind !== "scalar" || /['|>]/.test(first)) return;
    const source = this.#text.slice(node.start, position).replace(first === '"' ? "" : /\s#.*/s, "");
    this.#add(node.start, first === '"' ? escapeFault(source) : plainFault(source.trim(), node.inFlow));
    const parent = this.#open.at(-1);
    if (parent && source.trim() === "<<") parent.mergeKeys++;
  }
}
