import assert from "node:assert/strict";
import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { waitFor } from "../../kube/wait.ts";
import { packageFile } from "../../local/package-files.ts";
import { scratchFolder } from "../../local/process.ts";
import { fromYaml, toYaml } from "../../model/yaml.ts";
import { Sandbox } from "../../sandbox/sandbox.ts";
import { withSandbox } from "../../sandbox/throwaway.ts";
import { killServer, onLinux, processesUsing } from "../support/processes.ts";

const PRELUDE = `
import * as pulumi from "@pulumi/pulumi";
import { RandomString } from "@pulumi/random";
const word = (name, length = 4) => new RandomString(name, { length });
const fail = () => { throw new Error("no luck"); };
`;

function useProgram({ dir }, code) {
  const folder = scratchFolder();
  symlinkSync(packageFile("node_modules"), join(folder, "node_modules"));
  writeFileSync(join(folder, "package.json"), '{"type":"module"}');
  writeFileSync(join(folder, "index.ts"), PRELUDE + code);
  const file = join(dir, "project/Pulumi.yaml");
  writeFileSync(file, toYaml({ ...fromYaml(readFileSync(file, "utf8")), main: join(folder, "index.ts") }));
}

const UP = ["up", "--yes", "--skip-preview"];

const FAULTS = [
  ["throws while resources are on their way", 'word("a"); word("b"); fail();', /no luck/],
  ["throws in an input of a resource", 'word("d", word("c").result.apply(fail));', /no luck/],
  ["throws from a timer that goes on", "setInterval(fail, 1000);", /no luck/],
  ["is killed", 'word("f").result.apply(() => process.kill(process.pid, "SIGKILL"));', /SIGKILL/],
  ["does not compile", "const = 1;", /Expected identifier/],
];

describe("a sandbox whose program fails", () => {
  let sandbox;
  before(async () => {
    sandbox = await Sandbox.start(join(scratchFolder(), "sandbox"), "test", "diff-only");
  });
  after(() => sandbox.stop());

  for (const [fault, code, words] of FAULTS) {
    it(`ends the run and says why, if it ${fault}`, async () => {
      useProgram(sandbox, code);
      await assert.rejects(sandbox.pulumiOrThrow(...UP), words);
    });
  }

  onLinux("ends the run with the API server's last words, if that dies", async () => {
    const started = join(sandbox.dir, "started");
    useProgram(
      sandbox,
      `import { writeFileSync } from "node:fs"; writeFileSync(${JSON.stringify(started)}, ""); setInterval(() => {}, 1000);`,
    );
    const running = sandbox.pulumi(...UP);
    await waitFor("the program to run", () => existsSync(started));
    killServer(join(sandbox.dir, "control-plane"), "kube-apiserver");
    assert.match((await running).output, /kube-apiserver stopped.*Its last words/);
  });

  it("leaves no folder or process of a throwaway one, though the program keeps a timer", async () => {
    let folder;
    const work = (throwaway) => {
      folder = throwaway.dir;
      useProgram(throwaway, "setInterval(() => {}, 1000); fail();");
      return throwaway.pulumiOrThrow(...UP);
    };
    await assert.rejects(withSandbox("test", work, "diff-only"), /no luck/);
    assert.ok(!existsSync(folder));
    await waitFor(
      () => `${processesUsing(folder)} to end`,
      () => processesUsing(folder).length === 0,
    );
  });
});
