import type { Cel } from "../model/policy.ts";

export type { Cel };

export type Constant = string | number | boolean | readonly Constant[] | { readonly [key: string]: Constant };

/**
 * The one way that a value enters CEL. JSON's escapes are all valid there, so text stays text.
 * A list's items, and a map's values, must share a type; see `mixed` for those that do not.
 */
export function literal(value: Constant): Cel {
  return JSON.stringify(value);
}

/** A constant map, with a line for each entry if it is long. */
export function table(rows: Readonly<Record<string, Constant>>): Cel {
  const entries = Object.entries(rows).map(([key, value]) => `${literal(key)}: ${literal(value)}`);
  return literal(rows).length <= 120 ? literal(rows) : `{\n${entries.join(",\n")}\n}`;
}

/** A map of expressions of differing types. It must be a plain map: typed `Object{}` lists crash both engines. */
export function mixed(fields: Record<string, Cel>): Cel {
  const entries = Object.entries(fields).map(([key, value]) => `${literal(key)}: dyn(${value})`);
  return `{${entries.join(entries.length > 3 ? ",\n" : ", ")}}`;
}

/** Names values for use in `body`, in order. Neither engine has `cel.bind`, so each is a map over one item. */
export function given(values: Record<string, Cel>, body: Cel): Cel {
  return Object.entries(values).reduceRight((inner, [name, value]) => `[${value}].map(${name},\n${inner})[0]`, body);
}

/** The result of the first case whose condition holds. */
export function firstOf(cases: readonly (readonly [when: Cel, then: Cel])[], otherwise: Cel): Cel {
  return [...cases.map(([when, result]) => `(${when}) ? (${result}) :`), `(${otherwise})`].join("\n");
}

export function anyOf(conditions: readonly Cel[]): Cel {
  return conditions.length === 0 ? "false" : `(${conditions.join(" || ")})`;
}

export function allOf(conditions: readonly Cel[]): Cel {
  const real = conditions.filter((condition) => condition !== "true");
  return real.map((condition) => `(${condition})`).join(" &&\n") || "true";
}

/** A tagged template for a CEL string: its text is quoted, and what it interpolates are string expressions. */
export function sentence(parts: TemplateStringsArray, ...expressions: Cel[]): Cel {
  const pieces = parts.flatMap((part, index) => [
    part && literal(part),
    index in expressions && `string(${expressions[index]})`,
  ]);
  return pieces.filter(Boolean).join(" + ");
}

export function add(path: Cel, value: Cel): Cel {
  return `JSONPatch{op: "add", path: ${path}, value: ${value}}`;
}

/** A list of one patch if the condition holds, else an empty one. */
export function addIf(condition: Cel, path: string, value: Cel): Cel {
  return `(${condition} ? [${add(literal(path), value)}] : [])`;
}

export function pointer(key: string): string {
  return key.replaceAll("~", "~0").replaceAll("/", "~1");
}

/** A label of the object that `subject` names, or "". */
export function labelOf(subject: Cel, key: string): Cel {
  return `${subject}.?metadata.?labels[?${literal(key)}].orValue("")`;
}

/** Folds the indentation that an expression took from the source file. */
export function tidy(expression: Cel): Cel {
  return expression.trim().replace(/\n\s+/g, "\n");
}

/** Whether a label selector matches a map of labels. Requirements on the `skipped` keys count as met. */
export function selectorMatches(selector: Cel, labels: Cel, skipped: readonly string[] = []): Cel {
  const skip = (key: Cel): Cel => (skipped.length > 0 ? `${key} in ${literal(skipped)} || ` : "");
  // No label can have the value "/", so it stands for a missing one.
  return `${selector}.?matchLabels.orValue({}).all(key, ${skip("key")}${labels}[?key].orValue("/") == ${selector}.matchLabels[key]) &&
    ${selector}.?matchExpressions.orValue([]).all(e, ${skip("e.key")}(e.operator in ["In", "NotIn"]
      ? (${labels}[?e.key].orValue("/") in e.?values.orValue([])) == (e.operator == "In")
      : (e.key in ${labels}) == (e.operator == "Exists")))`;
}
