// Finds the JSON values in a text that has other lines between them.
import { LIMITS, tooDeep, tooManyValues } from "../model/input-limits.ts";

/** A brace before a bare key starts flow-style YAML, and a bracket before a word starts a log line. */
export const JSON_START = /^[ \t\ufeff]*(\{(?!\s*[\w#])|\[(?!\s*\w))/m;

const [QUOTE, BACKSLASH, COMMA, OPEN, CLOSE] = [34, 92, 44, 123, 125];

function endOfString(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let before = at - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((at - before) % 2 === 1) return at;
  }
  return text.length;
}

/** Where the value that starts the text ends. It is measured first, since `JSON.parse` would run out of memory. */
function measure(text: string, allowed: number): { end: number; count: number } {
  let [depth, count] = [0, 0];
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code < QUOTE) continue;
    // Setting this bit turns a bracket into a brace.
    const brace = code | 32;
    if (code === QUOTE) at = endOfString(text, at);
    else if (brace === OPEN && ++depth > LIMITS.depth) throw tooDeep();
    else if ((brace === OPEN || code === COMMA) && ++count > allowed) throw tooManyValues();
    else if (brace === CLOSE && --depth === 0) return { end: at + 1, count };
  }
  throw new Error("it ends in the middle of a JSON value, so it was cut off");
}

/** The values, and the text that stands around them. */
export function jsonValues(text: string): { values: unknown[]; between: string } {
  const [values, gaps]: [unknown[], string[]] = [[], []];
  let [rest, allowed] = [text, LIMITS.values];
  for (let found = JSON_START.exec(rest); found; found = JSON_START.exec(rest)) {
    gaps.push(rest.slice(0, found.index));
    rest = rest.slice(found.index + found[0].length - 1);
    const { end, count } = measure(rest, allowed);
    values.push(JSON.parse(rest.slice(0, end)));
    [rest, allowed] = [rest.slice(end), allowed - count];
  }
  return { values, between: [...gaps, rest].join("\n") };
}
