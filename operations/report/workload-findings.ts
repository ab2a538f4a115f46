import { groupBy, unique } from "../../model/collections.ts";
import type { Finding } from "../../model/findings.ts";
import { isUsable, zoneOf } from "../../model/kubernetes/hosts.ts";
import type { Node, Pod } from "../../model/kubernetes/objects.ts";
import { isMovable, isReady, isTerminating, podsByWorkload, workloadOf } from "../../model/kubernetes/pods.ts";
import { asksFor } from "../../model/kubernetes/selectors.ts";
import type { Snapshot } from "../../model/kubernetes/snapshot.ts";
import { isLifted } from "../../model/stack/exceptions.ts";
import { systemNamespaces } from "../../model/stack/exemptions.ts";
import { entryFor } from "../../model/stack/namespaces.ts";
import { platformLabel } from "../../model/stack/stack.ts";
import { plural, shellWord } from "../../model/text.ts";
import { LABEL, SPREAD_LABEL, STACK_NAMESPACE } from "../../model/well-known.ts";
import type { ClusterView } from "../cluster-view.ts";
import { finding } from "../result.ts";

export const COREDNS_NOT_CHECKED = "CoreDNS: the input has none of its pods.";

/** `undefined` if the input does not cover CoreDNS at all. */
export function coreDnsFindings(snapshot: Snapshot): Finding[] | undefined {
  const pods = snapshot.all("Pod").filter(({ metadata: { namespace, name, labels } }) => {
    return namespace === "kube-system" && (labels?.["k8s-app"] === "kube-dns" || /^coredns-(?!autoscaler)/.test(name));
  });
  if (pods.length === 0 && !snapshot.find("Deployment", "coredns", "kube-system")) return undefined;
  const ready = pods.filter(isReady).length;
  const message = `CoreDNS has ${plural(ready, "ready replica")} and needs 2, or one eviction stops DNS. Find out why before moving anything.`;
  return ready < 2 ? [finding("error", "coredns", { namespace: "kube-system", name: "coredns" }, message)] : [];
}

/** One usable node for each zone of each pool: enough to tell which zones a pod could use. */
function zoneSamples(view: ClusterView): Map<string, Node[]> {
  const samples = (nodes: Node[]): Node[] => [
    ...new Map(nodes.filter((node) => isUsable({ node })).map((node) => [zoneOf({ node }), node])).values(),
  ];
  return new Map([...view.nodesByPool].map(([label, nodes]) => [label, samples(nodes)]));
}

function zoneSkew(view: ClusterView, first: Pod, nodes: Node[], samples: Map<string, Node[]>): Finding[] {
  const workload = workloadOf(first);
  if (workload.kind !== "Deployment" || first.metadata.labels?.[SPREAD_LABEL.exclude] === "true") return [];
  if (view.stack && isLifted(view.stack, "spread", first.metadata)) return [];
  const open = unique(nodes.map((node) => view.labelOf(node)))
    .flatMap((pool) => samples.get(pool) ?? [])
    .filter((node) => asksFor(first.spec, node.metadata.labels, (key) => key === LABEL.zone));
  const byZone = groupBy(nodes, (node) => zoneOf({ node }));
  const zones = unique([...open, ...nodes].map((node) => zoneOf({ node })))
    .filter((zone) => zone !== "0")
    .sort();
  const counts = zones.map((zone) => byZone.get(zone)?.length ?? 0);
  if (Math.max(...counts) - Math.min(...counts) <= (view.stack?.policy.spread.maxSkew ?? 1)) return [];
  const spread = zones.map((zone, index) => `${zone}: ${counts[index]}`).join(", ");
  const command = `kubectl rollout restart ${shellWord(`deployment/${workload.name}`)} -n ${shellWord(workload.namespace)}`;
  return [
    finding(
      "warning",
      "zone-skew",
      workload,
      `Its pods are uneven over zones (${spread}). Admission cannot move running pods; run: ${command}`,
    ),
  ];
}

function singleReplica(view: ClusterView, pod: Pod, node: Node): Finding[] {
  const workload = workloadOf(pod);
  const { stack } = view;
  // Our own single replicas are meant to be so.
  if (
    !["Deployment", "ReplicaSet", "StatefulSet"].includes(workload.kind) ||
    [STACK_NAMESPACE, ...systemNamespaces(stack)].includes(workload.namespace)
  )
    return [];
  const isPlatform = stack
    ? entryFor(stack, workload.namespace)?.pool === platformLabel(stack)
    : view.labelOf(node) === "platform";
  const message =
    "A platform controller with one replica is down whenever its node drains. Run two, or accept the gap.";
  return isPlatform ? [finding("warning", "single-replica", workload, message)] : [];
}

export function workloadFindings(view: ClusterView): Finding[] {
  const samples = zoneSamples(view);
  const pods = view.snapshot.all("Pod").filter((pod) => isMovable(pod) && !isTerminating(pod));
  return [...podsByWorkload(pods).values()].flatMap((replicas) => {
    const nodes = replicas.flatMap((pod) => view.snapshot.find("Node", pod.spec.nodeName) ?? []);
    const [[pod], [node]] = [replicas, nodes];
    if (!pod || !node) return [];
    return replicas.length === 1 ? singleReplica(view, pod, node) : zoneSkew(view, pod, nodes, samples);
  });
}
