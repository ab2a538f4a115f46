import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { waitFor } from "../../kube/wait.ts";
import { scratchFolder } from "../../local/process.ts";
import { startCli } from "../support/cli.ts";
import { processesUsing } from "../support/processes.ts";

describe("an interrupted demo", () => {
  for (const signal of ["SIGINT", "SIGKILL"]) {
    it(`leaves no process or folder after ${signal}`, async () => {
      const temporary = scratchFolder();
      const demo = startCli(["demo"], { env: { TMPDIR: temporary }, stdio: "ignore" });
      await waitFor("Pulumi to run", () => processesUsing(temporary).some((line) => line.includes("pulumi up")));
      demo.kill(signal);
      await demo;
      await waitFor(
        () => `${processesUsing(temporary)} to end`,
        () => processesUsing(temporary).length === 0,
        { timeoutMs: 30_000 },
      );
      assert.deepEqual(
        readdirSync(temporary).filter((name) => name.startsWith("aks-platform")),
        [],
      );
    });
  }
});
