import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { connectWithToken } from "../../kube/connect.ts";
import { KIND, ref } from "../../kube/paths.ts";
import { withHttpsServer } from "../support/https.ts";

const POD = ref(KIND.pod, "web", "shop");

/** What `ask` comes to, and the bodies that arrived, at a server that first answers 429 a number of times. */
function whenBusy(refusals, retryAfter, ask) {
  const bodies = [];
  const listener = async (request, response) => {
    bodies.push(await text(request));
    if (bodies.length > refusals) response.end(JSON.stringify(POD));
    else
      response.writeHead(429, retryAfter ? { "retry-after": retryAfter } : {}).end('{"message":"Too many requests"}');
  };
  return withHttpsServer(listener, async (access) => {
    const outcome = await ask(connectWithToken(access)).then(
      () => "done",
      ({ status }) => status,
    );
    return [outcome, bodies];
  });
}

describe("a busy API server", () => {
  const patch = (client) => client.patch(POD, { a: 1 });

  it("is asked again, with the same body", async () => {
    assert.deepEqual(await whenBusy(2, "0", patch), ["done", Array(3).fill('{"a":1}')]);
  });

  it("is left alone for as long as it asks", async () => {
    const start = performance.now();
    assert.equal((await whenBusy(1, "1", (client) => client.get(POD)))[0], "done");
    assert.ok(performance.now() - start >= 990);
  });

  it("is asked again until its mutating policies know a new kind, and not for another 503", async () => {
    const delay =
      "There can be a delay between when CustomResourceDefinitions are created and when they are available.";
    const answers = [...Array(5).fill(delay), "etcd is down"];
    const listener = (_, response) => response.writeHead(503).end(JSON.stringify({ message: answers.shift() }));
    await withHttpsServer(listener, (access) => assert.rejects(patch(connectWithToken(access)), /etcd is down/));
  });

  const givingUp = {
    "after a few tries": [5, "0", patch],
    "at once if it asks for a long wait": [1, "3600", patch],
    "at once on an eviction, where 429 is a budget's answer": [1, "0", (client) => client.evict(POD)],
    "at once on a change that a webhook refused, which names no wait": [1, undefined, patch],
    "at once by a client that cannot wait": [1, "0", (client) => patch(client.withoutRetries())],
  };
  for (const [title, [tries, retryAfter, ask]] of Object.entries(givingUp)) {
    it(`is given up ${title}`, async () => {
      const [outcome, bodies] = await whenBusy(Number.POSITIVE_INFINITY, retryAfter, ask);
      assert.deepEqual([outcome, bodies.length], [429, tries]);
    });
  }
});
