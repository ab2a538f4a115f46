import assert from "node:assert/strict";
import { Metrics } from "../../coordinator/metrics.ts";
import { Nodes } from "../../coordinator/nodes.ts";
import { KIND } from "../../kube/paths.ts";
import { waitFor } from "../../kube/wait.ts";
import { POOL } from "../support/objects.ts";
import { apiServer } from "../support/plane.ts";

// Karpenter's own words, on a Node unless they speak of a NodePool's budget.
const BLOCKS = [
  'Disruption is blocked through the "karpenter.sh/do-not-disrupt" annotation',
  'Pod has "karpenter.sh/do-not-disrupt" annotation (Pod=shop/web)',
  "Pdb prevents pod evictions (PodDisruptionBudget=[shop/web])",
  'Pdb "shop/web" prevents pod evictions',
  "Eviction does not support multiple PDBs (PodDisruptionBudget(s)=[shop/a shop/b])",
];
const PASSING = [
  "Node isn't initialized",
  "Node is deleting or marked for deletion",
  "Node is nominated for a pending pod",
  "Node doesn't have required label (label=karpenter.sh/nodepool)",
  "NodePool not found (NodePool=apps)",
];
const budgetFor = (reason) => `No allowed disruptions for disruption reason ${reason} due to blocking budget`;

describe("the coordinator's count of blocked nodes", () => {
  let client;
  let stopping;
  let made;

  const add = async (object) => made.push(await client.create(object));
  const addNode = (name, pool, annotations) =>
    add({ ...KIND.node, metadata: { name, labels: { "karpenter.sh/nodepool": pool }, annotations } });
  const addEvent = (kind, name, message) =>
    add({
      ...KIND.event,
      metadata: { name: `blocked-${made.length}`, namespace: "default" },
      reason: "DisruptionBlocked",
      involvedObject: { kind, name },
      message,
    });

  /** The events come in one list, so the first count above zero is the whole count. */
  async function count() {
    const settings = { nap: true, poolLabel: POOL };
    const nodes = new Nodes({ client, settings, clock: Date.now, metrics: new Metrics(), signal: stopping.signal });
    await nodes.nodes.ready;
    return waitFor("a blocked node", () => nodes.blockedCount(), { timeoutMs: 10_000 });
  }

  beforeEach(async () => {
    ({ client } = await apiServer());
    [stopping, made] = [new AbortController(), []];
  });
  afterEach(async () => {
    stopping.abort();
    await Promise.all(made.map((object) => client.delete(object)));
  });

  it("takes budgets and do-not-disrupt, and no node that is starting, going or awaiting a pod", async () => {
    for (const [index, message] of [...BLOCKS, ...PASSING].entries()) {
      await addNode(`nap-${index}`, "apps");
      await addEvent("Node", `nap-${index}`, message);
    }
    assert.equal(await count(), BLOCKS.length);
  });

  it("takes the nodes of a NodePool whose budget allows no consolidation, less those that the breaker holds", async () => {
    for (const name of ["frozen-0", "frozen-1"]) await addNode(name, "frozen");
    await addNode("held", "frozen", { "karpenter.sh/do-not-disrupt": "true", "aks-platform/held-by-breaker": "true" });
    await addNode("pinned-0", "pinned");
    await addEvent("NodePool", "frozen", budgetFor("Underutilized"));
    await addEvent("NodePool", "pinned", budgetFor("Drifted"));
    assert.equal(await count(), 2);
  });
});
