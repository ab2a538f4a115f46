// Rehearses the cluster under both files, and blames the change only for what differs.
import { isDeepStrictEqual } from "node:util";
import type { Admission } from "../../kube/dry-run.ts";
import { poolLabelOf, poolNameOf } from "../../model/azure/node-pool.ts";
import { sortBy, unique } from "../../model/collections.ts";
import type { Finding } from "../../model/findings.ts";
import { accepts, type Host, hostName } from "../../model/kubernetes/hosts.ts";
import type { Pod } from "../../model/kubernetes/objects.ts";
import { isRecreated, needsPlace } from "../../model/kubernetes/pods.ts";
import type { Snapshot } from "../../model/kubernetes/snapshot.ts";
import { isTiedToNode } from "../../model/kubernetes/templates.ts";
import { type Usage, usageOf } from "../../model/kubernetes/usage.ts";
import type { Stack } from "../../model/stack/stack.ts";
import { Rehearsal } from "../../rehearsal/rehearsal.ts";
import { type Consequences, consequencesOf, displacedPods } from "../consequences.ts";
import { finding } from "../result.ts";
import { hostsUnder, type Side } from "./sides.ts";

export interface Move {
  namespace?: string;
  name: string;
  from: string;
  to: string;
  /** A pod whose node stays runs on until something restarts it. */
  when: "now" | "at its next restart";
}

export interface PoolHeadroom {
  name: string;
  before: Usage & { nodes: number };
  after: Usage & { nodes: number };
}

export interface Rehearsed {
  findings: Finding[];
  moves: Move[];
  pools: PoolHeadroom[];
}

type Answers = Map<Pod, Admission<Pod>>;

/** A pod with no node exists already, and is not admitted again. */
const asking = (pod: Pod, answers: Answers): Pod => answers.get(pod)?.admitted ?? pod;

function headroom(outcomes: readonly [Consequences, Consequences], poolLabel: string): PoolHeadroom[] {
  const labelOf = ({ node }: Host): string => poolLabelOf(node, poolLabel);
  const usage = ({ hosts, hostOf }: Consequences, label: string): PoolHeadroom["before"] => {
    const own = hosts.filter((host) => labelOf(host) === label);
    const pods = [...hostOf].filter(([, host]) => labelOf(host) === label).map(([pod]) => pod);
    return {
      nodes: own.length,
      ...usageOf(
        own.map(({ node }) => node),
        [...pods, ...own.flatMap(({ daemons }) => daemons)],
      ),
    };
  };
  const labels = unique(outcomes.flatMap(({ hosts }) => hosts.map(labelOf)));
  return sortBy(labels, String).map((name) => ({
    name,
    before: usage(outcomes[0], name),
    after: usage(outcomes[1], name),
  }));
}

/** Pools that the change touches. In any other, a Pending pod's luck is the scheduler's tie-break, not the change. */
function touchedPools(base: Side, head: Side, newcomers: readonly Host[]): Set<string | undefined> {
  const shape = ({ layouts }: Side, name: string): unknown =>
    layouts
      .filter((layout) => layout.name === name)
      .map(({ min, max, vmSize, maxPods, zones, nodeLabels, taints }) => [
        min,
        max,
        vmSize,
        maxPods,
        zones,
        nodeLabels,
        taints,
      ]);
  const changed = base.layouts
    .map(({ name }) => name)
    .filter((name) => !isDeepStrictEqual(shape(base, name), shape(head, name)));
  return new Set([...changed, ...newcomers.map(({ node }) => poolNameOf(node))]);
}

function growthFindings(before: Consequences, after: Consequences, { layouts }: Side): Finding[] {
  return [...after.grown].flatMap(([name, added]) => {
    const max = layouts.find((layout) => layout.name === name)?.max;
    const size = after.hosts.filter(({ node }) => poolNameOf(node) === name).length;
    const isOurs = added > (before.grown.get(name) ?? 0);
    return isOurs
      ? [
          finding(
            "info",
            "pool-grows",
            { name },
            `The autoscaler must grow it by ${added}, to ${size} of at most ${max} nodes.`,
          ),
        ]
      : [];
  });
}

/** Why a pod that would fit elsewhere would still not run there. */
function whyUnreplaced(pod: Pod, snapshot: Snapshot): string | undefined {
  if (!isRecreated(pod)) return "no controller would recreate it. Move it by hand first.";
  return isTiedToNode(pod, snapshot)
    ? "its workload names that node. Remove nodeName from the template first."
    : undefined;
}

const STRANDED_FIX = "Keep the nodes, add a pool with the same label first, or cut requests with `rightsize`.";

export function rehearseChange(snapshot: Snapshot, base: Side, head: Side & { stack: Stack }): Promise<Rehearsed> {
  const { location, poolLabel } = head.stack;
  const [baseHosts, headHosts] = [
    hostsUnder(base, base, snapshot, location),
    hostsUnder(head, base, snapshot, location),
  ];
  const [baseNodes, headNodes] = [baseHosts, headHosts].map(
    (hosts) => new Map(hosts.map((host) => [hostName(host), host.node])),
  );
  const running = snapshot.all("Pod").filter((pod) => needsPlace(pod) && pod.spec.nodeName);

  return Rehearsal.run(snapshot, async (rehearsal) => {
    const was: Answers = base.stack ? await rehearsal.admit(base.stack, running) : new Map();
    const now = await rehearsal.admit(head.stack, running);
    const suitsItsNode = (pod: Pod, nodes: typeof baseNodes, answers: Answers): boolean => {
      const node = nodes?.get(pod.spec.nodeName ?? "");
      return node === undefined || accepts(node, asking(pod, answers));
    };
    const displaced = new Set(displacedPods(snapshot, headHosts));
    const atRestart = running.filter(
      (pod) => !now.get(pod)?.refusal && suitsItsNode(pod, baseNodes, was) && !suitsItsNode(pod, headNodes, now),
    );
    const dropped = new Set([...displaced].filter((pod) => now.get(pod)?.refusal));
    const moving = (pods: Pod[], answers: Answers): Map<Pod, Pod> =>
      new Map(pods.map((pod) => [pod, asking(pod, answers)]));
    const baseMoving = moving(displacedPods(snapshot, baseHosts), was);
    const headMoving = moving(
      [...displaced, ...atRestart].filter((pod) => !dropped.has(pod)),
      now,
    );
    const before = await consequencesOf(rehearsal, snapshot, {
      hosts: baseHosts,
      layouts: base.layouts,
      location,
      moving: baseMoving,
    });
    const after = await consequencesOf(rehearsal, snapshot, {
      hosts: headHosts,
      layouts: head.layouts,
      location,
      moving: headMoving,
      dropped,
    });

    const moved = [...headMoving.keys()]
      .filter((pod) => !baseMoving.has(pod))
      .flatMap((pod) => {
        const host = after.hostOf.get(pod);
        return host ? [{ pod, host }] : [];
      });
    const touched = touchedPools(
      base,
      head,
      moved.map(({ host }) => host),
    );
    const isBlamed = (pod: Pod): boolean => {
      const host = before.hostOf.get(pod);
      return host !== undefined && (!baseMoving.has(pod) || touched.has(poolNameOf(host.node)));
    };
    const refusals = running.flatMap((pod) => {
      const { refusal } = now.get(pod) ?? {};
      if (refusal && dropped.has(pod) && isBlamed(pod))
        return [
          finding("error", "stranded", pod, `It loses its node, and its replacement would be refused. ${refusal}`),
        ];
      return refusal && !was.get(pod)?.refusal
        ? [finding("warning", "refused", pod, `It keeps running, but its replacement would be refused. ${refusal}`)]
        : [];
    });
    const homeless = [...after.leftOver].map(([pod, reason]) =>
      isBlamed(pod)
        ? finding("error", "stranded", pod, `Left without a node: ${reason} ${STRANDED_FIX}`)
        : finding("info", "already-unschedulable", pod, "It has no node without this change either."),
    );
    const unreplaced = moved.flatMap(({ pod }) => {
      const why = displaced.has(pod) && whyUnreplaced(pod, snapshot);
      return why ? [finding("error", "stranded", pod, `It loses its node, and ${why}`)] : [];
    });
    return {
      findings: [...refusals, ...homeless, ...unreplaced, ...growthFindings(before, after, head)],
      moves: moved.map(({ pod, host }) => ({
        namespace: pod.metadata.namespace,
        name: pod.metadata.name,
        from: pod.spec.nodeName ?? "",
        to: hostName(host),
        when: displaced.has(pod) ? "now" : "at its next restart",
      })),
      pools: headroom([before, after], poolLabel),
    };
  });
}
