// Finds the fields that a CEL expression may read. It evaluates nothing, and errs toward reading more: whatever goes
// into an operator or a function that it does not know counts as read in full.

/** From a root such as `object`. `ANY` stands for every item of a list, or a key that is computed. */
export type FieldPath = readonly string[];
export const ANY = "*";

export interface Read {
  path: FieldPath;
  /** It asks only whether the field is there. */
  isPresence: boolean;
}

/** The fields that a value may be. */
type Value = readonly FieldPath[];
export type Scope = ReadonlyMap<string, Value>;

const TOKEN =
  /\/\/.*|[bB]?[rR](?:"""[\s\S]*?"""|'''[\s\S]*?'''|"[^"]*"|'[^']*')|[bB]?(?:"""(?:\\.|[\s\S])*?"""|'''(?:\\.|[\s\S])*?'''|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|`[^`]*`|\w+|&&|\|\||\S/g;
const CLOSERS: Record<string, string> = { "(": ")", "[": "]", "{": "}" };

/** A token, or brackets with what they hold. */
type Term = string | { opener: string; terms: Term[] };

function nested(tokens: string[], closer?: string): Term[] {
  const terms: Term[] = [];
  for (let token = tokens.shift(); token !== undefined && token !== closer; token = tokens.shift())
    terms.push(Object.hasOwn(CLOSERS, token) ? { opener: token, terms: nested(tokens, CLOSERS[token]) } : token);
  return terms;
}

/** The `?` of `.?` and `[?` says how a field is read, not which. */
function termsOf(expression: string): Term[] {
  const tokens = (expression.match(TOKEN) ?? []).filter((token) => !token.startsWith("//"));
  return nested(tokens.filter((token, index) => token !== "?" || ![".", "["].includes(tokens[index - 1] ?? "")));
}

function split(terms: readonly Term[], ...separators: string[]): Term[][] {
  const parts: Term[][] = [[]];
  for (const term of terms) {
    if (typeof term === "string" && separators.includes(term)) parts.push([]);
    else parts.at(-1)?.push(term);
  }
  return parts;
}

function plainText([term, ...rest]: readonly Term[]): string | undefined {
  return typeof term === "string" && rest.length === 0 ? /^(["'])([^\\"']+)\1$/.exec(term)?.[2] : undefined;
}

const inside = (term: Term | undefined, opener: string): Term[] | undefined =>
  typeof term === "object" && term.opener === opener ? term.terms : undefined;
const below = (value: Value, step: string): Value => value.map((path) => [...path, step]);

const LOOPS = ["all", "exists", "exists_one", "existsOne", "filter", "map"];
const UNWRAPPERS = ["orValue", "or", "value", "dyn"];
const PRESENCE_TESTS = ["has", "hasValue"];

export class Reader {
  readonly reads: Read[] = [];

  /** Notes what the expression reads, and returns the fields that it may hand on unread. */
  valueOf(expression: string, scope: Scope): Value {
    return this.#expression(termsOf(expression), scope);
  }

  use(value: Value, isPresence = false): Value {
    this.reads.push(...value.map((path) => ({ path, isPresence })));
    return [];
  }

  #expression(terms: readonly Term[], scope: Scope): Value {
    return split(terms, "?", ":", "&&", "||", ",").flatMap((part) => {
      const [key = [], map, ...more] = split(part, "in");
      const name = plainText(key);
      if (name !== undefined && map && more.length === 0) {
        const value = this.#expression(map, scope);
        // It is a key of a map, or an item of a list.
        return this.use(below(value, name), true);
      }
      const operands = split(part, "in", "=", "!", "<", ">", "-", "*", "/", "%");
      const value = operands.flatMap((operand) => split(operand, "+").flatMap((chain) => this.#chain(chain, scope)));
      return operands.length > 1 ? this.use(value) : value;
    });
  }

  /** A name, literal or call, and the selections, indexes and calls that follow it. */
  #chain(terms: readonly Term[], scope: Scope): Value {
    let value: Value = [];
    for (let at = 0; at < terms.length; at++) {
      const [term = "", args] = [terms[at], inside(terms[at + 1], "(")];
      if (typeof term !== "string") value = this.#brackets(term, at > 0 ? value : undefined, scope);
      else if (term === ".") continue;
      else if (args) {
        value = this.#call(term, value, args, scope);
        at++;
      } else if (at > 1 && terms[at - 1] === ".") value = this.#select(value, term.replaceAll("`", ""), scope);
      else value = scope.get(term) ?? [];
    }
    return value;
  }

  #select(value: Value, field: string, scope: Scope): Value {
    return below(value, field).flatMap((path) => (path[0] === "variables" && scope.get(path.join("."))) || [path]);
  }

  #brackets({ opener, terms }: Exclude<Term, string>, indexed: Value | undefined, scope: Scope): Value {
    const held = this.#expression(terms, scope);
    if (opener === "(") return held;
    this.use(held);
    return opener === "[" && indexed ? this.#select(indexed, plainText(terms) ?? ANY, scope) : [];
  }

  #call(name: string, receiver: Value, args: readonly Term[], scope: Scope): Value {
    if (LOOPS.includes(name)) {
      const parts = split(args, ",");
      // One name is bound, or two. A `map` with three arguments has a filter in the middle.
      const isName = (_: Term[], index: number): boolean => index < (name === "map" ? 1 : parts.length - 1);
      const items = below(receiver, ANY);
      const bound = parts.filter(isName).map(([variable]) => [String(variable), items] as const);
      const inner = new Map([...scope, ...bound]);
      this.use(items, true);
      for (const part of parts.filter((one, index) => !isName(one, index))) this.use(this.#expression(part, inner));
      return name === "filter" ? receiver : [];
    }
    const value = [...receiver, ...this.#expression(args, scope)];
    if (UNWRAPPERS.includes(name)) return value;
    return name === "size" ? this.use(below(value, ANY), true) : this.use(value, PRESENCE_TESTS.includes(name));
  }
}
