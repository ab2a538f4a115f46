import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { KIND } from "../../kube/paths.ts";
import { waitFor } from "../../kube/wait.ts";
import { ControlPlane } from "../../local/control-plane.ts";
import { scratchFolder } from "../../local/process.ts";
import { startCliFromSources } from "../support/cli.ts";
import { killServer, onLinux, processesUsing } from "../support/processes.ts";

describe("an interrupted demo", () => {
  for (const signal of ["SIGINT", "SIGKILL"]) {
    it(`leaves no process and no folder after ${signal}`, async () => {
      const temporary = scratchFolder();
      const demo = startCliFromSources(["demo"], { env: { TMPDIR: temporary }, stdio: "ignore" });
      await waitFor("Pulumi to run", () => processesUsing(temporary).some((line) => line.includes("pulumi up")));
      demo.kill(signal);
      await demo;
      await waitFor(
        () => `${processesUsing(temporary)} to end`,
        () => processesUsing(temporary).length === 0,
        { timeoutMs: 30_000 },
      );
      const left = () => readdirSync(temporary).filter((name) => name.startsWith("aks-platform"));
      await waitFor(
        () => `${left()} to go`,
        () => left().length === 0,
        { timeoutMs: 30_000 },
      );
    });
  }
});

describe("a control plane whose etcd dies", () => {
  onLinux("fails a request and a wait with etcd's last words", async () => {
    const plane = await ControlPlane.start(scratchFolder());
    try {
      const waiting = assert.rejects(plane.whileRunning(new Promise(() => undefined)), /etcd stopped/);
      killServer(plane.dir, "etcd");
      await assert.rejects(plane.client.list(KIND.pod), /etcd stopped. It was killed.*Its last words/);
      await waiting;
    } finally {
      await plane.stop();
    }
  });
});
