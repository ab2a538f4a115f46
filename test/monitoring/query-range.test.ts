import assert from "node:assert/strict";
import { alertGroups } from "../../manifests/monitoring/alerts.ts";
import { dashboardJson } from "../../manifests/monitoring/dashboard.ts";
import { rolloutCriteria } from "../../manifests/monitoring/gates.ts";
import { shipped, stackOf } from "../support/stacks.ts";

const STACK = stackOf(shipped("examples/nap/Pulumi.nap.yaml"));
const DAYS = { s: 1 / 86_400, m: 1 / 1440, h: 1 / 24, d: 1, w: 7, y: 365 };

/** How many days a query reaches back: a range or an offset adds to those within what it follows. */
function reachOf(query) {
  // For each open bracket, the reach of every term in it so far.
  const levels = [[0]];
  for (const [token, amount, unit] of query.matchAll(/\{[^}]*\}|(?:\[|offset )(\d+)(\w)(?::\w+)?|[()]|\w+/g)) {
    if (token === "(") levels.push([0]);
    else if (token === ")") levels.at(-2).push(Math.max(...levels.pop()));
    else levels.at(-1).push(amount ? levels.at(-1).pop() + amount * DAYS[unit] : 0);
  }
  return Math.max(...levels[0]);
}

describe("every alert, gate and panel", () => {
  it("reaches back less than the 32 days that Azure allows", () => {
    assert.equal(reachOf('max_over_time(rate(up{a="(b"}[1d] offset 2d)[4d:1h]) + up offset 5d'), 7);
    const criteria = [0, 1, 2, 3].flatMap((phase) => Object.values(rolloutCriteria(STACK, phase)).flat());
    const queries = [
      ...alertGroups(STACK).flatMap(({ alerts }) => alerts.map(({ expression }) => expression)),
      ...criteria.flatMap(({ query }) => query ?? []),
      ...JSON.parse(dashboardJson(STACK)).panels.flatMap(({ targets = [] }) => targets.map(({ expr }) => expr)),
    ];
    assert.deepEqual(
      queries.filter((query) => !(reachOf(query) < 32)),
      [],
    );
  });
});
