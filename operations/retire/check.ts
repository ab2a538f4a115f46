import { UserError } from "../../model/errors.ts";
import type { Finding } from "../../model/findings.ts";
import { hostName, hostOf } from "../../model/kubernetes/hosts.ts";
import { type Pod, qualifiedName } from "../../model/kubernetes/objects.ts";
import { needsPlace, workloadOf } from "../../model/kubernetes/pods.ts";
import type { Snapshot } from "../../model/kubernetes/snapshot.ts";
import type { Pool } from "../../model/stack/pool.ts";
import type { Stack } from "../../model/stack/stack.ts";
import { plural } from "../../model/text.ts";
import { Rehearsal } from "../../rehearsal/rehearsal.ts";
import { rehearsalGaps } from "../budget-findings.ts";
import { ClusterView } from "../cluster-view.ts";
import { type Consequences, consequencesOf } from "../consequences.ts";
import { trespassCheck } from "../report/pod-findings.ts";
import { COREDNS_NOT_CHECKED, coreDnsFindings } from "../report/workload-findings.ts";
import { finding, hasErrors, type Progress, type Result, result } from "../result.ts";
import { requireEssentials, requireWholeCluster } from "../snapshot/snapshot.ts";
import { cordonFindings, evictionFindings, replacementFindings } from "./preconditions.ts";

export interface RetireOptions {
  deleteLocalData?: boolean;
}

export function poolToRetire(stack: Stack, name: string): Pool {
  const pool = stack.pools.find((candidate) => candidate.name === name);
  if (pool?.provisioner === "nap")
    throw new UserError(
      `NAP drains pool ${name} itself. Set \`state: draining\`, run \`pulumi up\`, and delete its nodes with kubectl.`,
    );
  if (pool) return pool;
  const labelled = stack.pools.filter(({ label }) => label === name).map((candidate) => candidate.name);
  if (labelled.length > 0)
    throw new UserError(`${name} is a label, which pools can share. Name the agent pool: ${labelled.join(" or ")}.`);
  throw new UserError(
    `The stack file has no pool ${name}, and the stack cannot retire what it does not own. Add it to the file (see \`adopt\`) and run \`pulumi up\` first.`,
  );
}

function destinationFindings(
  view: ClusterView,
  pool: Pool,
  pods: readonly Pod[],
  outcome: Consequences,
  refusals: Map<Pod, string>,
): Finding[] {
  const trespass = trespassCheck(view);
  const isPinned = (pod: Pod): boolean => {
    const named = view.snapshot.all("Node").filter((node) => view.asksForPoolOf(pod, node));
    return named.length < view.snapshot.all("Node").length && named.every((node) => view.labelOf(node) === pool.label);
  };
  return pods.flatMap((pod) => {
    const { kind, name } = workloadOf(pod);
    const host = outcome.hostOf.get(pod);
    const trouble = refusals.get(pod) ?? outcome.leftOver.get(pod);
    const intrusion = host && view.isSystem(host.node) && trespass(pod, host.node);
    if (!trouble && !intrusion) return [];
    const detail = trouble ?? `It would land on ${host && hostName(host)}, and ${intrusion}.`;
    if (isPinned(pod) && (pool.role === "system" || refusals.has(pod) || !detail.includes("Insufficient"))) {
      return [
        finding(
          "error",
          "pinned",
          pod,
          `${kind} ${name} is pinned to ${pool.label}. Point its nodeSelector or affinity at a pool that its namespace may use. ${detail}`,
        ),
      ];
    }
    if (refusals.has(pod)) return [finding("error", "refused", pod, `Its replacement would be refused. ${detail}`)];
    const fix = /volume/i.test(detail)
      ? "Add nodes in the volume's zone, or move its data"
      : "Add nodes, or change where it may run";
    return [
      finding(
        "error",
        /volume/i.test(detail) ? "volume" : "no-destination",
        pod,
        `${kind} ${name} has no other place. ${fix}. ${detail}`,
      ),
    ];
  });
}

async function rehearseWithout(
  view: ClusterView,
  stack: Stack,
  pool: Pool,
  pods: Pod[],
): Promise<{ outcome: Consequences; refusals: Map<Pod, string>; replacements: Pod[] }> {
  const { snapshot } = view;
  const leaving = new Set(snapshot.nodesOfPool(pool.name));
  const hosts = snapshot
    .all("Node")
    .filter((node) => !leaving.has(node))
    .map((node) => hostOf(snapshot, node));
  return Rehearsal.run(snapshot, async (rehearsal) => {
    const answers = [...(await rehearsal.admit(stack, pods))];
    const moving = new Map(answers.flatMap(([pod, { admitted }]) => (admitted ? [[pod, admitted] as const] : [])));
    const replacements = [...moving.values()];
    // Pods that are waiting already will take their share of the room.
    for (const pod of snapshot.podsOn(undefined).filter(needsPlace)) moving.set(pod, pod);
    const layouts = stack.pools.filter((other) => other.autoscaled && other.state === "active" && other !== pool);
    const outcome = await consequencesOf(rehearsal, snapshot, { hosts, layouts, location: stack.location, moving });
    return {
      outcome,
      replacements,
      refusals: new Map(answers.flatMap(([pod, { refusal }]) => (refusal ? [[pod, refusal] as const] : []))),
    };
  });
}

export async function checkRetirement(
  stack: Stack,
  snapshot: Snapshot,
  pool: Pool,
  options: RetireOptions,
  progress: Progress,
): Promise<Result> {
  requireEssentials(snapshot);
  requireWholeCluster(snapshot, stack.pools);
  const view = new ClusterView(snapshot, stack);
  const nodes = snapshot.nodesOfPool(pool.name);
  const pods = snapshot.podsOnAll(nodes).filter(needsPlace);
  if (pods.length > 0) progress(`Rehearsing ${plural(pods.length, "pod")} without pool ${pool.name}`);
  const rehearsed = pods.length > 0 ? await rehearseWithout(view, stack, pool, pods) : undefined;
  const coreDns = coreDnsFindings(snapshot);
  const findings = [
    ...(pool.state === "active"
      ? [
          finding(
            "error",
            "not-draining",
            pool,
            "It is active. Set `state: draining` on it and run `pulumi up`, which stops its autoscaler.",
          ),
        ]
      : []),
    ...(pool.role === "system" ? replacementFindings(stack, snapshot, pool) : []),
    ...(coreDns ?? []),
    ...cordonFindings(rehearsed?.replacements ?? [], nodes),
    ...evictionFindings(snapshot, pods, options.deleteLocalData ?? false),
    ...(rehearsed ? destinationFindings(view, pool, pods, rehearsed.outcome, rehearsed.refusals) : []),
    ...[...(rehearsed?.outcome.grown ?? [])].map(([name, added]) =>
      finding("info", "pool-grows", { name }, `The autoscaler must add ${plural(added, "node")}.`),
    ),
  ];
  const blockers = findings.filter(({ severity }) => severity === "error").length;
  const moves = pods.flatMap((pod) => {
    const host = rehearsed?.outcome.hostOf.get(pod);
    return host ? [{ pod: qualifiedName(pod), pool: view.labelOf(host.node), node: hostName(host) }] : [];
  });
  const size = `${plural(pods.length, "pod")} on ${plural(nodes.length, "node")}`;
  return result({
    summary: hasErrors(findings)
      ? `Pool ${pool.name} (${size}) cannot be drained yet: ${plural(blockers, "blocker")}.`
      : `Pool ${pool.name} (${size}) can be drained.`,
    findings,
    notChecked: [...rehearsalGaps(snapshot, pods), ...(coreDns ? [] : [COREDNS_NOT_CHECKED])],
    tables: [
      { title: "Where its pods would go", head: ["Pod", "Pool", "Node"], rows: moves.map(Object.values), detail: true },
    ],
    data: { pool: pool.name, moves, grows: Object.fromEntries(rehearsed?.outcome.grown ?? []) },
  });
}
