// From 1.19 Kyverno gives `x.orValue(y)` the type dyn, and still demands one type within a list or a map.
// The packaged CLI is older, so this writes that typing into the policies that it is given.

const TOKEN = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|\S/g;
const [OPENING, CLOSING] = ["([{", ")]}"];
const isWord = (token) => /^\w/.test(token ?? "") && token !== "in";
const endsOperand = (token) => isWord(token) || /^["')\]}]/.test(token ?? "");

/** The bracket that pairs with the one at `from`, looking forwards (1) or backwards (-1). */
function partner(tokens, from, step) {
  let depth = 0;
  for (let at = from; ; at += step) {
    depth += Number(OPENING.includes(tokens[at])) - Number(CLOSING.includes(tokens[at]));
    if (depth === 0) return at;
  }
}

/** Where the chain of selections, indexes and calls that ends at `end` begins. */
function chainStart(tokens, end) {
  const start = CLOSING.includes(tokens[end]) ? partner(tokens, end, -1) : end;
  if (start !== end) return endsOperand(tokens[start - 1]) ? chainStart(tokens, start - 1) : start;
  const dot = tokens[start - 1] === "?" ? start - 2 : start - 1;
  return tokens[dot] === "." ? chainStart(tokens, dot - 1) : start;
}

export function withDynamicDefaults(expression) {
  const tokens = [];
  const gaps = expression.split(TOKEN);
  for (const [token] of expression.matchAll(TOKEN)) tokens.push(token);
  const written = [...tokens];
  for (const [at, token] of tokens.entries()) {
    if (token !== "orValue") continue;
    const start = chainStart(tokens, at);
    written[start] = `dyn(${written[start]}`;
    written[partner(tokens, at + 1, 1)] += ")";
  }
  return written.map((token, at) => gaps[at] + token).join("");
}

export function typedAsByKyverno(policy) {
  if (policy.kind === "GeneratingPolicy") return policy;
  return JSON.parse(JSON.stringify(policy), (key, value) =>
    key === "expression" || key === "messageExpression" ? withDynamicDefaults(value) : value,
  );
}
