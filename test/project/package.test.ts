import assert from "node:assert/strict";
import { cpSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { packageFile } from "../../local/package-files.ts";
import { scratchFolder } from "../../local/process.ts";
import { processesUsing } from "../support/processes.ts";

const RUN_WITH_MOCKS = `
const pulumi = require("@pulumi/pulumi");
pulumi.runtime.setAllConfig({ "project:kubeconfig": "none" });
const newResource = ({ type, name, inputs }) => console.log(type, name) ?? { id: name, state: inputs };
pulumi.runtime.setMocks({ newResource, call: () => ({}) }).then(() => require("./index.js"));`;

describe("the packed package, installed in an empty folder", function () {
  this.timeout(900_000);
  const [cwd, temporary] = [scratchFolder(), scratchFolder()];
  const run = (program, ...args) => execa(program, args, { cwd, preferLocal: true, env: { TMPDIR: temporary } });

  before(async () => {
    await execa("npm", ["pack", "--pack-destination", cwd], { cwd: packageFile(".") });
    const [tarball] = readdirSync(cwd);
    writeFileSync(join(cwd, "package.json"), '{ "private": true }');
    await run("npm", "install", "--prefer-offline", "--no-audit", "--no-fund", `./${tarball}`);
  });

  it("runs the demo, and leaves no process", async () => {
    const { workloads, findings } = JSON.parse((await run("aks-platform", "demo", "--format", "json")).stdout);
    assert.deepEqual(
      workloads.map(({ pools }) => pools.join()),
      ["platform", "platform", "spot", "apps", "gpu"],
    );
    assert.deepEqual(
      [Object.values(workloads[3].zones), findings.map(({ rule, name }) => `${rule} ${name}`)],
      [[2, 2, 2], ["refused intruder"]],
    );
    assert.deepEqual(processesUsing(temporary), []);
  });

  it("gives another Pulumi program its components and their types", async () => {
    cpSync(join(cwd, "node_modules/aks-platform/examples/existing-cluster/index.ts"), join(cwd, "index.ts"));
    writeFileSync(
      join(cwd, "wrong.ts"),
      'import type { Policy } from "aks-platform";\n// @ts-expect-error\nexport const wrong: Policy = { type: "none" };\n',
    );
    await run(
      process.execPath,
      packageFile("node_modules/typescript/bin/tsc"),
      "--strict",
      "--skipLibCheck",
      "--module",
      "nodenext",
      "index.ts",
      "wrong.ts",
    );
    const { stdout } = await run(process.execPath, "-e", RUN_WITH_MOCKS);
    assert.match(stdout, /helm.sh\/v3:Release kyverno[\s\S]*ValidatingAdmissionPolicy policies\/guard-pod-pools-audit/);
    assert.doesNotMatch(stdout, /azure-native/);
  });
});
