import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { execa } from "execa";
import { packageFile } from "../../local/package-files.ts";
import { toolPath } from "../../local/tools.ts";
import { fromYaml } from "../../model/yaml.ts";

const WORKFLOWS = readdirSync(packageFile(".github/workflows")).map((name) => `.github/workflows/${name}`);

describe("the GitHub workflows", () => {
  it("pass actionlint", async () => {
    const { stdout, exitCode } = await execa(await toolPath("actionlint"), WORKFLOWS, {
      cwd: packageFile("."),
      reject: false,
    });
    assert.deepEqual([stdout, exitCode], ["", 0]);
  });

  it("run the plan once, and keep its page", () => {
    const { steps } = fromYaml(readFileSync(packageFile(".github/workflows/plan.yml"), "utf8")).jobs.plan;
    const script = steps.flatMap(({ run }) => run ?? []).join("\n");
    assert.equal(script.match(/cli -- plan /g).length, 1);
    assert.match(script, /--html "plan-\$STACK\.html"/);
    assert.match(steps.at(-1).with.path, /^plan-.*matrix\.stack.*\.html$/m);
  });

  it("put no expression into a script, so that inputs reach the shell as data", () => {
    const scripts = [...WORKFLOWS, ".github/actions/sign-in/action.yml"]
      .map((path) => fromYaml(readFileSync(packageFile(path), "utf8")))
      .flatMap(({ jobs, runs }) => Object.values(jobs ?? { runs }))
      .flatMap(({ steps }) => steps.flatMap(({ run }) => run ?? []));
    assert.deepEqual([scripts.length > 5, scripts.filter((script) => script.includes("${{"))], [true, []]);
  });
});
