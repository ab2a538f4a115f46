// The CEL twin of model/vpa/vpa.ts: what a namespace's tier, the rollout and its pools allow.
import { unique } from "../../model/collections.ts";
import { GIB, MIB } from "../../model/kubernetes/quantity.ts";
import { RESOURCES, type Resource } from "../../model/kubernetes/usage.ts";
import type { Stack, VpaSettings } from "../../model/stack/stack.ts";
import * as model from "../../model/vpa/vpa.ts";
import { LABEL } from "../../model/well-known.ts";
import { type Cel, type Constant, firstOf, labelOf, literal } from "../cel.ts";
import { home, listedPools } from "../namespace-pools.ts";
import { byNamespace, NAMESPACE } from "../namespace-table.ts";

function table<Key extends string>(keys: readonly Key[], describe: (key: Key) => Constant): Record<string, Constant> {
  return Object.fromEntries(keys.map((key) => [key, describe(key)]));
}

/** Variables that need only the object, and so work in a mutation too. */
export function listedVariables(stack: Stack): Record<string, Cel> {
  const tenant = byNamespace(stack, (entry) => ({
    tier: entry?.tier ?? "",
    optedIn: String(entry?.vpaOptIn ?? false),
    approved: String(entry?.vpaApproved ?? false),
  }));
  return { ...listedPools(stack), tenant };
}

/** The tier from the file, else from the namespace's label, else "". A label on the VPA never counts. */
export function tierOf(listed: Cel, namespace: Cel): Cel {
  const label = labelOf(namespace, LABEL.tenantTier);
  return firstOf(
    [
      [`${listed} != ""`, listed],
      [`${label} in ${literal(model.TIERS)}`, label],
    ],
    '""',
  );
}

function inShare({ rolloutPercent }: VpaSettings): Cel {
  if (rolloutPercent === 100) return "true";
  const letter = `${literal(model.NAME_ALPHABET)}.indexOf(string(${NAMESPACE}).charAt(i)) + 1`;
  const positions = `${literal(model.NAME_WEIGHTS.map((_, index) => index))}.filter(i, i < ${NAMESPACE}.size())`;
  return `${positions}.map(i, (${letter}) * ${literal(model.NAME_WEIGHTS)}[i]).sum() % ${model.NAME_MODULUS} % 100 < ${rolloutPercent}`;
}

function rolloutMode(vpa: VpaSettings, tier: Cel): Cel {
  const flags = [false, true];
  const tenants = model.TIERS.flatMap((name) =>
    flags.flatMap((optedIn) =>
      flags.flatMap((approved) => flags.map((share) => ({ tier: name, optedIn, approved, inShare: share }))),
    ),
  );
  const modes = Object.fromEntries(
    tenants.map((tenant) => [Object.values(tenant).join(" "), model.rolloutMode(vpa, tenant) ?? ""]),
  );
  const optedIn = `variables.tenant.optedIn == "true" || ${labelOf("namespaceObject", model.VPA_LABEL.optIn)} == "true"`;
  return `${literal(modes)}[[string(${tier}), string(${optedIn}), variables.tenant.approved, string(${inShare(vpa)})].join(" ")]`;
}

/**
 * Named values, each of which may use those before it; `prefix` is how they are read.
 * `rollout` is "" until the rollout reaches the tenant. Bounds are in millicores and bytes.
 */
export function limits(stack: Stack, vpa: VpaSettings, targetKind: Cel, prefix = "variables."): Record<string, Cel> {
  const [tenantTier, tier, pools, rollout, caps, ceiling] = [
    "tenantTier",
    "tier",
    "pools",
    "rollout",
    "caps",
    "ceiling",
  ].map((name) => prefix + name);
  const labels = unique(stack.pools.map(({ label }) => label));
  const byTier = (describe: (settings: VpaSettings["tiers"][model.Tier]) => Constant): Cel =>
    `${literal(table(model.TIERS, (name) => describe(vpa.tiers[name])))}[${tier}]`;
  const byClass = (describe: (settings: VpaSettings["classes"]["web"]) => Constant, otherwise: Constant): Cel => {
    const classes = Object.fromEntries(
      Object.entries(vpa.classes).map(([name, settings]) => [name, describe(settings)]),
    );
    return `${literal(classes)}[?${labelOf("object", model.VPA_LABEL.workloadClass)}].orValue(${literal(otherwise)})`;
  };
  const perResource = (amount: (resource: Resource) => Cel): Cel =>
    `{"cpu": ${amount("cpu")}, "memory": ${amount("memory")}}`;
  const ceilings = (resource: Resource): Cel =>
    byTier((settings) => table(["", ...labels], (label) => model.ceilingOn(stack, settings, label)[resource]));
  return {
    tenantTier: tierOf("variables.tenant.tier", "namespaceObject"),
    tier: `${tenantTier} == "" ? ${literal(model.DEFAULT_TIER)} : ${tenantTier}`,
    pools: `(${home(stack)}) + variables.listed.allow`,
    rollout: rolloutMode(vpa, `${tier}`),
    caps: `[string(${byClass(({ maxMode }) => maxMode, "")}), ${targetKind} == "StatefulSet" ? "Initial" : ""] +
      ${pools}.map(pool, ${literal(table(labels, (label) => model.poolMode(stack, label)))}[pool])`,
    highestMode: firstOf(
      [
        [`${rollout} in ["", "Off"] || "Off" in ${caps}`, '"Off"'],
        [`"Initial" in ${caps}`, '"Initial"'],
      ],
      `${rollout}`,
    ),
    ceiling: perResource((resource) => `([""] + ${pools}).map(pool, ${ceilings(resource)}[pool]).min()`),
    floor: perResource(
      (resource) => `[${byTier(({ floor }) => model.resourcesOf(floor)[resource])}, ${ceiling}.${resource}].min()`,
    ),
    controlledValues: byTier(({ controlledValues }) => controlledValues),
    classResources: byClass(({ resources }) => resources, RESOURCES),
  };
}

/** A quantity, which a manifest may hold as a number, in millicores or bytes. */
export function amountOf(resource: Resource, quantity: Cel): Cel {
  return `int(quantity(string(${quantity})).asApproximateFloat() * ${resource === "cpu" ? "1000.0" : "1.0"} + 0.5)`;
}

export function quantityOf(resource: Resource, amount: Cel): Cel {
  const inUnits = (size: number, suffix: string) =>
    [`${amount} % ${size} == 0`, `string(${amount} / ${size}) + ${literal(suffix)}`] as const;
  const quantity =
    resource === "cpu"
      ? firstOf([inUnits(1000, "")], `string(${amount}) + "m"`)
      : firstOf([inUnits(GIB, "Gi"), inUnits(MIB, "Mi")], `string(${amount})`);
  return `(${quantity})`;
}

export function quantitiesOf(amounts: Cel): Cel {
  return `{${RESOURCES.map((resource) => `${literal(resource)}: ${quantityOf(resource, `${amounts}.${resource}`)}`).join(", ")}}`;
}
