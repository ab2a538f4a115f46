import assert from "node:assert/strict";
import { rollsOut, Sightings } from "../../rehearsal/chance/sightings.ts";

const failing = (when) => (trial) => new Set(when(trial) ? ["web"] : []);

async function isBlamed(withChange, without) {
  const sightings = new Sightings();
  while (sightings.trials < 24) sightings.add(failing(withChange)(sightings.trials));
  return (await sightings.rarerIn(96, failing(without))).has("web");
}

describe("blame for a failure in trials", () => {
  const every = (period) => (trial) => trial % period === 0;

  it("goes to a change that makes it more than three times as frequent", async () => {
    assert.deepEqual([await isBlamed(every(1), every(5)), await isBlamed(every(1), every(2))], [true, false]);
  });

  it("goes to a change after which plain restarts do what took a rollout before", async () => {
    const alsoOnce = (trial) => rollsOut(trial) || trial === 0;
    assert.deepEqual([await isBlamed(alsoOnce, rollsOut), await isBlamed(rollsOut, rollsOut)], [true, false]);
  });
});
