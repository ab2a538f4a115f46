import assert from "node:assert/strict";
import { once } from "node:events";
import { BREAK_GLASS_LABEL } from "../../model/well-known.ts";
import { explain } from "../../operations/explain/explain.ts";
import { plan } from "../../operations/plan/plan.ts";
import { checkRetirement, poolToRetire } from "../../operations/retire/check.ts";
import { loadStackFile } from "../../operations/stack-file.ts";
import { compileFault } from "../../operations/validate/compile.ts";
import { resourceRule } from "../../policies/authoring.ts";
import { customPolicies } from "../../policies/custom/governed.ts";
import { kyvernoForm } from "../../policies/forms.ts";
import { examplePod, startAdmission } from "../../testing.ts";
import { cli, quietly } from "../support/cli.ts";
import { customFile, NO_LATEST, refusing } from "../support/custom.ts";
import { kyverno } from "../support/kyverno.ts";
import { container, deployment, namespace, nodesOf, replicas, workload } from "../support/objects.ts";
import { apiServer } from "../support/plane.ts";
import { MINIMAL, SIZE, stackFile, stackOf } from "../support/stacks.ts";
import { snapshotOf } from "../support/views.ts";

const OWN_ACCOUNT = refusing("own-account", 'object.spec.?serviceAccountName.orValue("") != "default"');

describe("a custom policy", () => {
  const modes = { namespaces: { trial: { pool: "apps", mode: "audit" }, lawless: { pool: "apps", mode: "off" } } };
  const path = customFile([NO_LATEST], MINIMAL, modes);
  const LABELS = { shop: {}, trial: {}, lawless: {}, "kube-system": {}, outage: { [BREAK_GLASS_LABEL]: "true" } };
  const PODS = Object.keys(LABELS).map((name) => examplePod({ image: "web:latest" }, { name, namespace: name }));

  it("follows the mode, the exemptions and the break-glass label on the API server", async () => {
    const cluster = await startAdmission(path, { namespaces: LABELS });
    try {
      const answers = await Promise.all(PODS.map(cluster.admit));
      assert.deepEqual(
        answers.map(({ policy, warnings }) => policy ?? warnings.length),
        ["no-latest", 1, 0, 0, 0],
      );
      await assert.rejects(cluster.assertRefused(examplePod(), "no-latest"), /was admitted/);
      await assert.rejects(cluster.assertRefused(PODS[0], "another"), /not by another/);
      await assert.rejects(cluster.assertAdmitted(PODS[0]), /It breaks no-latest/);
    } finally {
      await cluster.stop();
    }
  });

  it("sees a pod with its account in the test helper, which warns of a policy that it cannot run", async () => {
    const warned = once(process, "warning");
    const cluster = await startAdmission(
      customFile([OWN_ACCOUNT, refusing("elsewhere", "false", { only: "kyverno" })], MINIMAL),
    );
    try {
      await cluster.assertRefused(examplePod(), "own-account");
      await cluster.assertAdmitted(examplePod({}, {}, { serviceAccountName: "own" }));
      assert.match((await warned)[0].message, /Only Kyverno runs policy elsewhere/);
    } finally {
      await cluster.stop();
    }
  });

  it("meets Kubernetes' default roles in the test helper, from its first question", async () => {
    const mayList = 'authorizer.serviceAccount("kube-public", "none").path("/openid/v1/jwks").check("get").allowed()';
    const signs =
      'authorizer.serviceAccount("kube-system", "bootstrap-signer").group("").resource("configmaps").namespace("kube-public").check("list").allowed()';
    const cluster = await startAdmission(
      customFile([refusing("roles", `${mayList} && ${signs}`, { only: "native" })], MINIMAL),
    );
    await cluster.assertAdmitted(examplePod()).finally(cluster.stop);
  });

  it("is refused if it is only native, and the cluster has no such form", () => {
    const stamp = {
      type: "mutation",
      name: "stamp",
      description: "",
      resources: NO_LATEST.resources,
      patch: "[]",
      only: "native",
    };
    const on = (kubernetesVersion) => () =>
      loadStackFile(customFile([stamp], MINIMAL, { cluster: { kubernetesVersion } }));
    assert.throws(on("1.34"), /stamp: only: Kubernetes 1.34 has no native mutation/);
    assert.doesNotThrow(on("1.36"));
  });

  it("does the same in Kyverno", async () => {
    const manifests = customPolicies(loadStackFile(path).stack).flatMap((policy) => kyvernoForm(policy, "Ignore"));
    const namespaces = Object.entries(LABELS).map(([name, labels]) => namespace(name, labels));
    const { results } = await kyverno(manifests, PODS, { namespaces });
    assert.deepEqual(
      results.flatMap(({ name, policy, result }) => (result === "fail" ? `${name} ${policy}` : [])).sort(),
      ["shop no-latest", "trial no-latest-audit"],
    );
  });

  it("that does not compile fails validate, with its name and the place", async () => {
    const { exitCode, stderr } = await cli("validate", "--config", customFile([refusing("odd", "1 + + 2")], MINIMAL));
    assert.equal(exitCode, 2);
    assert.match(stderr, /Policy odd does not compile:\n\s+checks\[0\].holds: line 1, column 5/);
  });

  it("has a fault in a variable or a condition named as its author named it", async () => {
    const { client } = await apiServer();
    const fault = (more) => compileFault(client, refusing("odd", "true", more));
    assert.match(await fault({ variables: { fine: "1", wrong: "objcet.spec" } }), /variables.wrong: line 1, column 1/);
    assert.match(await fault({ conditions: { wrong: "(" } }), /conditions.wrong/);
  });
});

describe("a rehearsal with custom policies", () => {
  const [SYSTEM, PLATFORM, APPS] = ["system", "platform", "apps"].map((name) => nodesOf(stackOf(MINIMAL), name));
  const latest = { containers: [container({}, { image: "web:latest" })] };
  const errorsOf = ({ findings }) =>
    findings.flatMap(({ severity, rule, name, reason }) =>
      severity === "error" ? `${rule} ${name} ${reason.policy ?? reason.kind}` : [],
    );
  function planOf(paths, ...objects) {
    const [base, head] = paths.map(loadStackFile);
    const snapshot = snapshotOf(SYSTEM, PLATFORM, APPS, replicas("fine", 1, APPS), objects);
    return plan({ base, head, preview: { changes: [], errors: [] }, snapshot }, quietly);
  }

  it("fails for each workload that a new one refuses, and names one that it cannot apply", async () => {
    const policies = [
      NO_LATEST,
      refusing("several", "object.spec.replicas > 1", {
        resources: [resourceRule("apps/v1", ["deployments"], "CREATE", "UPDATE")],
      }),
      refusing("by-caller", 'request.userInfo.username != "ci"'),
    ];
    const result = await planOf(
      [stackFile(MINIMAL), customFile(policies, MINIMAL)],
      replicas("web", 1, APPS, latest),
      replicas("dns", 1, SYSTEM, { ...latest, namespace: "kube-system", tolerations: [{ operator: "Exists" }] }),
      replicas("agent", 1, APPS, { ...latest, owner: ["DaemonSet", "agent"] }),
      [workload("CronJob", "nightly", latest), deployment("fine")],
    );
    assert.deepEqual(errorsOf(result).sort(), [
      "cannot-start nightly no-latest",
      "refused agent-abc-0 no-latest",
      "refused fine several",
      "refused web-abc-0 no-latest",
    ]);
    assert.match(result.notChecked.join("\n"), /only a real request has.*by-caller/);
  });

  it("fails for a template that it refuses, though the running pods are older and pass", async () => {
    const result = await planOf(
      [stackFile(MINIMAL), customFile([NO_LATEST], MINIMAL)],
      [deployment("fine", latest), deployment("web", latest), replicas("web", 1, APPS, latest)],
    );
    assert.deepEqual(errorsOf(result).sort(), ["cannot-start fine no-latest", "refused web-abc-0 no-latest"]);
  });

  it("has `explain` ask about the Job and the ReplicaSet in between, and the account that a pod is given", async () => {
    const on = (apiVersion, resource) => ({ resources: [resourceRule(apiVersion, [resource], "CREATE")] });
    const policies = [
      refusing("job-ttl", "has(object.spec.ttlSecondsAfterFinished)", on("batch/v1", "jobs")),
      refusing("several", "object.spec.replicas > 1", on("apps/v1", "replicasets")),
      OWN_ACCOUNT,
    ];
    const named = { serviceAccountName: "own" };
    const objects = [
      workload("CronJob", "nightly", named),
      deployment("lone", named),
      deployment("plain", { replicas: 2 }),
      deployment("fine", { replicas: 2, ...named }),
    ];
    const { stack } = loadStackFile(customFile(policies, MINIMAL));
    const { findings } = await explain(stack, JSON.parse(JSON.stringify(objects)), {
      namespace: "shop",
      labels: {},
      known: snapshotOf(),
    });
    assert.deepEqual(
      findings
        .filter(({ severity }) => severity === "error")
        .map(({ name, message }) => `${name} ${message.split(":")[0]}`)
        .sort(),
      ["lone several", "nightly job-ttl", "plain own-account"],
    );
  });

  it("blames a change for no refusal that the base's own module made", async () => {
    const result = await planOf(
      [customFile([NO_LATEST], MINIMAL), customFile([NO_LATEST], MINIMAL, { cluster: { tags: { a: "b" } } })],
      replicas("web", 1, APPS, latest),
    );
    assert.deepEqual([result.verdict, result.findings.at(-1).rule], ["pass", "already-at-risk"]);
  });

  it("counts the room that a mutation's sidecar takes", async () => {
    const sidecar = '{"name": dyn("proxy"), "image": dyn("proxy:1"), "resources": dyn({"requests": {"cpu": "3"}})}';
    const patch = `[JSONPatch{op: "add", path: "/spec/containers/-", value: ${sidecar}}]`;
    const inject = { type: "mutation", name: "inject", description: "", resources: NO_LATEST.resources, patch };
    const result = await planOf(
      [stackFile(MINIMAL), customFile([inject], MINIMAL)],
      replicas("web", 1, APPS, { cpu: "2" }),
    );
    assert.deepEqual(errorsOf(result), ["stranded web-abc-0 cpu"]);
  });

  it("blocks a drain whose replacement one refuses", async () => {
    const pools = { old: { role: "apps", vmSize: SIZE, nodes: 1, state: "draining" } };
    const { stack } = loadStackFile(customFile([NO_LATEST], MINIMAL, { pools }));
    const old = nodesOf(stack, "old");
    const snapshot = snapshotOf(SYSTEM, PLATFORM, APPS, old, replicas("web", 1, old, latest), replicas("fine", 1, old));
    const result = await checkRetirement(stack, snapshot, poolToRetire(stack, "old"), {}, quietly);
    assert.deepEqual(
      errorsOf(result).map((line) => line.replace("-abc-0", "")),
      ["refused web no-latest"],
    );
  });
});
