// The CEL twin of model/stack/namespaces.ts.
import { homePools, NAMESPACE_LABEL, poolsByWorkloadType } from "../model/stack/namespaces.ts";
import type { Stack } from "../model/stack/stack.ts";
import { LABEL } from "../model/well-known.ts";
import { type Cel, firstOf, labelOf, literal } from "./cel.ts";
import { byNamespace } from "./namespace-table.ts";

/** `variables.listed`: what the stack file says of the namespace's pools. Lists, so that the values share a type. */
export function listedPools(stack: Stack): Record<string, Cel> {
  const listed = byNamespace(stack, (entry) => ({
    home: entry?.pool ? homePools(stack, entry, {}) : [],
    allow: entry?.allow ?? [],
    fallback: entry?.spotFallback ? ["true"] : [],
  }));
  return { listed };
}

/** The labels of the pools for a pod that asks for nothing. Reads `namespaceObject`. */
export function home(stack: Stack): Cel {
  const type = labelOf("namespaceObject", LABEL.workloadType);
  const homeFor = (value: string, fallback = ""): string[] =>
    homePools(stack, undefined, { [LABEL.workloadType]: value, [NAMESPACE_LABEL.spotFallback]: fallback });
  const wantsFallback = `variables.listed.fallback.size() > 0 || ${labelOf("namespaceObject", NAMESPACE_LABEL.spotFallback)} == "true"`;
  const chosen = [...poolsByWorkloadType(stack).keys()].filter((value) => value !== "worker");
  return firstOf(
    [
      ["variables.listed.home.size() > 0", "variables.listed.home"],
      [`${type} == "spot" && (${wantsFallback})`, literal(homeFor("spot", "true"))],
      ...chosen.map((value) => [`${type} == ${literal(value)}`, literal(homeFor(value))] as const),
    ],
    literal(homeFor("worker")),
  );
}
