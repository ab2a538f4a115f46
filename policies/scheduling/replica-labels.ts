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
  "lifecycle.apps.kruise.io/state",
  "postgres-operator.crunchydata.com/instance",
  "statefulset.kubernetes.io/pod-name",
  "strimzi.io/pod-name",
  "topology.kubernetes.io/region",
  "topology.kubernetes.io/zone",
];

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
  ${value}.matches("^[0-9]+$|${UUID}") ||
  ${value} == ${POD_NAME} ||
  (${value}.matches("[0-9]$") && ${POD_NAME}.endsWith("-" + ${value}))`;

export function sharedLabelVariables(ignored: readonly string[]): Record<string, Cel> {
  return {
    // A ReplicaSet gives all its pods the same labels, so only a later change can tell them apart.
    fromOneTemplate: PODS.ownedBy("ReplicaSet"),
    stable: `object.metadata.?labels.orValue({}).transformMap(key, value,
      !(key in ${literal([...KNOWN, ...ignored])}) &&
      !(${isRole("key", "value")}) &&
      (variables.fromOneTemplate || ${namesTheGroup("key")} ||
      !(${namesOnePod("key", "value")})), value)`,
  };
}
