// Which pods and nodes a question about one pool is about.
import { allocatable } from "../../model/azure/allocatable.ts";
import { AZURE_DISK_DRIVER } from "../../model/azure/disks.ts";
import { poolNameOf } from "../../model/azure/node-pool.ts";
import { findVmSize, nearestVmSize } from "../../model/azure/vm-sizes.ts";
import { groupBy, unique } from "../../model/collections.ts";
import { UserError } from "../../model/errors.ts";
import { accepts, daemonSetPods, type Host, hostOf, inGoodHealth, newHost } from "../../model/kubernetes/hosts.ts";
import type { Pod } from "../../model/kubernetes/objects.ts";
import { dependsOnOtherPods, needsPlace } from "../../model/kubernetes/pods.ts";
import { cpuQuantity, memoryQuantity, parseUnits } from "../../model/kubernetes/quantity.ts";
import { requiredTerms } from "../../model/kubernetes/selectors.ts";
import type { Snapshot } from "../../model/kubernetes/snapshot.ts";
import { allocatableOf } from "../../model/kubernetes/usage.ts";
import { claimsOf } from "../../model/kubernetes/volumes.ts";
import { entryFor, homePools } from "../../model/stack/namespaces.ts";
import { GPU_RESOURCE, LABEL } from "../../model/well-known.ts";
import type { ClusterView } from "../cluster-view.ts";

export interface Hardware {
  vmSize?: string;
  maxPods?: number;
}

export interface PoolQuestion {
  /** The pods that run on the pool or wait for it. */
  pods: Pod[];
  /** The pool's nodes as they are, of which more are copies. */
  current: Host[];
  /** The same nodes with the hardware that was asked about. */
  proposed: Host[];
  /** Nodes to which a pod is tied by name, through its selector or a local volume. */
  irreplaceable: Set<string>;
  /** Other pools, closed to new pods. They are needed only where a pod's place depends on other pods. */
  others: { hosts: Host[]; staying: Pod[] };
}

/** Of two pools with one label, the one that stays is the model. */
function modelHosts(view: ClusterView, label: string): Host[] {
  const { snapshot, stack } = view;
  const declared = stack?.pools.find((pool) => pool.label === label && pool.state === "active");
  const byName = groupBy(view.nodesByPool.get(label) ?? [], poolNameOf);
  const nodes = byName.get(declared?.name ?? "") ?? [...byName.values()].sort((a, b) => b.length - a.length)[0];
  if (nodes) return nodes.map((node) => inGoodHealth(hostOf(snapshot, node)));
  if (stack && declared) {
    const daemonSets = daemonSetPods(snapshot);
    return Array.from({ length: Math.max(1, declared.zones.length) }, (_, index) =>
      newHost(declared, index, stack.location, daemonSets),
    );
  }
  const labels = unique([...view.nodesByPool.keys(), ...(stack?.pools.map((pool) => pool.label) ?? [])]);
  throw new UserError(
    `No node is in pool ${label}. Pass one of ${labels.join(", ")}; for a pool at zero nodes, pass its stack file.`,
  );
}

function withHardware({ stack }: ClusterView, host: Host, hardware: Hardware): Host {
  const { metadata, status } = host.node;
  const sizeNamed = (name = ""): ReturnType<typeof findVmSize> => findVmSize(name, stack?.vmSizes);
  const [was, vmSize] = [
    sizeNamed(metadata.labels?.[LABEL.instanceType]),
    sizeNamed(hardware.vmSize ?? metadata.labels?.[LABEL.instanceType]),
  ];
  if (hardware.vmSize && !vmSize) {
    const similar = nearestVmSize(hardware.vmSize);
    const remedy = similar ? `Did you mean ${similar}? If not, describe it` : "Describe it";
    throw new UserError(`${hardware.vmSize} is not a VM size that we know. ${remedy} under aks-platform:vmSizes.`);
  }
  const oldMaxPods = parseUnits(status?.allocatable?.pods ?? 110);
  const maxPods = hardware.maxPods ?? oldMaxPods;
  const provisioner = metadata.labels?.[LABEL.napPool] ? "nap" : "agentPool";
  const offered: Record<string, string> = { ...status?.allocatable, pods: String(maxPods) };
  if (!vmSize) return { ...host, node: { ...host.node, status: { allocatable: offered } } };
  const { cpu, memory } = allocatable({ vmSize, maxPods, provisioner });
  if (vmSize.name === was?.name) {
    // The node's own figure is better than ours, so only the change in what AKS reserves is applied.
    const reserved = allocatable({ vmSize, maxPods: oldMaxPods, provisioner }).memory - memory;
    return {
      ...host,
      node: {
        ...host.node,
        status: { allocatable: { ...offered, memory: memoryQuantity(allocatableOf(host.node).memory - reserved) } },
      },
    };
  }
  const labels = { ...metadata.labels, [LABEL.instanceType]: vmSize.name, "kubernetes.io/arch": vmSize.arch };
  const resources = {
    ...offered,
    cpu: cpuQuantity(cpu),
    memory: memoryQuantity(memory),
    [GPU_RESOURCE]: String(vmSize.gpus),
  };
  const volumeLimits = { ...host.volumeLimits, [AZURE_DISK_DRIVER]: vmSize.maxDataDisks };
  return {
    ...host,
    volumeLimits,
    node: { ...host.node, metadata: { ...metadata, labels }, status: { allocatable: resources } },
  };
}

/** A Pending pod waits for this pool if no other would take it, or if its namespace sends it here. */
function waitsFor(view: ClusterView, label: string, hosts: readonly Host[], pod: Pod): boolean {
  const { snapshot, stack } = view;
  if (!hosts.some(({ node }) => view.asksForPoolOf(pod, node))) return false;
  const elsewhere = [...view.nodesByPool].flatMap(([other, nodes]) =>
    other === label ? [] : nodes.filter((node) => view.asksForPoolOf(pod, node)),
  );
  if (elsewhere.length === 0) return true;
  if (!hosts.some(({ node }) => accepts(node, pod))) return false;
  const namespace = pod.metadata.namespace ?? "default";
  const home = stack && homePools(stack, entryFor(stack, namespace), snapshot.namespaceLabels(namespace))[0];
  return home === label || !elsewhere.some((node) => accepts(node, pod));
}

function namesItsNode(snapshot: Snapshot, pod: Pod): boolean {
  const volumeOf = (claim: string) =>
    snapshot.find(
      "PersistentVolume",
      snapshot.find("PersistentVolumeClaim", claim, pod.metadata.namespace)?.spec?.volumeName,
    );
  const ties = [
    pod.spec.nodeSelector,
    requiredTerms(pod.spec),
    claimsOf(pod).map((claim) => volumeOf(claim)?.spec?.nodeAffinity),
  ];
  return JSON.stringify(ties).includes(JSON.stringify(pod.spec.nodeName));
}

export function poolQuestion(view: ClusterView, label: string, hardware: Hardware = {}): PoolQuestion {
  const { snapshot } = view;
  const current = modelHosts(view, label);
  const running = snapshot.podsOnAll(view.nodesByPool.get(label) ?? []).filter(needsPlace);
  const pods = [
    ...running,
    ...snapshot.podsOn(undefined).filter((pod) => needsPlace(pod) && waitsFor(view, label, current, pod)),
  ];
  const otherNodes = pods.some(dependsOnOtherPods)
    ? snapshot.all("Node").filter((node) => view.labelOf(node) !== label)
    : [];
  const changes = hardware.vmSize !== undefined || hardware.maxPods !== undefined;
  return {
    pods,
    current,
    irreplaceable: new Set(running.filter((pod) => namesItsNode(snapshot, pod)).map(({ spec }) => spec.nodeName ?? "")),
    proposed: changes ? current.map((host) => withHardware(view, host, hardware)) : current,
    others: {
      hosts: otherNodes.map((node) => ({
        node: { ...node, spec: { ...node.spec, unschedulable: true } },
        daemons: [],
        volumeLimits: {},
      })),
      staying: snapshot.podsOnAll(otherNodes).filter(needsPlace),
    },
  };
}
