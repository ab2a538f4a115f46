import type { LabelSelector, Labels } from "./kubernetes/objects.ts";

/** A CEL expression. */
export type Cel = string;

export interface ResourceRule {
  apiGroups: string[];
  apiVersions: string[];
  resources: string[];
  operations: ("CREATE" | "UPDATE")[];
  resourceNames?: string[];
}

interface PolicyBase {
  name: string;
  description: string;
  labels?: Labels;
  resources: ResourceRule[];
  namespaceSelector?: LabelSelector;
  /** The policy applies only where all of these hold. They cannot read variables or the namespace. */
  conditions?: Record<string, Cel>;
  /** Read as `variables.<name>`, and evaluated at first use. */
  variables?: Record<string, Cel>;
  /** For a rule that only one engine can run: only Kyverno has lookups, and only Kubernetes has the authorizer. */
  only?: "kyverno" | "native";
}

/** Kyverno's CLI gives a mutation's variables the object alone; `namespaceObject` belongs in `patch`. */
export interface Mutation extends PolicyBase {
  type: "mutation";
  /** A list of JSONPatch values. */
  patch: Cel;
  /**
   * Nearly every request meets the conditions. The API server evaluates them twice for an object that is changed, so
   * its form tests them in the patch.
   */
  usuallyApplies?: boolean;
}

export interface Check {
  holds: Cel;
  /** A string: what is wrong and how to fix it. */
  message: Cel;
}

export interface Validation extends PolicyBase {
  type: "validation";
  action: "deny" | "warn";
  checks: Check[];
  /**
   * A cheap test that, if true, means every check holds. The API server then skips the policy; it would otherwise
   * evaluate the variables twice, for the checks and for their messages. Like a condition, it reads only the request.
   */
  shortcut?: Cel;
  /** Also report on stored objects. Only for rules that read neither the requester nor `oldObject`. */
  background?: boolean;
  /** A ConfigMap whose data the rule reads as `variables.switches`. Without it the rule does not apply. */
  switches?: { namespace: string; name: string };
}

export interface Generation extends PolicyBase {
  type: "generation";
  namespace: Cel;
  /** A list of the objects to create, which may be empty. */
  objects: Cel;
}

/** One rule, written once, and deployed as a Kyverno policy and as Kubernetes' own. */
export type Policy = Mutation | Validation | Generation;
