// Values as people type them. Pulumi and YAML disagree on what is a number, so each accepts both spellings.
import { z } from "zod";
import { isRecord } from "../../collections.ts";
import { isQuantity } from "../../kubernetes/quantity.ts";

const asText = (value: unknown): unknown =>
  typeof value === "number" || typeof value === "boolean" ? String(value) : value;

const asNumber = (value: unknown): unknown =>
  typeof value === "string" && /^\s*-?\d+(\.\d+)?\s*$/.test(value) ? Number(value) : value;

export const text = z.preprocess(asText, z.string().trim().min(1, "must not be empty"));

export function matching(pattern: RegExp, rule: string) {
  return z.preprocess(asText, z.string().trim().regex(pattern, rule));
}

export function decimal(min: number, max: number) {
  return z.preprocess(asNumber, z.number().min(min).max(max));
}

export function integer(min: number, max: number) {
  return z.preprocess(asNumber, z.int().min(min).max(max));
}

const FLAG_WORDS = new Map(Object.entries({ true: true, yes: true, on: true, false: false, no: false, off: false }));
export const flag = z.preprocess((value) => FLAG_WORDS.get(String(value).toLowerCase()) ?? value, z.boolean());

/** An enumeration that ignores case. */
export function oneOf<const Values extends readonly [string, ...string[]]>(...values: Values) {
  const respell = (value: unknown): unknown =>
    values.find((known) => known.toLowerCase() === String(value).trim().toLowerCase()) ?? value;
  return z.preprocess(respell, z.enum(values));
}

export const quantity = z.preprocess(
  asText,
  z
    .string()
    .refine((value) => isQuantity(value) && !value.startsWith("-"), "must be a quantity such as 250m, 2 or 4Gi"),
);

/** Pulumi turns an unquoted date into "2026-01-17 00:00:00 +0000 UTC". */
export const date = z.preprocess(
  (value) => (typeof value === "string" ? value.replace(/( 00:00:00 \+0000 UTC|T00:00:00Z)$/, "") : value),
  z.iso.date("must be a date written as YYYY-MM-DD"),
);

const NAME = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?";
const DNS_LABEL = "[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?";
export const LABEL_KEY = new RegExp(`^(${DNS_LABEL}(\\.${DNS_LABEL})*/)?${NAME}$`);
export const LABEL_VALUE = new RegExp(`^(${NAME})?$`);
export const NAMESPACE_NAME = new RegExp(`^${DNS_LABEL}$`);

const NAME_RULE = "at most 63 letters, digits, '-', '_' and '.', starting and ending with a letter or digit";
export const labelKey = matching(LABEL_KEY, `must be a label key: an optional DNS prefix and '/', then ${NAME_RULE}`);
export const labelValue = matching(new RegExp(`^${NAME}$`), `must be a label value: ${NAME_RULE}`);

/** Pulumi tries to decrypt a map whose only key is `secure`, if its value is text. */
export const readsAsSecret = (map: unknown): boolean =>
  isRecord(map) && Object.keys(map).length === 1 && typeof map.secure === "string";

function notSecret(value: unknown, context: z.core.$RefinementCtx): unknown {
  if (readsAsSecret(value)) context.addIssue({ code: "custom", message: "is encrypted" });
  return value;
}

export const labels = z.preprocess(
  notSecret,
  z.record(labelKey, matching(LABEL_VALUE, `must be a label value: ${NAME_RULE}`)),
);

export const tags = z.preprocess(
  notSecret,
  z.record(
    matching(/^[^<>%&\\?/]{1,512}$/, "Azure allows none of < > % & \\ ? / in a tag's name"),
    z.preprocess(asText, z.string().max(256)),
  ),
);

export const guid = matching(
  /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i,
  "must be an object id (a GUID), not a name",
);

export const subnetId = matching(
  /^\/subscriptions\/[^/]+\/resourceGroups\/[^/]+\/providers\/Microsoft\.Network\/virtualNetworks\/[^/]+\/subnets\/[^/]+$/i,
  "must be a subnet's whole resource id, as `az network vnet subnet show --query id` prints it",
);

/** `type` is part of a pattern, such as `Microsoft.KeyVault/vaults`. */
export const resourceIdPattern = (type: string): string =>
  `/subscriptions/[^/\\s]+/resourceGroups/[^/\\s]+/providers/${type.replaceAll(".", "\\.")}/[^/\\s]+`;

export function resourceId(type: string, what: string, command: string) {
  const rule = `must be the whole resource id of ${what}, as \`${command} --query id\` prints it`;
  return matching(new RegExp(`^${resourceIdPattern(type)}$`, "i"), rule);
}

export const location = text.transform((name) => name.toLowerCase().replaceAll(" ", ""));

export const kubernetesVersion = z.preprocess(
  (value, context) => {
    if (typeof value === "number" && /^1\.\d$/.test(String(value))) {
      const message = `YAML reads an unquoted ${value}0 as the number ${value}. Write "${value}0", with the quotes`;
      context.addIssue({ code: "custom", message });
    }
    return asText(value);
  },
  z.string().regex(/^1\.(\d\d|\d\d?\.\d+)$/, 'must be a version such as "1.36" or "1.36.2"'),
);
