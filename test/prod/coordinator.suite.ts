import assert from "node:assert/strict";
import { request } from "node:https";
import { text } from "node:stream/consumers";
import { execa } from "execa";
import { collectionPath, KIND, objectPath, ref } from "../../kube/paths.ts";
import { waitFor } from "../../kube/wait.ts";
import { waitForAdmission } from "../../local/admission.ts";
import { STOP_COMMAND } from "../../model/vpa/control.ts";
import {
  attempt,
  breakerIs,
  churn,
  fromCoordinator,
  metric,
  SWITCHES,
  scaleCoordinator,
  updaterOf,
  workloadsIn,
} from "../support/coordinator.ts";
import { budget, container, vpa } from "../support/objects.ts";
import { clearOut, prodSandbox, readyPods, up } from "../support/sandbox.ts";

describe("the coordinator's bundle, running against a sandbox", () => {
  let sandbox;
  let client;
  let updater;
  let spare;
  const used = ["busy", "spare", "resized", "budgeted", "conflicted", "reopened"];

  const dryEvict = (as, pod) => attempt(as.evict(pod, { dryRun: "All" }));
  const reasons = async (namespace) =>
    (await client.list(KIND.event, { namespace, fieldSelector: "source=vpa-coordinator" })).map(({ reason }) => reason);
  const evictWhenQuiet = (pod) =>
    waitFor("the pause after a node change to end", async () => (await attempt(updater.evict(pod))) === "allowed");
  const closeBreaker = async () => {
    await client.patch(SWITCHES, { data: { circuitBreakerActive: "false" } });
    await waitFor("the updater to pass", async () => (await dryEvict(updater, spare)) === "allowed");
  };

  before(async () => {
    ({ sandbox, client } = await prodSandbox());
    updater = await updaterOf(sandbox);
    [spare] = await workloadsIn(client, "spare", 1);
    await closeBreaker();
  });
  after(() => Promise.all(used.map((namespace) => clearOut(client, namespace))));

  it("lets exactly the limit through of 50 concurrent evictions, dry runs not counted, and remembers it in a restart", async () => {
    const pods = await workloadsIn(client, "busy", 50);
    assert.deepEqual([...new Set(await Promise.all(pods.map((pod) => dryEvict(updater, pod))))], ["allowed"]);
    const answers = await Promise.all(pods.map((pod) => attempt(updater.evict(pod))));
    assert.equal(answers.filter((answer) => answer === "allowed").length, 10);
    for (const answer of answers) assert.match(answer, /^allowed$|^429 .*namespace busy has reached its limit of 10/);
    await waitFor("an Event for each decision", async () => (await reasons("busy")).length === 50);

    await scaleCoordinator(sandbox, 0);
    const [waiting, other] = pods.filter((_, index) => answers[index] !== "allowed");
    assert.match(await attempt(updater.evict(waiting)), /^500 .*failed calling webhook/);
    assert.equal(await attempt(client.evict(other)), "allowed");
    await scaleCoordinator(sandbox, 1);
    assert.match(await attempt(updater.evict(waiting)), /^429 .*reached its limit/);
    assert.equal(await attempt(client.evict(waiting)), "allowed");
  });

  it("limits in-place resizes too", async () => {
    const [pod] = await workloadsIn(client, "resized", 1);
    const contentType = "application/strategic-merge-patch+json";
    const resize = (cpu) =>
      attempt(
        updater.send({
          method: "PATCH",
          path: objectPath(pod, "resize"),
          contentType,
          body: { spec: { containers: [container({ cpu })] } },
        }),
      );
    assert.equal(await resize("100m"), "allowed");
    assert.match(await resize("20m"), /^429 .*reverse the last change to the cpu/);
  });

  it("notices a recommendation that swings", async () => {
    const swinging = await client.create(vpa("swinging", { namespace: "resized" }));
    for (const cpu of ["100m", "200m", "100m"]) {
      await client.patch(swinging, {
        status: { recommendation: { containerRecommendations: [{ containerName: "main", target: { cpu } }] } },
      });
    }
    await waitFor("the Event", async () => (await reasons("resized")).includes("RecommendationOscillates"));
    assert.equal(
      await metric(sandbox, 'vpa_nap_recommendation{namespace="resized",container="main",resource="cpu"}'),
      0.1,
    );
    await client.delete(swinging);
  });

  it("removes a generated budget when another comes to select its pods", async () => {
    await workloadsIn(client, "budgeted", 2);
    const generated = (name) => ({
      ...budget(name, { maxUnavailable: 1 }, "budgeted"),
      metadata: { name, namespace: "budgeted", labels: { "aks-platform/generated": "true" } },
    });
    for (const name of ["app-0", "app-1"]) await client.create(generated(name));
    const own = await client.create(
      budget(
        "own",
        { minAvailable: 1, selector: { matchExpressions: [{ key: "app", operator: "In", values: ["app-0"] }] } },
        "budgeted",
      ),
    );
    await waitFor("it to go", async () => !(await client.get(generated("app-0"))));
    assert.deepEqual(
      (await client.list(KIND.pdb, { namespace: "budgeted" })).map(({ metadata }) => metadata.name),
      ["app-1", "own"],
    );
    // It allows no eviction, and would hang the drain below whenever its pod is on that node.
    await client.delete(own);
  });

  it("opens the breaker when node changes follow evictions, and closes it after the quiet", async () => {
    const [own, ...pods] = await workloadsIn(client, "conflicted", 4, { "workload-type": "spot" });
    for (const pod of pods) await evictWhenQuiet(pod);
    await churn(sandbox, "spot");
    await breakerIs(client, "true");
    assert.match(await dryEvict(updater, spare), /circuit breaker is open/);
    assert.equal(await attempt(client.evict(own)), "allowed");
    await breakerIs(client, "false");
    await waitFor("the updater to pass", async () => (await dryEvict(updater, spare)) === "allowed");
    await waitFor("the Events", async () => (await reasons("kube-system")).includes("CircuitBreakerClosed"));
    assert.ok((await reasons("kube-system")).includes("CircuitBreakerOpened"));
    assert.equal((await reasons("conflicted")).filter((reason) => reason === "VpaNapConflict").length, 3);
  });

  const stopCommand = () => execa("sh", ["-c", STOP_COMMAND], { env: sandbox.env });

  it("hands the breaker over to a person who opens it while it is open", async () => {
    for (const pod of await workloadsIn(client, "reopened", 3, { "workload-type": "spot" })) await evictWhenQuiet(pod);
    await churn(sandbox, "spot");
    await breakerIs(client, "true");
    assert.ok((await client.get(SWITCHES)).data.autoOpenedAt);
    await stopCommand();
    assert.equal((await client.get(SWITCHES)).data.autoOpenedAt, undefined);
    await closeBreaker();
  });

  it("refuses a malformed or oversized review, and stays up", async () => {
    const secret = await client.get(ref(KIND.secret, "vpa-coordinator", "aks-platform-system"));
    const target = {
      host: "127.0.0.1",
      port: sandbox.record.coordinator.webhook,
      path: "/review",
      method: "POST",
      ca: atob(secret.data["tls.crt"]),
    };
    const post = (body) =>
      new Promise((resolve, reject) => {
        request(target, async (response) => resolve(`${response.statusCode} ${await text(response)}`))
          .on("error", reject)
          .end(body);
      });
    assert.match(await post("{not json"), /^400 The body is not JSON/);
    for (const body of ["null", "[]", '{"request":{"uid":1}}'])
      assert.match(await post(body), /^400 The body is not an AdmissionReview/);
    assert.match(await post("x".repeat(5 * 2 ** 20)), /^413 /);
    const brokenResize = {
      uid: "u",
      name: "n",
      namespace: "n",
      subResource: "resize",
      userInfo: { username: "system:serviceaccount:kube-system:vpa-updater" },
      oldObject: {},
    };
    assert.match(await post(JSON.stringify({ request: brokenResize })), /^200 .*"allowed":false/);
    assert.ok((await fromCoordinator(sandbox, "/readyz")).ok);
  });

  describe("the requirement's emergency command", () => {
    const BREAKER = /^403 .*vpa-circuit-breaker.*circuit breaker is open/;
    const seesBreaker = (open) =>
      waitFor(`the breaker policy to see ${open}`, async () => BREAKER.test(await dryEvict(updater, spare)) === open);

    it("stops VPA, and only VPA, with the coordinator down", async () => {
      await scaleCoordinator(sandbox, 0);
      await stopCommand();
      await seesBreaker(true);
      assert.equal(await dryEvict(client, spare), "allowed");
    });

    it("outlasts `pulumi up --refresh`, and works again after its policy was deleted and recreated", async () => {
      for (const kind of ["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"]) {
        await client.send({
          method: "DELETE",
          path: collectionPath({ apiVersion: "admissionregistration.k8s.io/v1", kind }),
          query: { labelSelector: "category=VPA-NAP" },
        });
      }
      await seesBreaker(false);
      await up(sandbox, "--refresh");
      await waitForAdmission(client);
      await seesBreaker(true);
      await scaleCoordinator(sandbox, 1);
      await closeBreaker();
      await stopCommand();
      await seesBreaker(true);
    });

    it("lets an administrator drain with its ConfigMap missing", async () => {
      await client.delete(SWITCHES);
      await seesBreaker(false);
      const kubectl = (...args) => execa("kubectl", [...args, spare.spec.nodeName], { env: sandbox.env });
      await kubectl("drain", "--ignore-daemonsets", "--pod-selector=app=app-0");
      // Until the replacement is bound, an uncordoned node could take it back.
      const [replacement] = await readyPods(client, "spare", 1);
      await kubectl("uncordon");
      assert.notEqual(replacement.spec.nodeName, spare.spec.nodeName);
      await client.create(SWITCHES);
    });
  });
});
