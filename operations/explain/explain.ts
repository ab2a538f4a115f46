import type { Admission } from "../../kube/dry-run.ts";
import { readSnapshot, takeSnapshot } from "../../kube/dump.ts";
import { connectToCluster } from "../../kube/kubeconfig.ts";
import { unique } from "../../model/collections.ts";
import { UserError } from "../../model/errors.ts";
import type { KubeObject, Labels, Pod } from "../../model/kubernetes/objects.ts";
import { dependsOnOtherPods, workloadOf } from "../../model/kubernetes/pods.ts";
import { Snapshot, type SnapshotKind } from "../../model/kubernetes/snapshot.ts";
import { intermediateOf, isBuiltInWorkload, podOf } from "../../model/kubernetes/templates.ts";
import { exemptNamespaces } from "../../model/stack/exemptions.ts";
import { entryFor } from "../../model/stack/namespaces.ts";
import type { Stack } from "../../model/stack/stack.ts";
import { listed } from "../../model/text.ts";
import { customPolicies } from "../../policies/custom/governed.ts";
import { admissionGaps, classGaps, customGaps, inputGaps } from "../../rehearsal/gaps.ts";
import type { ApiServer } from "../../rehearsal/programs/api-server.ts";
import { withPrograms } from "../../rehearsal/programs/index.ts";
import { missingPriorityClass } from "../../rehearsal/workloads.ts";
import { worldOf } from "../../rehearsal/world.ts";
import type { Result } from "../result.ts";
import type { SnapshotSource } from "../snapshot/snapshot.ts";
import { gapLines } from "../wording/gaps.ts";
import { landingsOf } from "./landing.ts";
import { type Explained, present } from "./present.ts";

export interface ExplainOptions {
  /** For objects that name no namespace. */
  namespace: string;
  /** Labels for every namespace, on top of what `known` has. */
  labels: Labels;
  /** The cluster that the objects are meant for, as far as it is known. */
  known: Snapshot;
}

interface Workload {
  object: KubeObject;
  pod: Pod;
}

/** What decides whether a pod is admitted and where it can land. */
const KINDS: SnapshotKind[] = [
  "Node",
  "Namespace",
  "ResourceQuota",
  "LimitRange",
  "ValidatingAdmissionPolicy",
  "ValidatingWebhookConfiguration",
];

/** A custom kind cannot be created here, so only its pod is asked about. */
async function admit(
  apiServer: ApiServer,
  stack: Stack,
  known: Snapshot,
  workloads: readonly Workload[],
): Promise<Explained[]> {
  const whole = workloads.filter(({ object }) => isBuiltInWorkload(object.kind)).map(({ object }) => object);
  const answers = await apiServer.admit(stack, [...whole, ...workloads.map(({ pod }) => pod)]);
  const custom = customPolicies(stack).map(({ name }) => name);
  const isCustom = (words: string): boolean => custom.some((name) => words.startsWith(`${name}: `));
  const agents = workloads
    .filter(({ object }) => object.kind === "DaemonSet" && custom.length > 0)
    .map(({ pod }) => pod);
  const asAgents = await apiServer.admit(stack, agents, { asDaemonSetController: true });
  const between = workloads.map(({ object }) =>
    custom.length > 0 && whole.includes(object) ? intermediateOf(object) : undefined,
  );
  const asked = between.flatMap((one) => one ?? []);
  const asBetween = await apiServer.admit(stack, asked);
  return workloads.map(({ object, pod }, index) => {
    const [asWorkload, asPod] = [answers[whole.indexOf(object)], answers[whole.length + index] as Admission<Pod>];
    if (asWorkload?.refusal !== undefined) return { object, answer: asWorkload };
    const asMade = asBetween[asked.indexOf(between[index] as KubeObject)];
    if (asMade?.refusal !== undefined && isCustom(asMade.refusal)) return { object, answer: asMade };
    const warnings = [...(asWorkload?.warnings ?? []), ...(asMade?.warnings.filter(isCustom) ?? [])];
    const refusal = missingPriorityClass(pod, known);
    if (refusal) return { object, answer: { refusal, warnings } };
    // The built-in rules say the same of a workload and of its pod.
    if (object.kind !== "DaemonSet")
      return { object, answer: { ...asPod, warnings: unique([...warnings.filter(isCustom), ...asPod.warnings]) } };
    // Only the DaemonSet controller may create such a pod, and only custom policies touch it then.
    const asAgent = asAgents[agents.indexOf(pod)];
    if (asAgent?.refusal !== undefined && isCustom(asAgent.refusal)) return { object, answer: asAgent };
    return {
      object,
      answer: { admitted: pod, warnings: [...warnings, ...(asAgent?.warnings.filter(isCustom) ?? [])] },
    };
  });
}

function gapsOf(stack: Stack, described: Snapshot, pods: readonly Pod[], { labels }: ExplainOptions): string[] {
  const names = unique(pods.map(({ metadata }) => metadata.namespace ?? ""));
  const isGuessed = (name: string): boolean =>
    !described.find("Namespace", name) && !entryFor(stack, name)?.pool && !exemptNamespaces(stack).includes(name);
  const guessed = Object.keys(labels).length > 0 ? [] : names.filter(isGuessed);
  const limited = names.filter((name) => described.inNamespace("ResourceQuota", name).length > 0);
  const bound = pods.filter(dependsOnOtherPods).map((pod) => workloadOf(pod).name);
  const gaps = [
    ...classGaps(described, pods),
    ...inputGaps(described, pods, KINDS).filter(({ kind }) => kind !== "claims-missing"),
    ...admissionGaps(described, pods, true),
    ...customGaps(stack, described, true),
  ];
  return [
    ...guessed.map(
      (name) => `The labels of namespace ${name}, taken to be none. Give them with --label, --from or --kubeconfig.`,
    ),
    ...(limited.length > 0 ? [`Whether the quotas of ${listed(limited, 4)} have room left for every replica.`] : []),
    ...(bound.length > 0
      ? [
          `Whether every replica of ${listed(bound, 4)} can keep its rules about other pods. Ask \`fit\`, with this file as a further --from.`,
        ]
      : []),
    ...gapLines(gaps),
  ];
}

export async function explain(stack: Stack, objects: readonly KubeObject[], options: ExplainOptions): Promise<Result> {
  const named = objects.map(
    ({
      metadata: { name, generateName, namespace = options.namespace, labels, annotations, ownerReferences },
      ...rest
    }) => {
      const isNamespaced =
        !/^(Namespace|Node|PersistentVolume|\w+Class|\w+AdmissionPolicy(Binding)?|\w+WebhookConfiguration)$/.test(
          rest.kind,
        );
      return {
        ...rest,
        metadata: {
          name: name ?? `${generateName}x`,
          ...(isNamespaced && { namespace }),
          labels,
          annotations,
          ownerReferences,
        },
      };
    },
  );
  const workloads = named.flatMap((object) => {
    const pod = podOf(object);
    return pod ? [{ object, pod }] : [];
  });
  if (workloads.length === 0)
    throw new UserError(
      "The file has no Pod, and nothing with a pod template, such as a Deployment or a CronJob. Pass a manifest with one.",
    );
  const described = options.known.including(named.filter((object) => !podOf(object)));
  const namespaces = unique(workloads.map(({ pod }) => pod.metadata.namespace ?? "")).map((name) => ({
    apiVersion: "v1",
    kind: "Namespace",
    metadata: { name, labels: { ...described.namespaceLabels(name), ...options.labels } },
  }));
  const snapshot = described.including(namespaces);
  const explained = await withPrograms(
    snapshot,
    async (programs) => {
      const answers = await admit(programs.apiServer, stack, snapshot, workloads);
      const landings = await landingsOf(
        programs,
        worldOf(snapshot, stack),
        stack,
        answers.flatMap(({ answer }) => answer.admitted ?? []),
      );
      return answers.map((one) => ({ ...one, landing: one.answer.admitted && landings.get(one.answer.admitted) }));
    },
    { hasWholeObjects: true },
  );
  return present(
    explained,
    gapsOf(
      stack,
      described,
      workloads.map(({ pod }) => pod),
      options,
    ),
  );
}

/** A dump, a cluster that was named outright, or a sandbox. The ambient cluster is never asked. */
export async function knownCluster({ from, kubeconfig, context }: SnapshotSource): Promise<Snapshot> {
  if (from?.length) return readSnapshot(from);
  const { Sandbox } = await import("../../sandbox/sandbox.ts");
  const client =
    kubeconfig || context
      ? await connectToCluster({ kubeconfig, context })
      : (await Sandbox.behind(process.env.KUBECONFIG))?.client;
  return client ? takeSnapshot(client, undefined, ["Namespace"]) : new Snapshot([]);
}
