// Rules that hold between pools, and between pools and what names them.

import { unique } from "../../collections.ts";
import { formatTaint, includesTaint, SYSTEM_TAINT } from "../../kubernetes/taints.ts";
import { RESOURCES } from "../../kubernetes/usage.ts";
import { ceilingOn, DEFAULT_TIER, resourcesOf, TIERS } from "../../vpa/vpa.ts";
import { exemptNamespaces } from "../exemptions.ts";
import { allowedPools, policyModeOf } from "../namespaces.ts";
import { labelOfRole, type Pool } from "../pool.ts";
import { error, type Path, type Problem, warning } from "../problems.ts";
import { DEFAULT_ROLE, isSpot, isSystem } from "../roles.ts";
import { napPools, platformLabel, poolsLabelled, type Stack } from "../stack.ts";
import { refusal } from "./refusal.ts";

/** Whether the pool can take over from a system pool that is being retired. */
function canReplaceSystemPool(stack: Stack, pool: Pool): boolean {
  const ready = pool.state === "active" && pool.min >= stack.cluster.minSystemNodes;
  return isSystem(pool) && ready && includesTaint(pool.taints, SYSTEM_TAINT);
}

function* systemPools(stack: Stack): Iterable<Problem> {
  const system = stack.pools.filter(isSystem);
  if (system.length === 0) {
    // An adopted cluster may have one that the stack cannot manage. The stack's own pods still need a pool.
    const report = stack.cluster.adopted && platformLabel(stack) ? warning : error;
    yield report(["pools"], undefined, "AKS needs a system pool", "Add a pool with `role: system`");
  }
  if (system.some((pool) => canReplaceSystemPool(stack, pool))) return;
  const needs = `the taint ${formatTaint(SYSTEM_TAINT)} and at least ${stack.cluster.minSystemNodes} nodes`;
  for (const { name, state } of system.filter((pool) => pool.state === "draining")) {
    const rule = `a system pool may drain only beside an active one with ${needs}`;
    yield error(
      ["pools", name, "state"],
      state,
      rule,
      "Add that pool first; a dev stack may lower cluster.minSystemNodes",
    );
  }
}

function* sharedLabels({ pools }: Stack): Iterable<Problem> {
  for (const pool of pools) {
    const other = pools.find(({ label }) => label === pool.label);
    if (!other || other.role === pool.role) continue;
    const rule = `pool ${other.name} has this label and another role, so a grant of one would open the other`;
    yield error(["pools", pool.name, "label"], pool.label, rule, "Give one of them another label");
  }
}

function* napBesideAutoscaler(stack: Stack): Iterable<Problem> {
  const [nap] = napPools(stack);
  if (!nap || stack.cluster.allowAutoscalerWithNap) return;
  for (const { name, min, max } of stack.pools.filter((pool) => pool.autoscaled && pool.provisioner === "agentPool")) {
    const rule = `Azure refuses the cluster autoscaler beside Node Auto Provisioning, which pool ${nap.name} uses`;
    const remedy =
      "Give this pool a fixed count or `provisioner: nap`; or, if the subscription has the feature " +
      "AllowClusterAutoscalerAndNAP, set cluster.allowAutoscalerWithNap";
    yield error(["pools", name, "nodes"], { min, max }, rule, remedy);
  }
}

function* platformNodes(stack: Stack): Iterable<Problem> {
  const active = poolsLabelled(stack, platformLabel(stack)).filter(({ state }) => state === "active");
  if (active.some(({ max }) => max > 0)) return;
  for (const { name } of active) {
    const rule = "Kyverno and the stack's other pods run here, and with no node `pulumi up` waits for them in vain";
    yield refusal(["pools", name, "nodes"], 0, rule, "Give it a node, or name another pool in kyverno.pool");
  }
}

function* labelReference(stack: Stack, path: Path, label: string | undefined): Iterable<Problem> {
  if (label === undefined) return;
  const pools = poolsLabelled(stack, label);
  if (pools.length === 0) {
    const named = stack.pools.find(({ name }) => name === label);
    const remedy = named
      ? `That is a pool's name; write its label, ${named.label}`
      : `Use one of ${unique(stack.pools.map((pool) => pool.label)).join(", ")}`;
    yield error(path, label, "no pool has this label", remedy);
  } else if (pools.every(({ state }) => state === "draining")) {
    yield warning(
      path,
      label,
      "every pool with this label is draining",
      "Name another pool, or add one with this label",
    );
  }
}

function* namespaceReferences(stack: Stack): Iterable<Problem> {
  const hasApps = labelOfRole(stack.pools, DEFAULT_ROLE) !== undefined;
  for (const [key, entry] of Object.entries(stack.namespaces)) {
    yield* labelReference(stack, ["namespaces", key, "pool"], entry.pool);
    for (const [index, label] of entry.allow.entries()) {
      yield* labelReference(stack, ["namespaces", key, "allow", index], label);
    }
    const notSpot = poolsLabelled(stack, entry.pool ?? "").some((pool) => !isSpot(pool));
    if (entry.spotFallback && (notSpot || !hasApps)) {
      const rule = "needs a spot pool as the namespace's pool, and an apps pool to fall back on";
      yield error(["namespaces", key, "spotFallback"], true, rule, "Remove the key, or name a spot pool");
    }
  }
  if (!hasApps && stack.policy.mode === "enforce") {
    const rule = "with no apps pool, pods in namespaces that the file does not list are refused";
    yield warning(["pools"], undefined, rule, "Add a pool with `role: apps`");
  }
}

function* namespacesWithoutPool(stack: Stack): Iterable<Problem> {
  if (labelOfRole(stack.pools, DEFAULT_ROLE) !== undefined) return;
  for (const [key, entry] of Object.entries(stack.namespaces)) {
    if (entry.pool || entry.allow.length > 0 || policyModeOf(stack, entry) !== "enforce") continue;
    if (exemptNamespaces(stack).includes(key)) continue;
    const rule = "it names no pool and there is no apps pool, so its pods are refused";
    yield warning(["namespaces", key], undefined, rule, "Set its `pool`, or add a pool with `role: apps`");
  }
}

/** The policies lower a floor to what the namespace's smallest node holds, and refuse a VPA that asks for more. */
function* vpaFloors(stack: Stack): Iterable<Problem> {
  const { vpa } = stack;
  if (!vpa) return;
  for (const name of TIERS) {
    const tier = vpa.tiers[name];
    const members = Object.entries(stack.namespaces).filter(([, entry]) => (entry.tier ?? DEFAULT_TIER) === name);
    for (const resource of RESOURCES) {
      const floor = resourcesOf(tier.floor)[resource];
      const [tight] =
        members.find(([key]) => ceilingOn(stack, tier, ...allowedPools(stack, key, {}))[resource] < floor) ?? [];
      // A floor above the tier's own ceiling is reported already.
      if (!tight || floor > resourcesOf(tier.ceiling)[resource]) continue;
      const rule = `is more than a node of namespace ${tight} holds, less the buffer, so a VPA that asks for it is refused`;
      yield warning(
        ["vpa", "tiers", name, "floor", resource],
        tier.floor[resource],
        rule,
        "Lower it, or use larger nodes",
      );
    }
  }
}

export function referenceProblems(stack: Stack): Problem[] {
  return [
    ...systemPools(stack),
    ...sharedLabels(stack),
    ...napBesideAutoscaler(stack),
    ...platformNodes(stack),
    ...namespaceReferences(stack),
    ...namespacesWithoutPool(stack),
    ...vpaFloors(stack),
    ...labelReference(stack, ["kyverno", "pool"], stack.kyverno.pool),
  ];
}
