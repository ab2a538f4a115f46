import assert from "node:assert/strict";
import { cliJson, namesWithRule } from "../support/cli.ts";
import { dumpFile } from "../support/files.ts";
import { deployment, namespace, POOL, pod, workload } from "../support/objects.ts";
import { stackFile } from "../support/stacks.ts";
import { SETTINGS } from "./fixture.ts";

describe("explain", () => {
  it("says what each workload's pods get, from which rule, and where they can land", async () => {
    const manifest = dumpFile(
      namespace("cheap", { "workload-type": "spot" }),
      workload("CronJob", "nightly", { namespace: "cheap" }),
      { ...deployment("flexible", { labels: { "example.com/app": "flexible" } }), metadata: { name: "flexible" } },
      deployment("intruder", { nodeSelector: { [POOL]: "system" } }),
      deployment("giant", { cpu: "64" }),
      workload("DaemonSet", "agent"),
      pod("watched", { namespace: "trial", nodeSelector: { [POOL]: "gpu" }, tolerations: [{ operator: "Exists" }] }),
    );
    const result = await cliJson("explain", "--config", stackFile(SETTINGS), "-f", manifest, "-n", "thrifty");
    const pools = Object.fromEntries(result.workloads.map((one) => [one.name, one.pools]));
    assert.deepEqual(pools, {
      nightly: ["spot"],
      flexible: ["apps", "spot"],
      intruder: [],
      giant: [],
      agent: ["apps"],
      watched: ["gpu"],
    });
    assert.deepEqual(result.workloads[0].gets.slice(0, 3), [
      { rule: "place-pods", adds: `nodeSelector ${POOL}=spot` },
      { rule: "place-pods", adds: "toleration kubernetes.azure.com/scalesetpriority=spot:NoSchedule" },
      { rule: "spread-pods", adds: "spread over topology.kubernetes.io/zone (ScheduleAnyway)" },
    ]);
    assert.equal(result.workloads[1].gets.at(-1).adds, "spread over kubernetes.io/hostname (ScheduleAnyway)");
    assert.match(result.workloads[2].refusal, /^guard-workload-pools: Namespace shop may not use pool system/);
    assert.deepEqual(
      ["refused", "no-node", "audit"].map((rule) => namesWithRule(result, rule)),
      [["intruder"], ["giant"], ["watched"]],
    );
    assert.equal(result.exitCode, 1);
  });
});
