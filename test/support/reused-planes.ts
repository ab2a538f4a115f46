// Each rehearsal asks for an API server of its own. Within a test process it gets the last one, emptied.
// The commands that the tests run as processes still start theirs.
import { KIND, objectPath } from "../../kube/paths.ts";
import { ensureNamespace, waitForAdmission } from "../../local/admission.ts";
import { ControlPlane } from "../../local/control-plane.ts";

const kinds = (apiVersion, ...names) => names.map((kind) => ({ apiVersion, kind }));

/** All that a rehearsal stores, namespaces aside. */
const STORED = [
  ...kinds("admissionregistration.k8s.io/v1beta1", "MutatingAdmissionPolicyBinding", "MutatingAdmissionPolicy"),
  ...kinds("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding", "ValidatingAdmissionPolicy"),
  ...kinds("v1", "LimitRange", "ResourceQuota", "ServiceAccount"),
];

const BUILT_IN = ["default", "kube-system", "kube-public", "kube-node-lease"];
const SET_UP_KINDS = /"(namespaces|limitranges|resourcequotas|serviceaccounts|\*)"/;

async function removeNamespace(client, namespace) {
  const { name } = namespace.metadata;
  if (BUILT_IN.includes(name)) return ensureNamespace(client, name);
  await client.delete(namespace);
  // No controller runs here to finish the deletion.
  const body = { ...(await client.get(namespace)), spec: { finalizers: [] } };
  await client.send({ method: "PUT", path: objectPath(namespace, "finalize"), body });
}

async function empty({ client }) {
  const stored = (await Promise.all(STORED.map((kind) => client.list(kind)))).flat();
  await Promise.all(stored.map((object) => client.delete(object)));
  // A deleted policy acts for up to a second more. A rehearsal waits that out before it asks, but not before it sets up.
  const rules = stored.flatMap(({ spec }) => spec?.matchConstraints?.resourceRules ?? []);
  if (SET_UP_KINDS.test(JSON.stringify(rules.map(({ resources }) => resources)))) await waitForAdmission(client);
  await Promise.all((await client.list(KIND.namespace)).map((namespace) => removeNamespace(client, namespace)));
}

/** Returns the function that stops them all. */
export function reusePlanes() {
  const [start, started, idle] = [ControlPlane.throwaway, [], []];
  ControlPlane.throwaway = async (withoutAdmission) => {
    const key = withoutAdmission.join();
    const index = idle.findIndex((one) => one.key === key);
    const plane = index < 0 ? await start(withoutAdmission) : idle.splice(index, 1)[0].plane;
    if (index < 0) started.push(plane);
    let givenBack;
    return { ...plane, stop: () => (givenBack ??= empty(plane).then(() => void idle.push({ key, plane }))) };
  };
  return () => Promise.all(started.map((plane) => plane.stop()));
}
