// Creates a copy's objects so that the controllers, when they start, find nothing to do.
import pMap from "p-map";
import type { KubeClient } from "../../kube/client.ts";
import { KIND, type Kind, pluralOf, ref } from "../../kube/paths.ts";
import { ApiError, hasStatus } from "../../kube/transport.ts";
import type { Finding } from "../../model/findings.ts";
import type { KubeObject, Manifest, Pod } from "../../model/kubernetes/objects.ts";
import { templateOf } from "../../model/kubernetes/pod-template.ts";
import { isReady, isRecreated, workloadKey } from "../../model/kubernetes/pods.ts";
import { isBuiltInWorkload } from "../../model/kubernetes/templates.ts";
import { creatable } from "../../sandbox/creatable.ts";
import { FIRST_GENERATION, OPERATED } from "../../sandbox/operator.ts";
import { installCrds } from "../../sandbox/standins/crds.ts";
import { finding } from "../result.ts";
import { type Controller, idOf, ownerIn, servedVersion } from "./owners.ts";
import { CLAIM_SPEC, fresh } from "./surroundings.ts";

const AT_ONCE = { concurrency: 16 };
const REVISION = "controller-revision-hash";
/** A namespace may be there already. An applied revision is written by Go, byte for byte as its controller would. */
const APPLIED = ["Namespace", "ControllerRevision"];

/** What each kind needs that a snapshot may have dropped, or that would not do here. */
const FILLED_IN: Record<string, (spec: Controller["spec"]) => Controller["spec"]> = {
  StatefulSet: (spec) => ({
    podManagementPolicy: "Parallel",
    ...spec,
    volumeClaimTemplates: spec.volumeClaimTemplates?.map((one) => ({ spec: CLAIM_SPEC, ...one })),
  }),
  Job: (spec) => ({ ...spec, manualSelector: true, activeDeadlineSeconds: undefined }),
  // No pod finishes here, so each run would stay for good.
  CronJob: ({ selector, ...spec }) => ({ schedule: "@yearly", ...spec, suspend: true }),
};

function controllerCopy(original: Controller): Controller {
  const copy = structuredClone(fresh(original));
  const template = templateOf(copy);
  if (!template || !isBuiltInWorkload(copy.kind)) return copy;
  template.spec = creatable(template.spec);
  if (copy.kind.endsWith("Job")) template.spec.restartPolicy ??= "Never";
  if (copy.kind === "Job" && !copy.spec.selector)
    template.metadata = {
      ...template.metadata,
      labels: { ...template.metadata?.labels, "job-name": copy.metadata.name },
    };
  // A Deployment lets go of a ReplicaSet that its selector does not match.
  if (copy.kind === "ReplicaSet") copy.metadata.labels = { ...template.metadata?.labels, ...copy.metadata.labels };
  const spec = { ...copy.spec, selector: copy.spec.selector ?? { matchLabels: template.metadata?.labels } };
  return { ...copy, spec: FILLED_IN[copy.kind]?.(spec) ?? spec };
}

const referenceTo = ({ apiVersion, kind, metadata: { name, uid = "" } }: KubeObject) => ({
  apiVersion,
  kind,
  name,
  uid,
  controller: true,
});

/** A StatefulSet or DaemonSet replaces each pod that lacks its revision, and takes one whose bytes match as its own. */
function revisionOf(owner: Controller): Manifest {
  const { name, namespace, uid = "" } = owner.metadata;
  const revision = `${name.slice(0, 50).replace(/\W+$/, "")}-${uid.slice(0, 8)}`;
  const labels = { ...owner.spec.template?.metadata?.labels, [REVISION]: revision };
  return {
    apiVersion: "apps/v1",
    kind: "ControllerRevision",
    metadata: { name: revision, namespace, labels, ownerReferences: [referenceTo(owner)] },
    revision: 1,
    data: { spec: { template: { ...owner.spec.template, $patch: "replace" } } },
  };
}

export class Loader {
  /** What the API server refused. */
  readonly findings: Finding[] = [];
  readonly #client: KubeClient;
  readonly #created = new Map<string, KubeObject>();
  readonly #revisions = new Map<string, string>();

  constructor(client: KubeClient) {
    this.#client = client;
  }

  async #create<T extends KubeObject>(object: T): Promise<T | undefined> {
    try {
      return await (APPLIED.includes(object.kind)
        ? this.#client.apply(object, { fieldManager: "sandbox" })
        : this.#client.create(object));
    } catch (error) {
      if (!(error instanceof ApiError) || error.status > 500) throw error;
      const message = `Kubernetes refused this ${object.kind}, so the sandbox lacks it: ${error.message}`;
      if (!hasStatus(error, 409)) this.findings.push(finding("warning", "not-copied", object, message));
      return undefined;
    }
  }

  async plain(objects: readonly KubeObject[]): Promise<void> {
    await pMap(objects, (object) => this.#create(object), AT_ONCE);
  }

  #owned<T extends KubeObject>(copy: T, original: KubeObject): T {
    const wanted = ownerIn(original);
    const owner = wanted && this.#created.get(workloadKey(wanted));
    return { ...copy, metadata: { ...copy.metadata, ownerReferences: owner && [referenceTo(owner)] } };
  }

  /** With a scale, since a budget that counts a share of an operator's pods asks their owner for it. */
  async #serve({ apiVersion, kind }: Kind): Promise<void> {
    await installCrds(this.#client, [{ apiVersion, kind, scope: "Namespaced" }]);
    const crd = ref(
      { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition" },
      `${pluralOf(kind)}.${apiVersion.split("/")[0]}`,
    );
    const { versions = [] } = (await this.#client.get<KubeObject & { spec: { versions: object[] } }>(crd))?.spec ?? {};
    const subresources = { scale: { specReplicasPath: ".spec.replicas", statusReplicasPath: ".status.replicas" } };
    await this.#client.patch(crd, { spec: { versions: versions.map((version) => ({ ...version, subresources })) } });
  }

  /** Owners go before what they own, which needs their new uid. */
  async controllers(all: readonly Controller[]): Promise<void> {
    const groupKind = (one: Kind): string => `${servedVersion(one).split("/")[0]}/${one.kind}`;
    const kinds = new Map(all.map((one) => [groupKind(one), { apiVersion: servedVersion(one), kind: one.kind }]));
    await pMap(
      [...kinds.values()].filter(({ kind }) => !isBuiltInWorkload(kind)),
      (kind) => this.#serve(kind),
      AT_ONCE,
    );
    for (let left = all; left.length > 0; ) {
      const waiting = new Set(left.map(idOf));
      const hasToWait = (one: Controller): boolean =>
        waiting.has(workloadKey(ownerIn(one) ?? { namespace: "", kind: "", name: "" }));
      // Only objects that own each other all have to wait.
      const now = left.every(hasToWait) ? left : left.filter((one) => !hasToWait(one));
      await pMap(now, (one) => this.#controller({ ...one, ...kinds.get(groupKind(one)) }), AT_ONCE);
      left = now === left ? [] : left.filter(hasToWait);
    }
  }

  async #controller(original: Controller): Promise<void> {
    const made = await this.#create(this.#owned(controllerCopy(original), original));
    if (!made) return;
    this.#created.set(idOf(made), made);
    const revision = ["StatefulSet", "DaemonSet"].includes(made.kind) && (await this.#create(revisionOf(made)));
    if (revision) this.#revisions.set(idOf(made), revision.metadata.name);
  }

  async #pod(original: Pod): Promise<boolean> {
    const owner = ownerIn(original);
    const revision = owner && this.#revisions.get(workloadKey(owner));
    const isOperated = owner && !isBuiltInWorkload(owner.kind) && isRecreated(original);
    const { metadata } = this.#owned(fresh(original), original);
    const labels = {
      ...metadata.labels,
      ...(revision && { [REVISION]: revision }),
      ...(isOperated && { [OPERATED]: FIRST_GENERATION }),
      ...(owner?.kind === "Job" && owner.name.length < 64 && { "job-name": owner.name }),
    };
    const made = await this.#create({ ...KIND.pod, metadata: { ...metadata, labels }, spec: creatable(original.spec) });
    if (!made?.spec.nodeName) return made !== undefined;
    // An hour is past any `minReadySeconds` in use.
    const lastTransitionTime = new Date(Date.now() - 3_600_000).toISOString();
    const ready = isReady(original);
    const conditions = [
      { type: "PodScheduled", status: "True" },
      { type: "Ready", status: ready ? "True" : "False", lastTransitionTime },
    ];
    const containerStatuses = made.spec.containers.map(({ name, image }) => ({
      name,
      image,
      ready,
      state: { running: { startedAt: lastTransitionTime } },
    }));
    await this.#client.patch(made, { status: { phase: "Running", conditions, containerStatuses } }, "status");
    return true;
  }

  /** Gives the number that were created. */
  async pods(pods: readonly Pod[]): Promise<number> {
    return (await pMap(pods, (pod) => this.#pod(pod), AT_ONCE)).filter(Boolean).length;
  }
}
