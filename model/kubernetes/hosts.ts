// Nodes as a rehearsal needs them: real ones, copies of real ones, and ones that a pool would make.
import { aksNode, type NodeTemplate } from "../azure/aks-node.ts";
import { AZURE_DISK_DRIVER } from "../azure/disks.ts";
import { findVmSize } from "../azure/vm-sizes.ts";
import { LABEL } from "../well-known.ts";
import type { Node, Pod } from "./objects.ts";
import { belongsToNode, controllerOf, isFinished, isLive, isReady, workloadKey, workloadOf } from "./pods.ts";
import { asksFor } from "./selectors.ts";
import type { Snapshot } from "./snapshot.ts";
import { isHard, type Taint, tolerates } from "./taints.ts";
import { podOf } from "./templates.ts";

export interface Host {
  node: Node;
  /** Its DaemonSet and static pods. */
  daemons: readonly Pod[];
  /** How many volumes it can attach, by CSI driver. */
  volumeLimits: Record<string, number>;
  /** Its pool now makes nodes of another shape, so it is no model for them. */
  isObsolete?: boolean;
}

export const hostName = ({ node }: Host): string => node.metadata.name;
export const zoneOf = ({ node }: Pick<Host, "node">): string => node.metadata.labels?.[LABEL.zone] ?? "0";

export function hostOf(snapshot: Snapshot, node: Node): Host {
  const drivers = snapshot.find("CSINode", node.metadata.name)?.spec?.drivers ?? [];
  const disks = findVmSize(node.metadata.labels?.[LABEL.instanceType] ?? "")?.maxDataDisks;
  const reported = drivers.flatMap(({ name, allocatable }) =>
    allocatable?.count === undefined ? [] : [[name, allocatable.count]],
  );
  return {
    node,
    daemons: snapshot.podsOn(node.metadata.name).filter((pod) => belongsToNode(pod) && isLive(pod)),
    volumeLimits: { ...(disks && { [AZURE_DISK_DRIVER]: disks }), ...Object.fromEntries(reported) },
  };
}

/** Whether the pod's selector, affinity and tolerations let it be on this node. Room is the scheduler's question. */
export function accepts({ metadata, spec }: Node, pod: Pod): boolean {
  return (
    asksFor(pod.spec, metadata.labels) &&
    (spec?.taints ?? []).every((taint) => !isHard(taint) || isPassing(taint) || tolerates(pod.spec.tolerations, taint))
  );
}

/** A taint that says what state a node is in, not what it is for. */
export function isPassing({ key }: Taint): boolean {
  return /^(node\.kubernetes\.io|node\.cloudprovider\.kubernetes\.io|karpenter\.sh|node\.cilium\.io)\/|ClusterAutoscaler$/.test(
    key,
  );
}

export const isUsable = ({ node }: Pick<Host, "node">): boolean => isReady(node) && !node.spec?.unschedulable;

export function inGoodHealth(host: Host): Host {
  const taints = host.node.spec?.taints?.filter((taint) => !isPassing(taint));
  const { providerID } = host.node.spec ?? {};
  return {
    ...host,
    node: { ...host.node, spec: { taints, providerID }, status: { ...host.node.status, conditions: [] } },
  };
}

/** A lost node stays in the cluster, where its zone still counts for spread, and takes no pod. */
export function lost({ node }: Host): Host {
  const taints = [{ key: "node.kubernetes.io/unreachable", effect: "NoSchedule" }, ...(node.spec?.taints ?? [])];
  return { node: { ...node, spec: { taints }, status: { allocatable: { pods: "0" } } }, daemons: [], volumeLimits: {} };
}

function onNode(daemons: readonly Pod[], nodeName: string): Pod[] {
  return daemons.map((pod, index) => ({
    ...pod,
    metadata: { ...pod.metadata, name: `${nodeName}-daemon-${index}` },
    spec: { ...pod.spec, nodeName },
  }));
}

export function copyOf(host: Host, name: string): Host {
  const { node, daemons, volumeLimits } = inGoodHealth(host);
  const metadata = { name, labels: { ...node.metadata.labels, [LABEL.hostname]: name } };
  return {
    node: { ...node, metadata, spec: { taints: node.spec?.taints } },
    daemons: onNode(daemons, name),
    volumeLimits,
  };
}

/** One pod of each DaemonSet, from its template where the snapshot has that, since it may run nowhere yet. */
export function daemonSetPods(snapshot: Snapshot): Pod[] {
  const running = snapshot.all("Pod").filter((pod) => controllerOf(pod)?.kind === "DaemonSet" && !isFinished(pod));
  const declared = snapshot.all("DaemonSet").flatMap((daemonSet) => podOf(daemonSet) ?? []);
  return [...new Map([...running, ...declared].map((pod) => [workloadKey(workloadOf(pod)), pod])).values()];
}

/** A node that the pool would add, with a pod of each DaemonSet that would run on it. */
export function newHost(pool: NodeTemplate, index: number, location: string, daemonSets: readonly Pod[]): Host {
  const node = aksNode(pool, index, location);
  const host = {
    node,
    daemons: daemonSets.filter((pod) => accepts(node, pod)),
    volumeLimits: { [AZURE_DISK_DRIVER]: pool.vmSize.maxDataDisks },
  };
  return copyOf(host, `aks-${pool.name}-new${index + 1}`);
}

/** The host with a pod of each of these DaemonSets that would run on it, and does not yet. */
export function withDaemons(host: Host, daemonSets: readonly Pod[]): Host {
  const running = new Set(host.daemons.map((pod) => workloadKey(workloadOf(pod))));
  const wanted = new Map(
    daemonSets.filter((pod) => accepts(host.node, pod)).map((pod) => [workloadKey(workloadOf(pod)), pod]),
  );
  const missing = [...wanted].filter(([key]) => !running.has(key)).map(([, pod]) => pod);
  return missing.length > 0 ? { ...host, daemons: [...host.daemons, ...onNode(missing, hostName(host))] } : host;
}
