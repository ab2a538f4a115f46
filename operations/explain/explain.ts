import type { KubeClient } from "../../kube/client.ts";
import { type Admission, dryRun } from "../../kube/dry-run.ts";
import { readSnapshot } from "../../kube/dump.ts";
import { connectToCluster } from "../../kube/kubeconfig.ts";
import { KIND } from "../../kube/paths.ts";
import { isNamedAfter } from "../../model/azure/node-pool.ts";
import { unique } from "../../model/collections.ts";
import { UserError } from "../../model/errors.ts";
import type { Finding } from "../../model/findings.ts";
import { type Addition, additionsTo } from "../../model/kubernetes/admission-notes.ts";
import { copyOf, type Host, newHost } from "../../model/kubernetes/hosts.ts";
import type { KubeObject, Labels, Pod } from "../../model/kubernetes/objects.ts";
import { requiredTerms } from "../../model/kubernetes/selectors.ts";
import { Snapshot } from "../../model/kubernetes/snapshot.ts";
import { podOf } from "../../model/kubernetes/templates.ts";
import { exemptNamespaces } from "../../model/stack/exemptions.ts";
import { entryFor } from "../../model/stack/namespaces.ts";
import { type Stack, withoutReplacedPools } from "../../model/stack/stack.ts";
import { plural } from "../../model/text.ts";
import { LABEL } from "../../model/well-known.ts";
import { Rehearsal } from "../../rehearsal/rehearsal.ts";
import { Sandbox } from "../../sandbox/sandbox.ts";
import { finding, type Result, result } from "../result.ts";
import type { SnapshotSource } from "../snapshot/snapshot.ts";

export interface ExplainOptions {
  /** For objects that name no namespace. */
  namespace: string;
  /** Labels for every namespace, on top of what `known` has. */
  labels: Labels;
  /** Namespaces as a cluster has them. */
  known: readonly KubeObject[];
}

interface Explained {
  object: KubeObject;
  answer: Admission<Pod>;
}

const POLICY = { placement: "place-pods", spread: "spread-pods" };
const LANE = "aks-platform/lane";

async function admit(client: KubeClient, object: KubeObject, pod: Pod): Promise<Admission<Pod>> {
  if (object.kind === "Pod") return dryRun(client, pod);
  const { admitted, ...asWorkload } = await dryRun(client, object);
  if (asWorkload.refusal !== undefined) return { refusal: asWorkload.refusal, warnings: [] };
  // Only the DaemonSet controller may create such a pod, and no rule touches it then.
  return object.kind === "DaemonSet" ? { admitted: pod, warnings: asWorkload.warnings } : dryRun(client, pod);
}

function hostsAskedFor({ spec }: Pod): string[] {
  const required = requiredTerms(spec).flatMap(({ matchExpressions = [] }) => matchExpressions);
  const named = required.filter(({ key, operator }) => key === LABEL.hostname && operator === "In");
  return [spec.nodeSelector?.[LABEL.hostname] ?? [], ...named.map(({ values = [] }) => values)].flat();
}

/** Gives each pod an empty node in every zone of every pool, and asks the scheduler which of them it takes. */
async function landingPools(rehearsal: Rehearsal, stack: Stack, pods: readonly Pod[]): Promise<Map<Pod, string[]>> {
  const lanes = pods.flatMap((pod, index) =>
    withoutReplacedPools(stack).pools.map((pool) => {
      const lane = `${index}-${pool.name}`;
      const hosts = Array.from({ length: Math.max(1, pool.zones.length) }, (_, zone): Host => {
        const inLane = { ...pool, nodeLabels: { ...pool.nodeLabels, [LANE]: lane } };
        const host = copyOf(newHost(inLane, zone, stack.location, []), `lane-${lane}-${zone}`);
        // The node stands for any of its pool, so it answers to the one that the pod asks for.
        const hostname = hostsAskedFor(pod).find((name) => isNamedAfter(pool.name, name));
        if (hostname) host.node.metadata.labels = { ...host.node.metadata.labels, [LABEL.hostname]: hostname };
        return host;
      });
      const alone = {
        nodeSelector: { ...pod.spec.nodeSelector, [LANE]: lane },
        affinity: { nodeAffinity: pod.spec.affinity?.nodeAffinity },
        topologySpreadConstraints: [],
      };
      const isElsewhere = pod.spec.nodeName && !isNamedAfter(pool.name, pod.spec.nodeName);
      return {
        pod,
        pool,
        hosts,
        isElsewhere,
        copy: { ...pod, metadata: { ...pod.metadata, name: `pod-${lane}` }, spec: { ...pod.spec, ...alone } },
      };
    }),
  );
  const { placed } = await rehearsal.place({
    hosts: lanes.flatMap(({ hosts }) => hosts),
    moving: lanes.filter((lane) => !lane.isElsewhere).map(({ copy }) => copy),
  });
  return new Map(
    pods.map((pod) => [
      pod,
      unique(lanes.filter((lane) => lane.pod === pod && placed.has(lane.copy)).map(({ pool }) => pool.label)),
    ]),
  );
}

function describe({ spec }: Pod, { what, which }: Addition): string {
  const constraint = spec.topologySpreadConstraints?.find(
    ({ topologyKey }, index) => topologyKey === which || String(index) === which,
  );
  const descriptions: Record<string, string> = {
    selector: `nodeSelector ${which}=${spec.nodeSelector?.[which]}`,
    affinity: `required affinity ${which} in ${requiredTerms(spec)[0]?.matchExpressions?.at(-1)?.values?.join(", ")}`,
    preference: "a preference for its namespace's own pool",
    toleration: `toleration ${which}`,
    constraint: `spread over ${which} (${constraint?.whenUnsatisfiable})`,
    filled: `a selector for its own spread over ${constraint?.topologyKey}`,
  };
  return descriptions[what] ?? `${what} ${which}`;
}

function findingsOf({ object, answer }: Explained, pools: readonly string[]): Finding[] {
  if (!answer.admitted) return [finding("error", "refused", object, answer.refusal)];
  const nowhere =
    "It is admitted, but no empty node of any pool takes it. Check its requests, selector and tolerations.";
  return [
    ...answer.warnings.map((warning) => finding("warning", "audit", object, warning)),
    ...(pools.length === 0 ? [finding("error", "no-node", object, nowhere)] : []),
  ];
}

function present(explained: readonly Explained[], landing: Map<Pod, string[]>, notChecked: string[]): Result {
  const workloads = explained.map((one) => {
    const {
      object,
      answer: { admitted, refusal },
    } = one;
    const gets = admitted
      ? additionsTo(admitted).map((addition) => ({ rule: POLICY[addition.rule], adds: describe(admitted, addition) }))
      : [];
    const pools = (admitted && landing.get(admitted)) ?? [];
    const { namespace, name } = object.metadata;
    return {
      findings: findingsOf(one, pools),
      view: { kind: object.kind, namespace, name, admitted: Boolean(admitted), refusal, pools, gets },
    };
  });
  const rows = workloads.flatMap(({ view: { kind, namespace, name, admitted, pools, gets } }) => {
    const lines = gets.length > 0 ? gets : [{ rule: "", adds: admitted ? "nothing" : "" }];
    const lands = admitted ? pools.join(", ") || "nowhere" : "refused";
    return lines.map(({ rule, adds }, index) => [
      ...(index === 0 ? [`${namespace}/${kind}/${name}`, lands] : ["", ""]),
      adds,
      rule,
    ]);
  });
  const refused = workloads.filter(({ view }) => !view.admitted).length;
  return result({
    summary: `${plural(workloads.length, "workload")}: ${workloads.length - refused} admitted, ${refused} refused.`,
    findings: workloads.flatMap(({ findings }) => findings),
    notChecked,
    tables: [{ title: "What admission does", head: ["Workload", "Can land on", "Its pods get", "From rule"], rows }],
    data: { workloads: workloads.map(({ view }) => view) },
  });
}

export async function explain(stack: Stack, objects: readonly KubeObject[], options: ExplainOptions): Promise<Result> {
  const workloads = objects.flatMap(
    ({
      metadata: { name, generateName, namespace = options.namespace, labels, annotations, ownerReferences },
      ...rest
    }) => {
      const object = {
        ...rest,
        metadata: { name: name ?? `${generateName}x`, namespace, labels, annotations, ownerReferences },
      };
      const pod = podOf(object);
      return pod ? [{ object, pod }] : [];
    },
  );
  if (workloads.length === 0)
    throw new UserError(
      "The file has no Pod, Deployment, StatefulSet, DaemonSet, Job or CronJob. Pass a manifest with one.",
    );
  const described = new Snapshot([...options.known, ...objects]);
  const names = unique(workloads.map(({ object }) => object.metadata.namespace));
  const namespaces = names.map((name) => ({
    apiVersion: "v1",
    kind: "Namespace",
    metadata: { name, labels: { ...described.namespaceLabels(name), ...options.labels } },
  }));
  const isGuessed = (name: string): boolean =>
    !described.find("Namespace", name) && !entryFor(stack, name)?.pool && !exemptNamespaces(stack).includes(name);
  const guessed = Object.keys(options.labels).length > 0 ? [] : names.filter(isGuessed);
  return Rehearsal.run(new Snapshot(namespaces), async (rehearsal) => {
    const explained = await rehearsal.underPolicies(stack, (client) =>
      Promise.all(workloads.map(async ({ object, pod }) => ({ object, answer: await admit(client, object, pod) }))),
    );
    const landing = await landingPools(
      rehearsal,
      stack,
      explained.flatMap(({ answer }) => answer.admitted ?? []),
    );
    return present(
      explained,
      landing,
      guessed.map(
        (name) => `The labels of namespace ${name}, taken to be none. Give them with --label, --from or --kubeconfig.`,
      ),
    );
  });
}

/** The namespaces of a dump, a cluster that was named outright, or a sandbox. The ambient cluster is never asked. */
export async function knownNamespaces({ from, kubeconfig, context }: SnapshotSource): Promise<readonly KubeObject[]> {
  if (from?.length) return (await readSnapshot(from)).all("Namespace");
  if (kubeconfig || context) return (await connectToCluster({ kubeconfig, context })).list(KIND.namespace);
  return (await (await Sandbox.behind(process.env.KUBECONFIG))?.client.list(KIND.namespace)) ?? [];
}
