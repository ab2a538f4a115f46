import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "../../local/process.ts";
import { fromYaml } from "../../model/yaml.ts";
import { dependencyOn } from "../../operations/init/dependency.ts";
import { init } from "../../operations/init/init.ts";
import { loadStackFile } from "../../operations/stack-file.ts";
import { quietly } from "../support/cli.ts";

const SETTINGS = { name: "shop", location: "West Europe", poolLabel: "shop.example/pool" };
const initIn = (dir, settings = {}) =>
  init(dir, { ...SETTINGS, ...settings }, quietly, { url: "git+https://git.example/aks-platform.git" });

describe("init", () => {
  it("writes valid stacks with the given settings, and no word of another company", async () => {
    const dir = scratchFolder();
    const { data, findings } = await initIn(dir);
    const { stack } = loadStackFile(join(dir, "Pulumi.prod.yaml"));
    assert.deepEqual(
      [stack.cluster.name, stack.location, stack.poolLabel, stack.customPolicies.length, findings],
      ["shop-prod", "westeurope", "shop.example/pool", 1, []],
    );
    assert.deepEqual(
      data.files.filter((path) => /ameide|__[A-Z]|scripts\/install/i.test(readFileSync(join(dir, path), "utf8"))),
      [],
    );
  });

  it("writes a workflow that fetches prices before the plan, and goes on without them", async () => {
    const dir = scratchFolder();
    await initIn(dir);
    const { steps } = fromYaml(readFileSync(join(dir, ".github/workflows/plan.yml"), "utf8")).jobs.plan;
    const before = steps[steps.findIndex(({ name }) => name === "Plan") - 1];
    assert.deepEqual([before.run, before["continue-on-error"]], ['npm run -s cli -- cost --stack "$STACK"', true]);
  });

  it("asks for no zones in a region that has none, and keeps a name that YAML would misread", async () => {
    const dir = scratchFolder();
    await initIn(dir, { name: "null", location: "westus" });
    const { stack, warnings } = loadStackFile(join(dir, "Pulumi.dev.yaml"));
    assert.deepEqual([stack.pools.flatMap(({ zones }) => zones), warnings], [[], []]);
    assert.match(readFileSync(join(dir, "Pulumi.yaml"), "utf8"), /^name: ["']null["']$/m);
  });

  it("writes nothing if a file is in the way, or a flag is wrong", async () => {
    const dir = scratchFolder();
    writeFileSync(join(dir, "policies"), "mine");
    await assert.rejects(initIn(dir), /policies exists, so nothing was written/);
    await assert.rejects(initIn(dir, { name: "My Shop", poolLabel: "a b" }), /--name.*\n--pool-label/);
    await assert.rejects(initIn(dir, { poolLabel: "kubernetes.azure.com/pool" }), /poolLabel/);
    assert.deepEqual(readdirSync(dir), ["policies"]);
  });

  it("depends on the git URL that it was installed from, less any login", () => {
    const modules = join(scratchFolder(), "node_modules");
    const resolved = "git+https://me:token@git.example/aks-platform.git#abc";
    mkdirSync(modules);
    writeFileSync(
      join(modules, ".package-lock.json"),
      JSON.stringify({ packages: { "node_modules/aks-platform": { resolved } } }),
    );
    assert.deepEqual(dependencyOn(join(modules, "aks-platform")), {
      url: "git+https://git.example/aks-platform.git#abc",
    });
  });
});
