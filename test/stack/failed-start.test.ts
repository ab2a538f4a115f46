import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { freePort } from "../../local/ports.ts";
import { scratchFolder } from "../../local/process.ts";
import { waitForCoordinator } from "../../sandbox/deploy.ts";
import { apiServer } from "../support/plane.ts";

describe("a coordinator that never turns ready", () => {
  async function failure(log) {
    const [{ client }, dir] = [await apiServer(), scratchFolder()];
    mkdirSync(join(dir, "control-plane"));
    if (log) writeFileSync(join(dir, "control-plane", "vpa-coordinator.log"), log);
    const sandbox = { dir, client, record: { coordinator: { metrics: await freePort() } } };
    return waitForCoordinator(sandbox, { timeoutMs: 1 }).catch(({ message }) => message);
  }

  it("has its log quoted, since the sandbox's folder may go", async () => {
    const message = await failure("Error: no rights\n    at main (coordinator.cjs:1:1)\n");
    assert.match(message, /coordinator to be ready.*\nError: no rights/s);
    assert.doesNotMatch(message, /\.log|\n\s+at /);
  });

  it("is said to have logged nothing, if it never ran", async () => {
    assert.match(await failure(), /It logged nothing/);
  });
});
