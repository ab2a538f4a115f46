import assert from "node:assert/strict";
import { managedSettings } from "../../components/cluster-settings.ts";
import { POOL } from "../support/objects.ts";
import { MINIMAL, stackOf } from "../support/stacks.ts";

describe("an adopted cluster's metrics", () => {
  const stack = stackOf(MINIMAL, { cluster: { adopted: {} }, monitoring: {} });
  const exported = (kubeStateMetrics) =>
    managedSettings(stack, { cluster: { azureMonitorProfile: { metrics: { enabled: true, kubeStateMetrics } } } })
      .azureMonitorProfile.metrics.kubeStateMetrics;

  for (const [live, wanted] of [
    ["", `nodes=[${POOL}]`],
    ["nodes=[]", `nodes=[${POOL}]`],
    ["pods=[app,team]", `pods=[app,team],nodes=[${POOL}]`],
    ["pods=[app],nodes=[rack]", `pods=[app],nodes=[rack,${POOL}]`],
    ["csinodes=[rack]", `csinodes=[rack],nodes=[${POOL}]`],
    ["nodes=[*]", "nodes=[*]"],
    ["*=[team]", `*=[team,${POOL}]`],
  ]) {
    it(`keep the labels in "${live}", and gain the pool label once`, () => {
      const once = exported({ metricLabelsAllowlist: live, metricAnnotationsAllowList: "pods=[owner]" });
      assert.deepEqual(once, { metricLabelsAllowlist: wanted, metricAnnotationsAllowList: "pods=[owner]" });
      assert.deepEqual(exported(once), once);
    });
  }
});
