// A control plane with real controllers, on which a test plays Azure. It uses nothing of the rehearsal engine.

import { isDeepStrictEqual } from "node:util";
import { dryRun } from "../../kube/dry-run.ts";
import { collectionPath, KIND } from "../../kube/paths.ts";
import { hasStatus } from "../../kube/transport.ts";
import { waitFor } from "../../kube/wait.ts";
import { ensureNamespace, installPolicies } from "../../local/admission.ts";
import { ControlPlane } from "../../local/control-plane.ts";
import { scratchFolder } from "../../local/process.ts";
import { isReady, isTerminating, unschedulableReason } from "../../model/kubernetes/pods.ts";
import { nativeForm } from "../../policies/forms.ts";
import { schedulingPolicies } from "../../policies/scheduling/index.ts";
import { runKubelet } from "../../sandbox/kubelet.ts";
import { NAMESPACES } from "./scenarios.ts";

const kindOf = (apiVersion) => (kind) => ({ apiVersion, kind });
const [SCALED, DAEMON_SET] = [["Deployment", "StatefulSet"].map(kindOf("apps/v1")), kindOf("apps/v1")("DaemonSet")];
const QUOTA = kindOf("v1")("ResourceQuota");
const QUICKLY = { timeoutMs: 60_000, intervalMs: 50 };

export const appOf = ({ metadata }) => metadata.labels.app;
export const isDaemon = (pod) => appOf(pod) === "agent";

export class LiveCluster {
  #stopping = new AbortController();
  #policies = [];
  /** Where each pod was when one last had to wait. */
  lastWait = [];
  /** Adds nodes for pods that wait, and says whether it did. */
  autoscale = async () => false;
  /** While a rollout is under way, says in place of the count of pods whether a controller has done what it can. */
  hasActed;

  static async start() {
    const cluster = new LiveCluster();
    cluster.plane = await ControlPlane.start(scratchFolder(), { withoutAdmission: ["ServiceAccount"] });
    cluster.client = cluster.plane.client;
    await Promise.all([cluster.plane.startScheduler(), cluster.plane.startControllers()]);
    runKubelet(cluster.client, cluster.#stopping.signal);
    for (const name of NAMESPACES) await ensureNamespace(cluster.client, name);
    return cluster;
  }

  stop() {
    this.#stopping.abort();
    return this.plane.stop();
  }

  pods = () => this.client.list(KIND.pod);
  nodes = () => this.client.list(KIND.node);
  workloads = async () => (await Promise.all(SCALED.map((kind) => this.client.list(kind)))).flat();
  scale = (workload, replicas) => this.client.patch(workload, { spec: { replicas } });

  async enforce(stack) {
    const policies = schedulingPolicies(stack).flatMap(nativeForm);
    if (JSON.stringify(policies) === JSON.stringify(this.#policies)) return;
    for (const kind of ["MutatingAdmissionPolicyBinding", "ValidatingAdmissionPolicyBinding"])
      await this.#deleteAll(kindOf(`admissionregistration.k8s.io/${kind.startsWith("M") ? "v1beta1" : "v1"}`)(kind));
    await installPolicies(this.client, policies);
    this.#policies = policies;
  }

  #deleteAll = (kind, namespace) =>
    this.client.send({ method: "DELETE", path: collectionPath(kind, namespace), body: { gracePeriodSeconds: 0 } });

  async clear() {
    [this.autoscale, this.hasActed] = [async () => false, undefined];
    const kinds = [...SCALED, DAEMON_SET, KIND.pdb, QUOTA, kindOf("v1")("LimitRange")];
    await Promise.all(kinds.flatMap((kind) => NAMESPACES.map((name) => this.#deleteAll(kind, name))));
    await waitFor("the last scenario's pods to go", async () => (await this.pods()).length === 0, QUICKLY);
    await this.#deleteAll(KIND.node);
  }

  async isRefused({ metadata: { namespace }, spec: { template } }) {
    const pod = { ...KIND.pod, ...template, metadata: { ...template.metadata, name: "probe", namespace } };
    const owner = { apiVersion: "apps/v1", kind: "ReplicaSet", name: "probe", uid: "probe", controller: true };
    return !(await dryRun(this.client, { ...pod, metadata: { ...pod.metadata, ownerReferences: [owner] } })).admitted;
  }

  /**
   * The quotas, if each counts just these pods. A count can stay wrong for minutes after a race with admission, and a
   * new limit has it counted again.
   */
  async #quotasCounting(pods) {
    const quotas = await this.client.list(QUOTA);
    const wrong = quotas.filter(
      ({ metadata, status }) =>
        Number(status?.used?.pods) !== pods.filter((pod) => pod.metadata.namespace === metadata.namespace).length,
    );
    for (const quota of wrong.filter(({ spec, status }) => spec.hard.pods === status?.hard?.pods))
      await this.client.patch(quota, { spec: { hard: { pods: quota.spec.hard.pods === "50" ? "51" : "50" } } });
    return wrong.length === 0 && quotas;
  }

  async #hasItsPods(workload, own) {
    const surplus = own.length - workload.spec.replicas;
    return surplus === 0 || (surplus < 0 && (await this.isRefused(workload)));
  }

  /** The pods, once every controller has done what it can and the scheduler has tried each. */
  async #atRest() {
    const look = async () => {
      const [workloads, daemonSets, budgets, nodes] = await Promise.all([
        this.workloads(),
        ...[DAEMON_SET, KIND.pdb, KIND.node].map((kind) => this.client.list(kind)),
      ]);
      const pods = await this.pods();
      const of = ({ metadata }) => pods.filter((pod) => appOf(pod) === metadata.name);
      const isDone =
        pods.every((pod) => !isTerminating(pod) && (isReady(pod) || unschedulableReason(pod))) &&
        pods.every((pod) => !mustLeave(pod, nodes)) &&
        daemonSets.every((one) => of(one).length >= nodes.filter((node) => wantsDaemon(one, node)).length) &&
        budgets.every(
          (one) => one.status?.observedGeneration && one.status.currentHealthy === of(one).filter(isReady).length,
        );
      const quotas = isDone && (await this.#quotasCounting(pods));
      if (!quotas) return undefined;
      for (const one of this.hasActed ? [...workloads, ...daemonSets] : workloads)
        if (!(await (this.hasActed?.(one, of(one)) ?? this.#hasItsPods(one, of(one))))) return undefined;
      // A quota also refuses the probe while the missing pod is being made, and its count may be set back meanwhile.
      return isDeepStrictEqual(quotas, await this.client.list(QUOTA)) ? pods : undefined;
    };
    return waitFor("the cluster to come to rest", look, QUICKLY);
  }

  /** Spares a pod that has got a node meanwhile: it would hold that room while it ends, against its own successor. */
  #remake(pod) {
    return this.client.delete(pod, { preconditions: { resourceVersion: pod.metadata.resourceVersion } }).then(
      () => true,
      (error) => {
        if (hasStatus(error, 409)) return false;
        throw error;
      },
    );
  }

  /** The scheduler tries a pod again only after a pause, so one that waits is made anew until that helps none. */
  async settle() {
    for (let waited = Number.POSITIVE_INFINITY; ; ) {
      const pods = await this.#atRest();
      const waiting = pods.filter((pod) => !isReady(pod));
      if (waiting.length > 0)
        this.lastWait = pods.map((pod) => `${appOf(pod)}@${pod.spec.nodeName ?? unschedulableReason(pod)}`);
      if (waiting.length === 0 || (waiting.length >= waited && !(await this.autoscale(waiting)))) return pods;
      const remade = await Promise.all(waiting.filter((one) => !isDaemon(one)).map((pod) => this.#remake(pod)));
      waited = remade.every(Boolean) ? waiting.length : Number.POSITIVE_INFINITY;
    }
  }

  /** Whether the Eviction API lets the pod go. */
  evict(pod) {
    return this.client
      .withoutRetries()
      .evict(pod)
      .then(
        () => true,
        (error) => {
          if (hasStatus(error, 404, 409, 429)) return !hasStatus(error, 429);
          throw error;
        },
      );
  }
}

const lacksToleration = ({ tolerations = [] }, { key }) => !tolerations.some((one) => one.key === key);
const selectsNode = ({ nodeSelector = {} }, { metadata }) =>
  Object.entries(nodeSelector).every(([key, value]) => metadata.labels[key] === value);

const wantsDaemon = ({ spec: { template } }, node) =>
  selectsNode(template.spec, node) &&
  !node.spec.taints?.some(
    (taint) => !/^node\.(?!.*out-of-service)/.test(taint.key) && lacksToleration(template.spec, taint),
  );

/** Whether a controller is about to delete the pod. */
function mustLeave(pod, nodes) {
  const node = nodes.find(({ metadata }) => metadata.name === pod.spec.nodeName);
  if (!node) return Boolean(pod.spec.nodeName);
  const isEvicted = node.spec.taints?.some((taint) => taint.effect === "NoExecute" && lacksToleration(pod.spec, taint));
  return isEvicted || (isDaemon(pod) && !selectsNode(pod.spec, node));
}
