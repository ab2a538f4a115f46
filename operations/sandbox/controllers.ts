// The controllers of a snapshot's pods. One that the snapshot lacks is worked out from its pods, so that they come back
// after an eviction, and so that it can be patched.
import { createHash } from "node:crypto";
import { groupBy, sum } from "../../model/collections.ts";
import type { KubeObject, LabelSelector, Labels, Pod } from "../../model/kubernetes/objects.ts";
import { type PodTemplate, templateOf } from "../../model/kubernetes/pod-template.ts";
import { podRequests, type Workload, workloadKey, workloadOf } from "../../model/kubernetes/pods.ts";
import { asWritten, atPaths, choiceIn, choicePathsOf, IN_POD } from "../../model/kubernetes/pool-choice.ts";
import { selects } from "../../model/kubernetes/selectors.ts";
import { SNAPSHOT_KINDS, type Snapshot, type SnapshotKind } from "../../model/kubernetes/snapshot.ts";
import { isBuiltInWorkload } from "../../model/kubernetes/templates.ts";
import { isOutdated, workloadIn } from "../../rehearsal/declared.ts";

export interface Controller extends KubeObject {
  spec: {
    replicas?: number;
    selector?: LabelSelector;
    template?: PodTemplate;
    volumeClaimTemplates?: { metadata?: { name?: string }; spec?: object }[];
    [field: string]: unknown;
  };
}

export type Owner = Workload & { apiVersion: string };

export const idOf = ({ kind, metadata: { name, namespace = "default" } }: KubeObject): string =>
  workloadKey({ namespace, kind, name });

/** A CRD's group must have a dot in it. */
export const servedVersion = ({ apiVersion, kind }: { apiVersion?: string; kind: string }): string => {
  if (isBuiltInWorkload(kind)) return SNAPSHOT_KINDS[kind as SnapshotKind];
  return apiVersion && /\..*\//.test(apiVersion) ? apiVersion : "sandbox.aks-platform/v1";
};

/** A static pod's owner is its node, which makes nothing again. */
export function ownerIn({ metadata: { namespace = "default", ownerReferences } }: KubeObject): Owner | undefined {
  const owner = ownerReferences?.find(
    ({ kind, controller }) => kind !== "Node" && (controller || isBuiltInWorkload(kind)),
  );
  return owner && { apiVersion: servedVersion(owner), namespace, kind: owner.kind, name: owner.name };
}

const HASH = "pod-template-hash";
const SET_BY_CONTROLLER =
  /^(controller-revision-hash|pod-template-generation|statefulset\.kubernetes\.io\/pod-name|apps\.kubernetes\.io\/pod-index)$/;
const OWN_LABEL = "sandbox.aks-platform/workload";

const without = (labels: Labels = {}, key: string): Labels =>
  Object.fromEntries(Object.entries(labels).filter(([one]) => one !== key));

function sharedLabels([first, ...others]: readonly Pod[]): Labels {
  const isShared = ([key, value]: [string, string]): boolean =>
    !SET_BY_CONTROLLER.test(key) && others.every(({ metadata }) => metadata.labels?.[key] === value);
  return Object.fromEntries(Object.entries(first?.metadata.labels ?? {}).filter(isShared));
}

/** Gives pods a label of their workload's where their own would select nothing, or a pod that has no controller. */
export function selectable(pods: readonly Pod[]): Pod[] {
  const bare = pods.filter((pod) => !ownerIn(pod));
  return [...groupBy(pods, (pod) => workloadKey(workloadOf(pod)))].flatMap(([key, own]) => {
    const matchLabels = without(sharedLabels(own), HASH);
    const isVague =
      Object.keys(matchLabels).length === 0 ||
      bare.some(
        ({ metadata }) =>
          metadata.namespace === own[0]?.metadata.namespace && selects({ matchLabels }, metadata.labels),
      );
    if (!isVague || !own.some(ownerIn)) return own;
    const label = { [OWN_LABEL]: createHash("sha256").update(key).digest("hex").slice(0, 16) };
    return own.map((pod) => ({ ...pod, metadata: { ...pod.metadata, labels: { ...pod.metadata.labels, ...label } } }));
  });
}

/** From the largest pod, so that a drain in the copy is no easier than the real one. */
function largestOf(pods: readonly Pod[]): Pod {
  const size = (pod: Pod): number => podRequests(pod).cpu + podRequests(pod).memory / 2 ** 22;
  return pods.reduce((a, b) => (size(b) > size(a) ? b : a));
}

function templateFrom(pods: readonly Pod[]): PodTemplate {
  const { metadata, spec } = asWritten(largestOf(pods));
  return {
    metadata: { labels: sharedLabels(pods), annotations: metadata.annotations },
    spec: { ...spec, hostname: undefined, subdomain: undefined, activeDeadlineSeconds: undefined },
  };
}

function statefulSpec(template: PodTemplate, pods: readonly Pod[]): Controller["spec"] {
  const ordinals = pods.map(({ metadata }) => Number(/-(\d+)$/.exec(metadata.name)?.[1] ?? 0));
  const start = ordinals.reduce((a, b) => Math.min(a, b));
  const claimed = (template.spec.volumes ?? []).filter(
    ({ name, persistentVolumeClaim }) =>
      persistentVolumeClaim?.claimName === `${name}-${largestOf(pods).metadata.name}`,
  );
  return {
    replicas: ordinals.reduce((a, b) => Math.max(a, b)) - start + 1,
    ordinals: { start },
    volumeClaimTemplates: claimed.map(({ name }) => ({ metadata: { name } })),
    template: {
      ...template,
      spec: { ...template.spec, volumes: template.spec.volumes?.filter((one) => !claimed.includes(one)) },
    },
  };
}

/** The DaemonSet controller ties each pod to its node by name, in place of the template's own affinity. */
function daemonSpec({ metadata, spec }: PodTemplate): Controller["spec"] {
  const { requiredDuringSchedulingIgnoredDuringExecution: required, ...nodeAffinity } =
    spec.affinity?.nodeAffinity ?? {};
  const isTied = required?.nodeSelectorTerms.some(({ matchFields }) => matchFields?.length);
  return { template: { metadata, spec: isTied ? { ...spec, affinity: { ...spec.affinity, nodeAffinity } } : spec } };
}

const shellOf = ({ apiVersion, kind, name, namespace }: Owner): KubeObject => ({
  apiVersion,
  kind,
  metadata: { name, namespace },
});

function customOwner(owner: Owner, template: PodTemplate | undefined, replicas: number): Controller {
  const paths = choicePathsOf(shellOf(owner));
  // A kind that is known to keep its selector outside a template gets it there.
  const chosen =
    template &&
    paths &&
    !paths.nodeName &&
    atPaths(choiceIn({ ...shellOf(owner), ...template } as KubeObject, IN_POD), paths).spec;
  return { ...shellOf(owner), spec: { replicas, ...(chosen || { template }) } };
}

function fromPods(owner: Owner, pods: readonly Pod[]): Controller {
  const [template, count] = [templateFrom(pods), pods.length];
  if (!isBuiltInWorkload(owner.kind)) return customOwner(owner, template, count);
  const restartPolicy = template.spec.restartPolicy === "OnFailure" ? "OnFailure" : "Never";
  const specs: Record<string, () => Controller["spec"]> = {
    StatefulSet: () => statefulSpec(template, pods),
    DaemonSet: () => daemonSpec(template),
    Job: () => ({
      parallelism: count,
      completions: count,
      template: { ...template, spec: { ...template.spec, restartPolicy } },
    }),
  };
  const spec = specs[owner.kind]?.() ?? { replicas: count, template };
  return { ...shellOf(owner), spec: { selector: { matchLabels: template.metadata?.labels }, ...spec } };
}

/** A ReplicaSet with its Deployment's very template, which would otherwise roll every pod. */
function asCurrent(replicaSet: Controller, { spec: { template, selector } }: Controller): Controller {
  const hash = { [HASH]: replicaSet.spec.template?.metadata?.labels?.[HASH] ?? "" };
  const metadata = { ...template?.metadata, labels: { ...template?.metadata?.labels, ...hash } };
  const matchLabels = { ...(selector ? selector.matchLabels : template?.metadata?.labels), ...hash };
  return {
    ...replicaSet,
    spec: {
      ...replicaSet.spec,
      selector: { ...selector, matchLabels },
      template: template && { ...template, metadata },
    },
  };
}

function directOwners(snapshot: Snapshot, pods: readonly Pod[]): Controller[] {
  const groups = groupBy(pods.filter(ownerIn), (pod) => workloadKey(ownerIn(pod) as Owner));
  const haveCurrent = new Set<KubeObject>();
  return [...groups.values()]
    .sort((a, b) => b.length - a.length)
    .map((own) => {
      const [first] = own as [Pod];
      const [owner, above] = [ownerIn(first) as Owner, workloadOf(first)];
      const known = workloadIn(snapshot, owner);
      if (known && templateOf(known)) return known as Controller;
      const made = fromPods(owner, own);
      if (owner.kind !== "ReplicaSet" || above.kind !== "Deployment") return made;
      made.metadata.ownerReferences = [
        { apiVersion: "apps/v1", kind: above.kind, name: above.name, uid: "", controller: true },
      ];
      const deployment = workloadIn(snapshot, above);
      if (!deployment || !templateOf(deployment) || haveCurrent.has(deployment) || isOutdated(first, deployment, true))
        return made;
      haveCurrent.add(deployment);
      return asCurrent(made, deployment as Controller);
    });
}

function fromChildren(owner: Owner, children: readonly Controller[]): Controller[] {
  const [{ spec }] = children as [Controller];
  const replicas = sum(children.map((child) => child.spec.replicas ?? 0));
  const template = spec.template && {
    ...spec.template,
    metadata: { ...spec.template.metadata, labels: without(spec.template.metadata?.labels, HASH) },
  };
  if (!isBuiltInWorkload(owner.kind))
    return [customOwner(owner, children[0]?.kind === "ReplicaSet" ? template : undefined, replicas)];
  const selector = {
    ...spec.selector,
    matchLabels: without(spec.selector?.matchLabels ?? template?.metadata?.labels, HASH),
  };
  // A Job does not show its CronJob's schedule.
  return owner.kind === "Deployment" ? [{ ...shellOf(owner), spec: { replicas, selector, template } }] : [];
}

/**
 * Leaves out the ReplicaSets of old revisions, and Jobs that are over. A snapshot drops most of a template, so an old
 * revision could pass for the present one.
 */
export function controllersOf(snapshot: Snapshot, pods: readonly Pod[]): { all: Controller[]; inferred: Controller[] } {
  const declared = [
    ...(["Deployment", "StatefulSet", "DaemonSet", "CronJob"] as const).flatMap((kind): readonly KubeObject[] =>
      snapshot.all(kind),
    ),
    ...snapshot.all("ReplicaSet").filter((one) => !ownerIn(one)),
    ...snapshot.all("Job").filter(({ spec }) => spec?.suspend),
    ...snapshot.customWorkloads,
  ].filter(templateOf) as Controller[];
  const byId = new Map([...directOwners(snapshot, pods), ...declared].map((one) => [idOf(one), one]));
  const orphans = [...byId.values()].filter((one) => ownerIn(one) && !byId.has(workloadKey(ownerIn(one) as Owner)));
  const parents = [...groupBy(orphans, (one) => workloadKey(ownerIn(one) as Owner)).values()].flatMap((children) =>
    fromChildren(ownerIn(children[0] as Controller) as Owner, children),
  );
  const all = [...byId.values(), ...parents];
  const isInferred = ({ kind, metadata: { name, namespace = "default" } }: Controller): boolean =>
    kind !== "ReplicaSet" && !workloadIn(snapshot, { kind, name, namespace });
  return { all, inferred: all.filter(isInferred) };
}
