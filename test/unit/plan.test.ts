import assert from "node:assert/strict";
import { asMarkdown, markdownText } from "../../cli/formats/markdown.ts";
import { formatted } from "../../cli/output.ts";
import { plan } from "../../operations/plan/plan.ts";
import { readPreview } from "../../operations/pulumi-preview.ts";
import { result } from "../../operations/result.ts";
import { loadStackFile } from "../../operations/stack-file.ts";
import { errorRules, quietly } from "../support/cli.ts";
import { MINIMAL, stackFile } from "../support/stacks.ts";

const SUBSCRIPTION = "12345678-1234-1234-1234-123456789abc";
const urn = (kind, name) =>
  `urn:pulumi:prod::aks-platform::aks-platform:index:Parent$azure-native:containerservice:${kind}::${name}`;
const step = (op, kind, before, after) => ({
  op,
  urn: urn(kind, "apps"),
  oldState: { inputs: before },
  newState: { inputs: after },
});
const failure = (message) => ({ diagnostics: [{ severity: "error", message }] });
const planOf = (document) =>
  plan({ head: loadStackFile(stackFile(MINIMAL)), preview: readPreview(document, "preview.json") }, quietly);

describe("plan, on a real preview's JSON", () => {
  const cases = {
    "a replaced cluster": [
      {
        steps: ["create-replacement", "replace", "delete-replaced"].map((op) =>
          step(op, "ManagedCluster", { dnsPrefix: "a" }, { dnsPrefix: "b" }),
        ),
      },
      "cluster-replaced",
      /second stack/,
    ],
    "a replaced pool": [
      { steps: [step("replace", "AgentPool", { vmSize: "a" }, { vmSize: "b" })] },
      "pool-replaced",
      /`rotate \w+ --to NAME`.*same label, then retire/,
    ],
    "new maxPods": [
      { steps: [step("update", "AgentPool", { maxPods: 30 }, { maxPods: 50 })] },
      "create-only-change",
      /maxPods from 30 to 50/,
    ],
    "dropped zones": [
      { steps: [step("update", "AgentPool", { availabilityZones: ["1"] }, {})] },
      "create-only-change",
      /from 1 to none/,
    ],
    "a new disk": [
      { steps: [step("update", "AgentPool", { osDiskSizeGB: 128 }, { osDiskSizeGB: 256 })] },
      "create-only-change",
      /osDiskSizeGB/,
    ],
    "a deleted active pool": [
      { steps: [step("delete", "AgentPool", { tags: { "aks-platform-state": "active" } })] },
      "pool-not-drained",
      /state: draining/,
    ],
    "a protected pool": [
      failure(`resource "${urn("AgentPool", "apps")}" cannot be deleted\nbecause it is protected.`),
      "pool-not-drained",
      /Pool apps/,
    ],
    "the program's own refusal": [
      failure("error: Refused (pool-replaced, apps): Changing vmSize."),
      "pool-replaced",
      /^Changing vmSize/,
    ],
  };
  for (const [title, [document, rule, message]] of Object.entries(cases)) {
    it(`fails on ${title}`, async () => {
      const { verdict, findings } = await planOf(document);
      assert.deepEqual([verdict, findings.map((one) => one.rule)], ["fail", [rule]]);
      assert.match(findings[0].message, message);
    });
  }

  it("passes a resize, and says that the pods were not checked", async () => {
    const outcome = await planOf({
      steps: [
        step(
          "update",
          "AgentPool",
          { count: 3, availabilityZones: ["2", "1"] },
          { count: 4, availabilityZones: ["1", "2"] },
        ),
      ],
    });
    assert.deepEqual([outcome.verdict, /--from/.test(outcome.notChecked.join())], ["pass", true]);
  });

  it("does not pass a preview that failed, and prints no secret or subscription id", async () => {
    const subnet = (name) => ({ vnetSubnetID: `/subscriptions/${SUBSCRIPTION}/subnets/${name}` });
    const steps = [
      step("update", "Secret", { stringData: "hunter2" }, { stringData: "hunter3" }),
      step("create", "AgentPool", {}, subnet("a")),
    ];
    const failed = await planOf({ steps, ...failure(`AuthorizationFailed for ${SUBSCRIPTION}\nbody: hunter2`) });
    assert.deepEqual([failed.verdict, errorRules(failed)], ["unknown", ["preview-failed"]]);
    for (const outcome of [failed, await planOf({ steps: [step("update", "AgentPool", subnet("a"), subnet("b"))] })]) {
      for (const format of ["table", "markdown", "json"])
        assert.doesNotMatch(formatted(outcome, { format }), /hunter|12345678/);
    }
  });

  it("refuses a file that is no preview", () => {
    assert.throws(() => readPreview({ kind: "List" }, "dump.json"), /dump.json is not a Pulumi preview/);
  });
});

describe("a result in Markdown", () => {
  it("keeps a cluster's names as text", () => {
    assert.equal(
      markdownText("a|b\n<img> [x](y) `c` *d* @team #1 https://e"),
      "a\\|b &#60;img&#62; \\[x\\](y) \\`c\\` \\*d\\* @&#8288;team #&#8288;1 https:&#8288;//e",
    );
  });

  it("fits a GitHub comment however large it is, errors first", () => {
    const findings = Array.from({ length: 20_000 }, (_, index) => ({
      rule: `rule-${index % 9}`,
      severity: index % 9 === 8 ? "error" : "warning",
      name: `pod-${index}`,
      message: "<é".repeat(900),
    }));
    const text = asMarkdown(result({ summary: "Large.", findings }), true);
    assert.ok(Buffer.byteLength(text) < 65_000);
    assert.match(text, /^### ❌ FAIL: Large.\n\n\*\*error: rule-8 \(2222\)\*\*[\s\S]*pod-\d+[\s\S]*and \d+ more/);
  });
});
