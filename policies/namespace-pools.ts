// The pools of a namespace, in CEL. It must agree with model/stack/namespaces.ts.
import { homePools, NAMESPACE_LABEL, poolsByWorkloadType } from "../model/stack/namespaces.ts";
import type { Stack } from "../model/stack/stack.ts";
import { LABEL } from "../model/well-known.ts";
import { type Cel, labelOf, literal } from "./cel.ts";
import { byNamespace } from "./namespace-table.ts";

/** `variables.listed`: what the stack file says of the namespace's pools. Every value is a list, since CEL wants one type in a map. */
export function listedPools(stack: Stack): Record<string, Cel> {
  const listed = byNamespace(stack, (entry) => ({
    home: entry?.pool ? homePools(stack, entry, {}) : [],
    allow: entry?.allow ?? [],
    fallback: entry?.spotFallback ? ["true"] : [],
  }));
  return { listed };
}

/** The labels of the pools for a pod that asks for nothing. Reads `namespaceObject` and `variables.listed`. */
export function home(stack: Stack): Cel {
  const homes = (fallback: string): Cel => {
    const homeFor = (type: string): string[] =>
      homePools(stack, undefined, { [LABEL.workloadType]: type, [NAMESPACE_LABEL.spotFallback]: fallback });
    const byType = Object.fromEntries([...poolsByWorkloadType(stack).keys()].map((type) => [type, homeFor(type)]));
    return literal({ "": homeFor(""), ...byType });
  };
  const wantsFallback = `variables.listed.fallback.size() > 0 || ${labelOf("namespaceObject", NAMESPACE_LABEL.spotFallback)} == "true"`;
  const unlabelled = literal(homePools(stack, undefined, {}));
  return `variables.listed.home.size() > 0 ? variables.listed.home :
    (${wantsFallback}
      ? ${homes("true")}
      : ${homes("")}
    )[?${labelOf("namespaceObject", LABEL.workloadType)}].orValue(${unlabelled})`;
}
