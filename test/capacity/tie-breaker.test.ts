import assert from "node:assert/strict";
import { MADE_UP_PRICES, mixedCluster } from "../../bench/mixed-cluster.ts";
import { loadPrices } from "../../operations/cost/prices.ts";
import { findOptimum } from "../../operations/optimize/optimize.ts";
import { placePods } from "../../rehearsal/changes/add-pods.ts";
import { withPrograms } from "../../rehearsal/programs/index.ts";
import { simulate } from "../../rehearsal/simulate.ts";
import { worldOf } from "../../rehearsal/world.ts";
import { quietly } from "../support/cli.ts";
import { tempFile } from "../support/files.ts";
import { nodes, pod } from "../support/objects.ts";
import { snapshotOf, viewOf } from "../support/views.ts";

const placesIn = ({ replicas }) => Object.fromEntries([...replicas].map(([id, { node }]) => [id, node]));

describe("a repeatable scheduler", () => {
  it("gives a tie to the first node, and lets any score outweigh that", async () => {
    const [hosts, size] = [nodes(120), { cpu: "100m", memory: "400Mi" }];
    const world = worldOf(
      snapshotOf(
        hosts,
        hosts.map((_, index) => pod(`pod-${index}`, size)),
      ),
    );
    const place = (programs) => simulate(programs, world, [placePods([...world.replicas.values()])]);
    const outcome = await withPrograms(world.snapshot, place, { isRepeatable: true });
    assert.deepEqual(
      Object.values(placesIn(outcome.world)),
      world.hosts.map(({ node }) => node.metadata.name),
    );
  });

  it("makes optimize put every pod in the same place in every run", async () => {
    const { nodes, pods } = mixedCluster(100);
    const prices = await loadPrices("westeurope", { prices: [tempFile("prices.csv", MADE_UP_PRICES)] });
    const run = async (objects) =>
      placesIn((await findOptimum(viewOf([nodes, objects]), prices, { sizes: ["D8s_v5", "E8s_v5"] }, quietly)).after);
    assert.deepEqual(await run(pods), await run(pods.toReversed()));
  });
});
