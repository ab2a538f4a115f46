// What a namespace's tier, the rollout and its pools allow a VPA, in CEL. It must agree with model/vpa/vpa.ts.
import { unique } from "../../model/collections.ts";
import { GIB, MIB } from "../../model/kubernetes/quantity.ts";
import { RESOURCES, type Resource } from "../../model/kubernetes/usage.ts";
import type { Stack, VpaSettings } from "../../model/stack/stack.ts";
import * as model from "../../model/vpa/vpa.ts";
import { LABEL } from "../../model/well-known.ts";
import { type Cel, type Constant, firstOf, labelOf, literal, table } from "../cel.ts";
import { home, listedPools } from "../namespace-pools.ts";
import { byNamespace, NAMESPACE } from "../namespace-table.ts";

function mapOf<Key extends string>(keys: readonly Key[], describe: (key: Key) => Constant): Record<string, Constant> {
  return Object.fromEntries(keys.map((key) => [key, describe(key)]));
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

/** The rollout's mode, by "tier optedIn approved inShare". */
function rolloutModes(vpa: VpaSettings): Cel {
  const flags = [false, true];
  const tenants = model.TIERS.flatMap((name) =>
    flags.flatMap((optedIn) =>
      flags.flatMap((approved) => flags.map((share) => ({ tier: name, optedIn, approved, inShare: share }))),
    ),
  );
  return table(
    Object.fromEntries(
      tenants.map((tenant) => [Object.values(tenant).join(" "), model.rolloutMode(vpa, tenant) ?? ""]),
    ),
  );
}

/** The tables that `limits` reads, and what depends on the object alone. A mutation can have these as variables. */
export function limitTables(stack: Stack, vpa: VpaSettings, targetKind: Cel): Record<string, Cel> {
  const labels = unique(stack.pools.map(({ label }) => label));
  const byTier = (describe: (settings: VpaSettings["tiers"][model.Tier]) => Constant): Cel =>
    table(mapOf(model.TIERS, (name) => describe(vpa.tiers[name])));
  const byClass = (describe: (settings: VpaSettings["classes"]["web"]) => Constant, otherwise: Constant): Cel => {
    const classes = Object.fromEntries(
      Object.entries(vpa.classes).map(([name, settings]) => [name, describe(settings)]),
    );
    return `${table(classes)}[?${labelOf("object", model.VPA_LABEL.workloadClass)}].orValue(${literal(otherwise)})`;
  };
  return {
    ...listedPools(stack),
    tenant: byNamespace(stack, (entry) => ({
      tier: entry?.tier ?? "",
      optedIn: String(entry?.vpaOptIn ?? false),
      approved: String(entry?.vpaApproved ?? false),
    })),
    inShare: inShare(vpa),
    rolloutModes: rolloutModes(vpa),
    poolModes: table(mapOf(labels, (label) => model.poolMode(stack, label))),
    ceilings: byTier((tier) =>
      mapOf(RESOURCES, (resource) => mapOf(["", ...labels], (label) => model.ceilingOn(stack, tier, label)[resource])),
    ),
    floors: byTier(({ floor }) => ({ ...model.resourcesOf(floor) })),
    controlledValuesOf: byTier(({ controlledValues }) => controlledValues),
    workloadCaps: `[string(${byClass(({ maxMode }) => maxMode, "")}),
      ${targetKind} == "StatefulSet" ? "Initial" : ""]`,
    classResources: byClass(({ resources }) => resources, RESOURCES),
  };
}

/**
 * What depends on the namespace's labels. Each value may use those before it, which it reads as `read(name)`.
 * `rollout` is "" until the rollout reaches the tenant. Bounds are in millicores and bytes.
 */
export function limits(stack: Stack, read = (name: string): Cel => `variables.${name}`): Record<string, Cel> {
  const [tenantTier, tier, pools, rollout, caps] = ["tenantTier", "tier", "pools", "rollout", "caps"].map(read);
  const optedIn = `variables.tenant.optedIn == "true" || ${labelOf("namespaceObject", model.VPA_LABEL.optIn)} == "true"`;
  const perResource = (amount: (resource: Resource) => Cel): Cel =>
    `{"cpu": ${amount("cpu")},\n"memory": ${amount("memory")}}`;
  return {
    tenantTier: tierOf("variables.tenant.tier", "namespaceObject"),
    tier: `${tenantTier} == "" ? ${literal(model.DEFAULT_TIER)} : ${tenantTier}`,
    pools: `(${home(stack)}) + variables.listed.allow`,
    rollout: `variables.rolloutModes[[string(${tier}),
      string(${optedIn}),
      variables.tenant.approved, string(variables.inShare)].join(" ")]`,
    caps: `variables.workloadCaps + ${pools}.map(pool, variables.poolModes[pool])`,
    highestMode: firstOf(
      [
        [`${rollout} in ["", "Off"] || "Off" in ${caps}`, '"Off"'],
        [`"Initial" in ${caps}`, '"Initial"'],
      ],
      `${rollout}`,
    ),
    ceiling: perResource(
      (resource) => `([""] + ${pools}).map(pool, int(variables.ceilings[${tier}].${resource}[pool])).min()`,
    ),
    floor: perResource(
      (resource) => `[int(variables.floors[${tier}].${resource}), ${read("ceiling")}.${resource}].min()`,
    ),
    controlledValues: `variables.controlledValuesOf[${tier}]`,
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
  return `{${RESOURCES.map((resource) => `${literal(resource)}: ${quantityOf(resource, `${amounts}.${resource}`)}`).join(",\n")}}`;
}
