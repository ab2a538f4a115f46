import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { KubeClient } from "../../kube/client.ts";
import { waitFor } from "../../kube/wait.ts";
import { reservePort } from "../../local/ports.ts";
import { scratchFolder } from "../../local/process.ts";
import { isReady } from "../../model/kubernetes/pods.ts";
import { runCoordinatorPod } from "../../sandbox/coordinator-pod.ts";
import { runKubelet } from "../../sandbox/kubelet.ts";
import { container, pod } from "../support/objects.ts";
import { apiServer } from "../support/plane.ts";
import { addNamespace } from "../support/sandbox.ts";

const NAMESPACE = "aks-platform-system";
const PATIENCE = { timeoutMs: 20_000 };

/** Answers with its process id, and dies after answering /exit. */
const PROGRAM = `require("node:http")
  .createServer(({ url }, response) => response.end(String(process.pid), () => url === "/exit" && process.exit(1)))
  .listen(process.env.METRICS_PORT, process.env.LISTEN_ADDRESS)`;

/** A client that loses the first request of each of these methods. */
function losingFirst(client, methods) {
  const flaky = new KubeClient(client.connection);
  flaky.send = (call) =>
    methods.delete(call.method) ? Promise.reject(new Error("lost on purpose")) : client.send(call);
  return flaky;
}

async function isTaken({ number }) {
  const rival = createServer().listen(number, "127.0.0.1");
  const error = await once(rival, "listening").then(
    () => void rival.close(),
    (refusal) => refusal,
  );
  return error?.code === "EADDRINUSE";
}

describe("the pods of a sandbox", () => {
  let plane;
  let stopping;
  let stopProcess;
  let ports;

  const coordinatorPod = pod("coordinator", {
    namespace: NAMESPACE,
    labels: { "app.kubernetes.io/name": "vpa-coordinator" },
    nodeName: "any",
    containers: [container({}, { command: ["node", "--eval", PROGRAM] })],
  });
  const ask = (path) =>
    fetch(`http://127.0.0.1:${ports.metrics.number}${path}`).then(
      (answer) => answer.ok && answer.text(),
      () => false,
    );
  const processId = () => waitFor("the process", () => ask("/"), PATIENCE);
  const runCoordinator = async (client = plane.client) => {
    runKubelet(plane.client, stopping.signal);
    stopProcess = runCoordinatorPod({ access: plane.access, dir: scratchFolder(), client }, ports, stopping.signal);
    await plane.client.create(coordinatorPod);
    return processId();
  };

  beforeEach(async () => {
    plane = await apiServer();
    await addNamespace(plane.client, NAMESPACE);
    stopping = new AbortController();
    ports = { webhook: await reservePort(), metrics: await reservePort() };
  });
  afterEach(async () => {
    stopping.abort();
    await stopProcess?.();
    await plane.client.delete(coordinatorPod, { gracePeriodSeconds: 0 });
  });

  it("turn ready and go, though the kubelet's first request for each is lost", async () => {
    const lost = new Set(["PATCH", "DELETE"]);
    runKubelet(losingFirst(plane.client, lost), stopping.signal);
    const bound = await plane.client.create(pod("bound", { namespace: NAMESPACE, nodeName: "any" }));
    await waitFor("it to be ready", async () => isReady(await plane.client.get(bound)), PATIENCE);
    await plane.client.delete(bound);
    await waitFor("it to go", async () => !(await plane.client.get(bound)), PATIENCE);
    assert.equal(lost.size, 0);
  });

  it("get the coordinator's process after a start that failed", async () => {
    const lost = new Set(["POST"]);
    assert.match(await runCoordinator(losingFirst(plane.client, lost)), /^\d+$/);
    assert.equal(lost.size, 0);
  });

  it("get a new process when the coordinator's dies", async () => {
    const first = await runCoordinator();
    assert.equal(await ask("/exit"), first);
    await waitFor("another process", async () => (await processId()) !== first, PATIENCE);
  });

  it("keep the coordinator's ports from other programs while it is away", async () => {
    assert.deepEqual([await isTaken(ports.webhook), await isTaken(ports.metrics)], [true, true]);
    await runCoordinator();
    stopping.abort();
    await stopProcess();
    assert.deepEqual([await isTaken(ports.webhook), await isTaken(ports.metrics)], [true, true]);
  });
});
