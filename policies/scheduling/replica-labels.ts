// Which of a pod's labels its replicas share. Admission sees one pod, so it judges by a label's name and value.
import { type Cel, literal } from "../cel.ts";
import { PODS } from "./subject.ts";

/** Known to differ between the replicas of one workload, or to change while a pod lives. */
const KNOWN = [
  "apps.kubernetes.io/pod-index",
  "batch.kubernetes.io/job-completion-index",
  "cassandra.datastax.com/node-state",
  "cnpg.io/instanceName",
  "cnpg.io/instanceRole",
  "kubevirt.io/domain",
  "kubevirt.io/vm",
  "leaderworkerset.sigs.k8s.io/group-key",
  "leaderworkerset.sigs.k8s.io/subgroup-key",
  "lifecycle.apps.kruise.io/state",
  "postgres-operator.crunchydata.com/instance",
  "ray.io/serve",
  "statefulset.kubernetes.io/pod-name",
  "strimzi.io/pod-name",
  "topology.kubernetes.io/region",
  "topology.kubernetes.io/zone",
  "vm.kubevirt.io/name",
];

/** What the Job controller puts on its pods. */
export const JOB_LABELS = [
  "batch.kubernetes.io/controller-uid",
  "batch.kubernetes.io/job-name",
  "controller-uid",
  "job-name",
];

/** A JobSet's replicas are Jobs, so there the labels that name the Job differ. */
const JOBSET_NAME = "jobset.sigs.k8s.io/jobset-name";
const PER_JOB = [...JOB_LABELS, "jobset.sigs.k8s.io/job-key"];

const FAILOVER_ROLES = "active follower leader master passive primary replica secondary slave standby".split(" ");

/** A pattern for keys that end in one of these words: `a-word`, `a.io/word` or `aWord`. */
function endingIn(words: string): string {
  const lower = words.replaceAll(" ", "|");
  const capitalised = lower.replace(/(?<=^|\|)\w/g, (letter) => letter.toUpperCase());
  return `(^|[-_./])(?i:${lower})$|[a-z](${capitalised}|${lower.toUpperCase()})$`;
}

const endsIn = (key: Cel, words: string): Cel => `${key}.matches(${literal(endingIn(words))})`;

/** Keys that name the application, whatever their value looks like. */
const namesTheApp = (key: Cel): Cel =>
  `(${key} in ["app", "component", "k8s-app", "name"] || ${key}.startsWith("app.kubernetes.io/"))`;

/** A label such as `role: primary`, which a failover changes. */
const isRole = (key: Cel, value: Cel): Cel =>
  `(${value}.lowerAscii() in ${literal(FAILOVER_ROLES)} && !${namesTheApp(key)}) ||
  (${value} in ["true", "false"] && ${endsIn(key, "active initialized leader master primary ready sealed serving standby")})`;

const UUID = "^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$";
const POD_NAME = 'object.metadata.?name.orValue("/")';

const namesTheGroup = (key: Cel): Cel => `${namesTheApp(key)} ||
  ${key}.matches("(?i)(app|application|cluster|controller|job|project|release|submission|team|tenant|workflow)[-_.]?u?id$") ||
  ${endsIn(key, "generation hash revision version")}`;

const namesOnePod = (key: Cel, value: Cel): Cel =>
  `${endsIn(key, "guid host hostname id idx index ip member node ordinal partition pod rank seq serial shard slot uid uuid")} ||
  ${key}.matches("(?i)(host|member|node|pod|replica|vm)[-_.]?name$") ||
  ${value}.matches("^[0-9]+$|${UUID}") ||
  ${value} == ${POD_NAME} ||
  (${value}.matches("[0-9]$") && ${POD_NAME}.endsWith("-" + ${value}))`;

/** `shared`: the labels that the pod's replicas are taken to have in common. */
export function sharedLabelVariables(ignored: readonly string[]): Record<string, Cel> {
  return {
    labels: "object.metadata.?labels.orValue({})",
    // These give all their pods the same labels, so only a later change can tell them apart.
    fromOneTemplate: PODS.ownedBy("ReplicaSet", "ReplicationController"),
    // A bare pod is often named for its app, as in `app: web` on the pod web.
    replicaName: `has(object.metadata.ownerReferences) ? ${POD_NAME} : "/"`,
    candidates: `variables.labels.transformMap(key, value,
      !(key in ${literal([...KNOWN, ...ignored])}) &&
      !(key in ${literal(PER_JOB)} && ${literal(JOBSET_NAME)} in variables.labels) &&
      value != variables.replicaName, value)`,
    likely: `variables.candidates.transformMap(key, value,
      !(${isRole("key", "value")}) &&
      (variables.fromOneTemplate || ${namesTheGroup("key")} ||
      !(${namesOnePod("key", "value")})), value)`,
    // A controller finds its pods by some label, so guesses that leave none are wrong.
    shared: "variables.likely.size() > 0 ? variables.likely : variables.candidates",
  };
}
