import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createProgram } from "../../cli/program.ts";
import { packageFile } from "../../local/package-files.ts";
import { alertGroups, annotationsOf } from "../../manifests/monitoring/alerts.ts";
import { parseStack } from "../../model/stack/parse-stack.ts";
import { fromYaml } from "../../model/yaml.ts";
import { stackPolicies } from "../../policies/index.ts";
import { GENERATED_PAGES, regenerated } from "../../scripts/reference.ts";
import { PAGES } from "../../scripts/worked-examples.ts";
import { configOf, merged, shipped, stackOf } from "../support/stacks.ts";

const STACK = stackOf(shipped("examples/nap/Pulumi.nap.yaml"));
const read = (page) => readFileSync(packageFile(page), "utf8");

const blocksOf = (language) =>
  PAGES.flatMap((page) => read(page).split(`\`\`\`${language}\n`).slice(1)).map((rest) => rest.split(/^ *```/m)[0]);

function assertLeadsSomewhere(link) {
  const [page, anchor] = link.split("#");
  assert.ok(existsSync(packageFile(page)), link);
  if (!anchor) return;
  const anchors = [...read(page).matchAll(/^#+ (.+)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
  assert.ok(anchors.includes(anchor), link);
}

describe("the manual", () => {
  for (const [page, generate] of Object.entries(GENERATED_PAGES)) {
    it(`has a current ${page}`, () =>
      assert.equal(read(page), regenerated(read(page), generate), "Run `npm run docs`."));
  }

  it("has a runbook section where each alert points", () => {
    for (const alert of alertGroups(STACK).flatMap(({ alerts }) => alerts))
      assertLeadsSomewhere(annotationsOf(STACK, alert).runbook_url);
  });

  it("names every policy", () => {
    const text = read("docs/policies.md") + read("docs/vpa.md");
    assert.deepEqual(
      stackPolicies(STACK)
        .map(({ name }) => name)
        .filter((name) => !text.includes(`\`${name}\``)),
      [],
    );
  });

  it("uses only commands and flags that exist", () => {
    const lines = blocksOf("sh").flatMap((block) => [...block.matchAll(/(?:aks-platform|cli --) ([a-z].*)/g)]);
    assert.ok(lines.length > 20);
    for (const [line, rest] of lines) {
      const words = rest.replace(/ [|>#].*/, "").split(" ");
      const under = (parent, word) => parent.commands.find((child) => child.name() === word);
      const command = words.reduce((parent, word) => under(parent, word) ?? parent, createProgram());
      const flags = command.options.flatMap(({ short, long }) => [short, long]);
      const unknown = words.filter((word) => /^--?[a-z]/.test(word) && !flags.includes(word));
      assert.deepEqual([command.commands, unknown], [[], []], line);
    }
  });

  it("shows only settings that a stack file takes", () => {
    const excerpts = blocksOf("yaml").map((block) => fromYaml(block));
    assert.ok(excerpts.length > 5);
    const around = configOf(shipped("prod"));
    for (const excerpt of excerpts) assert.doesNotThrow(() => parseStack(excerpt.config ?? merged(around, excerpt)));
  });

  it("shows the policy and the test that the package's own test runs", () => {
    for (const file of ["examples/shop/policies/index.ts", "templates/project/policies/index.test.ts"])
      assert.ok(blocksOf("ts").includes(read(file)), file);
  });

  it("has no dead link", () => {
    for (const page of PAGES) {
      for (const [, link] of read(page).matchAll(/\]\((?!https:)([^)]+)\)/g))
        assertLeadsSomewhere(link.startsWith("#") ? page + link : join(dirname(page), link));
    }
  });
});
