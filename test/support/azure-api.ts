// Checks request bodies against Azure's description of the AKS API, as its own JavaScript SDK carries it.
import * as sdk from "@azure/arm-containerservice";

const entry = import.meta.resolve("@azure/arm-containerservice");
const mappers = await import(new URL("models/mappers.js", entry).href);
const parameters = await import(new URL("models/parameters.js", entry).href);

/** The SDK types these as plain strings, and lists their values apart. */
const VALUES = {
  "AgentPoolUpgradeSettings.undrainableNodeBehavior": sdk.KnownUndrainableNodeBehavior,
  "AgentPool.mode": sdk.KnownAgentPoolMode,
  "AgentPool.osDiskType": sdk.KnownOSDiskType,
  "AgentPool.osSKU": sdk.KnownOssku,
  "AgentPool.osType": sdk.KnownOSType,
  "AgentPool.scaleSetEvictionPolicy": sdk.KnownScaleSetEvictionPolicy,
  "AgentPool.scaleSetPriority": sdk.KnownScaleSetPriority,
  "AgentPool.type": sdk.KnownAgentPoolType,
  "ContainerServiceNetworkProfile.loadBalancerSku": sdk.KnownLoadBalancerSku,
  "ContainerServiceNetworkProfile.networkDataplane": sdk.KnownNetworkDataplane,
  "ContainerServiceNetworkProfile.networkPlugin": sdk.KnownNetworkPlugin,
  "ContainerServiceNetworkProfile.networkPluginMode": sdk.KnownNetworkPluginMode,
  "ContainerServiceNetworkProfile.networkPolicy": sdk.KnownNetworkPolicy,
  "ContainerServiceNetworkProfile.outboundType": sdk.KnownOutboundType,
  "ManagedClusterAutoUpgradeProfile.nodeOSUpgradeChannel": sdk.KnownNodeOSUpgradeChannel,
  "ManagedClusterAutoUpgradeProfile.upgradeChannel": sdk.KnownUpgradeChannel,
  "ManagedClusterNodeProvisioningProfile.defaultNodePools": sdk.KnownNodeProvisioningDefaultNodePools,
  "ManagedClusterNodeProvisioningProfile.mode": sdk.KnownNodeProvisioningMode,
  "ManagedClusterPropertiesAutoScalerProfile.expander": sdk.KnownExpander,
  "ManagedClusterSKU.name": sdk.KnownManagedClusterSKUName,
  "ManagedClusterSKU.tier": sdk.KnownManagedClusterSKUTier,
  "WeeklySchedule.dayOfWeek": sdk.KnownWeekDay,
};

const BOUNDS = {
  InclusiveMinimum: (value, bound) => value >= bound,
  InclusiveMaximum: (value, bound) => value <= bound,
  MinLength: (value, bound) => value.length >= bound,
  MaxLength: (value, bound) => value.length <= bound,
  Pattern: (value, bound) => bound.test(value),
};

const SCALARS = { String: "string", Number: "number", Boolean: "boolean" };

function objectFaults(className, body, path) {
  // In a request `type` is the property, not the resource's read-only type, so the later of two names wins.
  const fields = new Map(
    Object.values(mappers[className].type.modelProperties).map((field) => [
      // The provider takes the autoscaler's `scan-interval` as `scanInterval`.
      field.serializedName.replace(/^properties\./, "").replace(/-(\w)/g, (_, letter) => letter.toUpperCase()),
      field,
    ]),
  );
  const missing = [...fields].filter(([name, { required }]) => required && body[name] === undefined);
  const sent = Object.entries(body).flatMap(([name, value]) => {
    const field = fields.get(name);
    if (!field || field.readOnly) return `${path}.${name} cannot be sent`;
    const values = VALUES[`${className.replace("ManagedClusterAgentPoolProfile", "AgentPool")}.${name}`];
    return faults({ ...field, values: values && Object.values(values) }, value, `${path}.${name}`);
  });
  return [...missing.map(([name]) => `${path}.${name} is missing`), ...sent];
}

function faults({ type, constraints = {}, values = type.allowedValues }, value, path) {
  const each = (mapper) => Object.entries(value).flatMap(([key, item]) => faults(mapper, item, `${path}.${key}`));
  const expected = { ...SCALARS, Enum: "string", Sequence: "list" }[type.name] ?? "object";
  if ((Array.isArray(value) ? "list" : typeof value) !== expected) return [`${path} is no ${expected}`];
  if (type.name === "Composite") return objectFaults(type.className, value, path);
  if (type.name === "Sequence") return each(type.element);
  if (type.name === "Dictionary") return each(type.value);
  const broken = Object.entries(constraints).filter(([rule, bound]) => !BOUNDS[rule](value, bound));
  return [
    ...broken.map(([rule]) => `${path} breaks ${rule}`),
    ...(values && !values.includes(value) ? [`${path} may not be ${value}`] : []),
  ];
}

/** What is wrong with the inputs of a ManagedCluster, AgentPool or MaintenanceConfiguration. */
export function apiFaults(kind, { resourceGroupName, resourceName, agentPoolName, configName, ...body }) {
  const names = Object.entries({ resourceGroupName, resourceName, agentPoolName, configName });
  // The provider takes identities as a list of ids, and sends them as a map.
  const identities = body.identity?.userAssignedIdentities?.map((id) => [id, {}]);
  const identity = identities && { ...body.identity, userAssignedIdentities: Object.fromEntries(identities) };
  return [
    ...names.flatMap(([name, value]) => (value === undefined ? [] : faults(parameters[name].mapper, value, name))),
    ...objectFaults(kind, { ...body, ...(identity && { identity }) }, kind),
  ];
}

const AKS_KINDS = ["ManagedCluster", "AgentPool", "MaintenanceConfiguration"];

export const aksWrites = (requests) => requests.filter(({ kind, inputs }) => inputs && AKS_KINDS.includes(kind));
export const requestFaults = (requests) => aksWrites(requests).flatMap(({ kind, inputs }) => apiFaults(kind, inputs));
