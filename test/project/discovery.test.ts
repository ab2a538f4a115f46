import assert from "node:assert/strict";
import { pluralOf } from "../../kube/paths.ts";
import { apiServer } from "../support/plane.ts";

describe("a kind's path", () => {
  it("is the one that the API server serves, for every kind", async () => {
    const { client } = await apiServer();
    const { groups } = await client.send({ path: "/apis" });
    const paths = ["/api/v1", ...groups.map(({ preferredVersion }) => `/apis/${preferredVersion.groupVersion}`)];
    const lists = await Promise.all(paths.map((path) => client.send({ path })));
    const served = lists.flatMap(({ resources }) => resources).filter(({ name }) => !name.includes("/"));
    assert.ok(served.length > 50);
    assert.deepEqual(
      served.map(({ kind }) => pluralOf(kind)),
      served.map(({ name }) => name),
    );
  });
});
