import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { readStackYaml } from "../../model/stack/stack-yaml.ts";
import { withNodeCount, withSuccessors } from "../../operations/rotate/edit.ts";

const next = { name: "next", vmSize: "Standard_D8ds_v5", nodes: 2 };
const file = (...lines) => ["config:", "  aks-platform:pools:", ...lines.map((line) => `    ${line}`), ""].join("\n");
const pools = (text) => readStackYaml(text, "test")["aks-platform:pools"] as Record<string, Record<string, unknown>>;

describe("editing a stack file's pools", () => {
  it("changes one line of the production file and adds one", () => {
    const text = readFileSync("Pulumi.prod.yaml", "utf8");
    const line = "    platform: { role: platform, vmSize: Standard_D8ds_v5, nodes: 3, maxSurge: 1";
    const added = '    next: { role: platform, vmSize: Standard_D8ds_v5, nodes: 2, maxSurge: 1, zones: ["1"] }';
    assert.equal(
      withSuccessors(text, "platform", [{ ...next, zones: ["1"] }]),
      text.replace(`${line} }`, `${line}, state: draining }\n${added}`),
    );
  });

  it("follows a block's style, and keeps comments, spellings and line ends", () => {
    const old = ["apps: # ours", "    role: apps", "    vmSize: A # cheap", "    labels:", "        v: 1.10 # text"];
    const rest = ["# the other", "spot: { role: spot }"];
    const added = [
      "next:",
      "    role: apps",
      "    vmSize: Standard_D8ds_v5",
      "    labels: { v: 1.10 }",
      "    nodes: 2",
    ];
    for (const end of ["\n", "\r\n"])
      assert.equal(
        withSuccessors(`\ufeff${file(...old, ...rest)}`.replaceAll("\n", end), "apps", [next]),
        `\ufeff${file(...old, "    state: draining", ...added, ...rest)}`.replaceAll("\n", end),
      );
  });

  it("adds several in order, without the keys that belong to the old pool", () => {
    const text = file("apps: { role: apps, state: active, import: true, taints: [] } # last").trimEnd();
    const edited = pools(withSuccessors(text, "apps", [next, { ...next, name: "more", settings: { taints: null } }]));
    assert.deepEqual(Object.keys(edited), ["apps", "next", "more"]);
    assert.deepEqual(edited.more, { role: "apps", vmSize: next.vmSize, nodes: 2 });
    assert.equal(edited.apps.state, "draining");
  });

  const layouts = {
    "an anchor that others copy": file("apps: &a", "  role: apps", "b: *a", "c: { <<: *a, nodes: 1 }"),
    "an alias": file("b: &a { role: apps }", "apps: *a"),
    "a merge": file("<<: { apps: { role: apps }, b: { role: apps } }"),
    "an alias for all pools": "x: &p { apps: { role: apps }, b: { role: apps } }\nconfig:\n  aks-platform:pools: *p\n",
    "braces over lines": file("apps: {", "  role: apps, # why", "  nodes: 1 # few", "}", "b: { role: apps }"),
    "a list at its key's depth": file("apps:", "  role: apps", "  zones:", '  - "1"', "b: { role: apps }"),
    "a second document": `${file("apps: { role: apps }", "b: { role: apps }")}---\nconfig: {}\n`,
    JSON: JSON.stringify(
      { config: { "aks-platform:pools": { apps: { role: "apps" }, b: { role: "apps" } } } },
      null,
      2,
    ),
  };
  for (const [layout, text] of Object.entries(layouts))
    it(`drains only the one pool in a file with ${layout}`, () => {
      const edited = withSuccessors(text, "apps", [next]);
      const draining = Object.entries(pools(edited)).filter(([, { state }]) => state === "draining");
      assert.deepEqual(Object.keys(Object.fromEntries(draining)), ["apps"]);
      assert.equal(pools(edited).next.role, "apps");
      assert.deepEqual(edited.match(/#.*/g), text.match(/#.*/g));
    });

  it("edits pools that are written as JSON text", () => {
    const edited = withNodeCount(`config:\n  aks-platform:pools: '{"apps":{"nodes":1}}' # set\n`, "apps", 2);
    assert.equal(edited, 'config:\n  aks-platform:pools: "{\\"apps\\":{\\"nodes\\":2}}" # set\n');
  });

  it("sets a count or a range, and loses no comment", () => {
    const range = file("apps:", "  nodes:", "    min: 1 # floor", "    max: 3 # ceiling", "  role: apps");
    assert.equal(withNodeCount(range, "apps", { min: 2, max: 3 }), range.replace("min: 1", "min: 2"));
    assert.equal(withNodeCount(range, "apps", 4), file("apps:", "  nodes: 4 # ceiling", "  # floor", "  role: apps"));
    assert.equal(
      withNodeCount(file("apps: { nodes: 3 } # few"), "apps", { min: 1, max: 4 }),
      file("apps: { nodes: { min: 1, max: 4 } } # few"),
    );
    const shared = pools(withNodeCount(file("apps: { nodes: &n 3 }", "b: { nodes: *n }"), "apps", 5));
    assert.deepEqual(shared, { apps: { nodes: 5 }, b: { nodes: 3 } });
  });

  it("refuses an unknown pool, a name that is taken, and an edit that would reach other settings", () => {
    const text = file("apps: { nodes: &n 3 }");
    assert.throws(() => withNodeCount(text, "constructor", 1), /has no pool constructor/);
    assert.throws(() => withSuccessors(text, "apps", [{ ...next, name: "apps" }]), /already has a pool apps/);
    assert.throws(
      () => withNodeCount(`${text}  aks-platform:kyverno: { replicas: *n }\n`, "apps", 5),
      /by hand:\n {2}apps: \{ nodes: 5 \}/,
    );
  });
});
