import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { KIND } from "../../kube/paths.ts";
import { waitFor } from "../../kube/wait.ts";
import { ControlPlane } from "../../local/control-plane.ts";
import { scratchFolder } from "../../local/process.ts";
import { fromYaml, toYaml } from "../../model/yaml.ts";
import { startCli } from "../support/cli.ts";
import { processesUsing } from "../support/processes.ts";
import { emptySandbox } from "../support/sandbox.ts";

describe("an interrupted demo", () => {
  for (const signal of ["SIGINT", "SIGKILL"]) {
    it(`leaves no process and no folder after ${signal}`, async () => {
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
      const left = () => readdirSync(temporary).filter((name) => name.startsWith("aks-platform"));
      await waitFor(
        () => `${left()} to go`,
        () => left().length === 0,
        { timeoutMs: 30_000 },
      );
    });
  }
});

/** Kills the server of this name that works in a test's own folder. */
function killServer(dir, name) {
  const isIt = (pid) => {
    try {
      return readlinkSync(`/proc/${pid}/cwd`) === dir && readlinkSync(`/proc/${pid}/exe`).endsWith(`/${name}`);
    } catch {
      return false;
    }
  };
  process.kill(Number(readdirSync("/proc").filter(Number).find(isIt)), "SIGKILL");
}

const onLinux = process.platform === "linux" ? it : it.skip;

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

describe("a sandbox's `pulumi up`", function () {
  this.timeout(60_000);
  let sandbox;
  before(async () => {
    sandbox = await emptySandbox();
  });
  after(() => sandbox?.stop());

  function up(body) {
    const [project, main] = [join(sandbox.dir, "project/Pulumi.yaml"), join(sandbox.dir, "project/program.cjs")];
    const sdk = JSON.stringify(createRequire(import.meta.url).resolve("@pulumi/pulumi"));
    writeFileSync(main, `const pulumi = require(${sdk}); ${body}`);
    writeFileSync(project, toYaml({ ...fromYaml(readFileSync(project, "utf8")), main }));
    return sandbox.pulumi("up", "--yes", "--skip-preview");
  }

  const RESOURCE = 'const a = new pulumi.ComponentResource("a:b:C", "a");';
  const programs = {
    "throws as it loads": ['throw new Error("boom");', /boom/],
    "throws later, with a timer still running": [
      `${RESOURCE} setInterval(() => {}, 1000); a.urn.apply(() => { throw new Error("boom"); });`,
      /boom/,
    ],
    "is killed": [`${RESOURCE} a.urn.apply(() => process.kill(process.pid, "SIGKILL"));`, /killed by SIGKILL/],
  };
  for (const [title, [body, message]] of Object.entries(programs)) {
    it(`ends when the program ${title}`, async () => {
      const { failed, output } = await up(body);
      assert.ok(failed, output);
      assert.match(output, message);
    });
  }

  onLinux("ends with the API server's last words when that dies", async () => {
    const started = join(sandbox.dir, "started");
    const running = up(`require("fs").writeFileSync(${JSON.stringify(started)}, ""); setInterval(() => {}, 1000);`);
    await waitFor("the program to run", () => existsSync(started));
    killServer(join(sandbox.dir, "control-plane"), "kube-apiserver");
    assert.match((await running).output, /kube-apiserver stopped.*Its last words/);
  });
});
