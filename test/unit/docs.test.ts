import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { packageFile } from "../../local/package-files.ts";
import { alertGroups, annotationsOf } from "../../manifests/monitoring/alerts.ts";
import { stackPolicies } from "../../policies/index.ts";
import { GENERATED_PAGES, regenerated } from "../../scripts/reference.ts";
import { shipped, stackOf } from "../support/stacks.ts";

const STACK = stackOf(shipped("examples/nap/Pulumi.nap.yaml"));
const read = (page) => readFileSync(packageFile(page), "utf8");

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

  it("has no dead link", () => {
    for (const page of ["README.md", ...readdirSync(packageFile("docs")).map((name) => `docs/${name}`)]) {
      for (const [, link] of read(page).matchAll(/\]\((?!https:)([^)]+)\)/g))
        assertLeadsSomewhere(link.startsWith("#") ? page + link : join(dirname(page), link));
    }
  });
});
