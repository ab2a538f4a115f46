// Reads `pulumi preview --json`.
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { sortBy, unique } from "../model/collections.ts";
import { UserError } from "../model/errors.ts";

type Inputs = Record<string, unknown>;

const stateSchema = z.object({ inputs: z.record(z.string(), z.unknown()).nullish() }).nullish();

const stepSchema = z.object({
  op: z.string(),
  urn: z.string().startsWith("urn:pulumi:"),
  oldState: stateSchema,
  newState: stateSchema,
  diffReasons: z.array(z.string()).nullish(),
  replaceReasons: z.array(z.string()).nullish(),
});
type Step = z.output<typeof stepSchema>;

const previewSchema = z.object({
  steps: z.array(stepSchema).nullish(),
  diagnostics: z.array(z.object({ severity: z.string().optional(), message: z.string().optional() })).nullish(),
  changeSummary: z.record(z.string(), z.number()).nullish(),
});

export interface Change {
  op: "create" | "update" | "replace" | "delete" | "import";
  type: string;
  /** The last part of the type, such as AgentPool. */
  kind: string;
  name: string;
  properties: string[];
  before: Inputs;
  after: Inputs;
}

export interface Preview {
  changes: Change[];
  /** With any of these, the steps stop short. */
  errors: string[];
  /** A sandbox is given no secrets, so its errors may be quoted whole. */
  fromSandbox?: boolean;
}

const OPS: Record<string, Change["op"]> = {
  create: "create",
  update: "update",
  delete: "delete",
  import: "import",
  replace: "replace",
  "create-replacement": "replace",
  "delete-replaced": "replace",
  "import-replacement": "replace",
};

/** Subscription, tenant and principal ids have no place in a pull request. */
export function withoutIds(text: string): string {
  return text
    .replace(/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/gi, "<id>")
    .replace(/(\/subscriptions\/)[^/\s]+/gi, "$1<id>");
}

function changeOf({ op, urn, oldState, newState, diffReasons, replaceReasons }: Step): Change[] {
  const [, , types = "", ...name] = urn.split("::");
  const type = types.split("$").at(-1) ?? "";
  const known = Object.hasOwn(OPS, op) ? OPS[op] : undefined;
  if (!known || /^(aks-platform|pulumi):(?!providers:kubernetes)/.test(type) || name[0]?.startsWith("default_"))
    return [];
  const [before, after] = [oldState?.inputs ?? {}, newState?.inputs ?? {}];
  const differing = unique([...Object.keys(before), ...Object.keys(after)]).filter(
    (key) => !key.startsWith("__") && !isDeepStrictEqual(before[key], after[key]),
  );
  const properties =
    known === "update" || known === "replace" ? unique([...(replaceReasons ?? []), ...(diffReasons ?? differing)]) : [];
  return [{ op: known, type, kind: type.split(":").at(-1) ?? "", name: name.join("::"), properties, before, after }];
}

export function readPreview(document: unknown, source: string): Preview {
  const refusal = (why: string): UserError =>
    new UserError(`${source} is not a Pulumi preview: ${why}. Save one with \`pulumi preview --json > preview.json\`.`);
  const { data, error } = previewSchema.safeParse(document);
  if (!data) throw refusal(`${z.core.toDotPath(error.issues[0]?.path ?? []) || "its content"} is missing or malformed`);
  const { steps, diagnostics, changeSummary } = data;
  const errors = (diagnostics ?? []).filter(({ severity }) => severity === "error");
  // With no steps, only an error or a summary without changes says what the run found.
  const isUnchanged =
    changeSummary && Object.entries(changeSummary).every(([op, count]) => op === "same" || count === 0);
  if (!steps && errors.length === 0 && !isUnchanged) throw refusal("it has no steps");
  // A replacement is three steps, of which `replace` has both states.
  const ordered = (steps ?? []).toSorted((a, b) => Number(a.op === "replace") - Number(b.op === "replace"));
  const changes = new Map(
    ordered.flatMap(changeOf).map((change) => [`${change.type} ${change.name} ${change.op}`, change]),
  );
  return {
    changes: sortBy(changes, ([key]) => key).map(([, change]) => change),
    errors: errors.map(({ message = "" }) => message.trim()),
  };
}

export function parsePreview(text: string, output: string): Preview {
  try {
    return readPreview(JSON.parse(text.slice(text.indexOf("{"))), "Pulumi's output");
  } catch {
    throw new UserError(
      `\`pulumi preview\` gave no result. Put right what it says, and run again:\n${withoutIds(output.trim())}`,
    );
  }
}

/** Values are shown only where they cannot be secret: a pool's settings and the cluster's version. */
export function describeProperties({ kind, properties, before, after }: Change): string {
  const shown = (value: unknown): string => JSON.stringify(value) ?? "unset";
  const isSafe = (property: string): boolean =>
    (kind === "AgentPool" && property !== "tags") || property === "kubernetesVersion";
  return withoutIds(
    properties
      .map((property) =>
        isSafe(property) ? `${property}: ${shown(before[property])} to ${shown(after[property])}` : property,
      )
      .join(", "),
  );
}
