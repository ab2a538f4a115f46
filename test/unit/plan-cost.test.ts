import assert from "node:assert/strict";
import { agentPoolProperties } from "../../model/azure/agent-pool.ts";
import { Snapshot } from "../../model/kubernetes/snapshot.ts";
import { seekPrices, withCost } from "../../operations/cost/plan-cost.ts";
import { result } from "../../operations/result.ts";
import { tempFile } from "../support/files.ts";
import { nodesOf } from "../support/objects.ts";
import { PRICE_CSV, pricesFrom } from "../support/prices.ts";
import { MINIMAL, SIZE, stackOf } from "../support/stacks.ts";

const BASE = stackOf(MINIMAL);
const NO_DIFF = { changes: [], errors: [] };

describe("a plan's line about cost", () => {
  let prices;
  before(async () => {
    prices = await pricesFrom(PRICE_CSV);
  });
  const planned = (edit, more = {}, data = {}) =>
    withCost(
      result({ summary: "", verdict: "fail", data }),
      { base: { stack: BASE }, head: { stack: stackOf(MINIMAL, edit) }, preview: NO_DIFF, ...more },
      prices,
    );
  const lineOf = (outcome) => outcome.notes[0].replace(/ Prices are in USD for westeurope, from .+ \(saved .*/, "");

  const old = { ...MINIMAL.pools.platform, state: "draining" };
  const lines = [
    [{ pools: { platform: { nodes: 5 } } }, "+292.00 USD a month."],
    [{ cluster: { tier: "Free" } }, "-73.00 USD a month."],
    [{ policy: { mode: "audit" } }, "no change."],
    [{ pools: { mine: { role: "apps", vmSize: SIZE, nodes: 2, import: true } } }, "no change."],
    [{ pools: { apps: { nodes: { max: 8 } } } }, "0.00 USD a month with the fewest nodes, and +292.00 with the most."],
    [
      { pools: { platform: old, next: { role: "platform", vmSize: "Standard_D4s_v5", nodes: 3 } } },
      "+279.00 USD a month. With platform drained and removed: -159.00 USD a month.",
    ],
    [
      { pools: { big: { role: "apps", vmSize: "Standard_D4s_v5", nodes: 1, osDiskSizeGB: 500 } } },
      "+73.00 USD a month. There is no price for P20 OS disks, so this is incomplete.",
    ],
  ];
  for (const [edit, line] of lines) it(`says ${line}`, () => assert.equal(lineOf(planned(edit)), `Cost: ${line}`));

  it("counts the nodes that a rehearsal made the autoscaler add", () => {
    const snapshot = new Snapshot(nodesOf(BASE, "apps", 4));
    const pools = [{ name: "apps", before: { nodes: 4 }, after: { nodes: 6 } }];
    const outcome = planned({ pools: { platform: { nodes: 2 } } }, { snapshot }, { pools });
    assert.deepEqual(outcome.data.cost.change, { min: -146, max: -146, now: 146 });
    assert.match(lineOf(outcome), /^Cost: \+146.00 USD a month as rehearsed, -146.00 with the fewest/);
  });

  it("claims no saving on nodes that are deallocated already", () => {
    const nodes = nodesOf(BASE, "apps", 6);
    for (const { spec } of nodes.slice(4))
      spec.taints = [{ key: "node.cloudprovider.kubernetes.io/shutdown", effect: "NoSchedule" }];
    const { data } = planned({ pools: { apps: { nodes: { max: 4 } } } }, { snapshot: new Snapshot(nodes) });
    assert.equal(data.cost.change.now, 0);
  });

  it("does not call a move to a size with no price a saving", () => {
    const { notes, notChecked, data, verdict } = planned({ pools: { apps: { vmSize: "Standard_E4ds_v5" } } });
    assert.deepEqual([notes, data.cost, verdict], [[], undefined, "fail"]);
    assert.match(notChecked[0], /no price for Standard_E4ds_v5/);
  });

  it("works from a preview alone", () => {
    const change = (op, kind, before, after = {}) => ({ op, kind, name: "x", before, after });
    const inputs = (name) => ({
      ...agentPoolProperties(
        BASE,
        BASE.pools.find((pool) => pool.name === name),
      ),
      agentPoolName: name,
    });
    const changes = [
      change("update", "ManagedCluster", { sku: { tier: "Free" } }),
      change("update", "AgentPool", inputs("apps")),
      change("delete", "AgentPool", inputs("platform")),
      change("create", "AgentPool", {}, { agentPoolName: "next" }),
    ];
    const pools = { platform: undefined, next: { role: "platform", vmSize: SIZE, nodes: 4 }, apps: { nodes: 3 } };
    const from = (...own) => planned({ pools }, { base: undefined, preview: { changes: own, errors: [] } });
    assert.deepEqual(from(...changes).data.cost.change, { min: 73 + 146, max: 73 - 2 * 146 });
    assert.equal(from(change("create", "ManagedCluster", {})).data.cost.change.min, 10 * 146 + 73);
    assert.match(from(change("update", "NodePool", {})).notChecked[0], /NAP pool.*--base/);
    assert.match(from(change("update", "AgentPool", {})).notChecked[0], /does not tell what pool x was/);
  });

  it("keeps the verdict, and names the cause, when a file of prices is bad", async () => {
    const why = await seekPrices("westeurope", [tempFile("prices.csv", "")]).found();
    const { verdict, notChecked } = withCost(result({ summary: "" }), {}, why);
    assert.equal(verdict, "pass");
    assert.match(notChecked[0], /^The change in cost\. .*prices.csv is empty/);
  });
});
