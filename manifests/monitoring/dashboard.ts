import { DashboardBuilder, DatasourceVariableBuilder, RowBuilder } from "@grafana/grafana-foundation-sdk/dashboard";
import { DataqueryBuilder } from "@grafana/grafana-foundation-sdk/prometheus";
import { PanelBuilder } from "@grafana/grafana-foundation-sdk/timeseries";
import type { Stack } from "../../model/stack/stack.ts";
import { COORDINATOR_METRIC } from "../../model/vpa/control.ts";
import { KYVERNO_METRIC } from "./metrics.ts";
import type { PromQl } from "./promql.ts";
import * as query from "./queries.ts";

type Panel = [title: string, expression: PromQl, legend: string, unit?: string];

function rows(stack: Stack): Record<string, Panel[]> {
  const nodes = query.poolNodes(stack);
  const share = `${query.byPool("sum", query.CONTAINER_REQUESTS, nodes)} / ${query.byPool("sum", query.NODE_ALLOCATABLE, nodes)}`;
  const results = (metric: string): PromQl => `sum by (policy_name, result) (increase(${metric}[1h]))`;
  const { breakerOpen, decisions, vpas } = COORDINATOR_METRIC;
  const vpaPanels: Panel[] = [
    ["Circuit breaker (1 is open)", `max(${breakerOpen})`, "breaker"],
    ["Conflicts an hour", query.conflicts("1h"), "{{pool}}"],
    ["VPA evictions in 10 minutes", query.evictions("10m"), "evictions"],
    ["Rate limiter answers an hour", `sum by (outcome) (increase(${decisions}[1h]))`, "{{outcome}}"],
    ["Node changes an hour", query.NODE_CHANGES_PER_HOUR, "{{reason}}"],
    ["VPAs by mode", `sum by (mode) (${vpas})`, "{{mode}}"],
  ];
  return {
    Pools: [
      ["Nodes", `count by (pool) (${nodes})`, "{{pool}}"],
      ["Requested of allocatable", share, "{{pool}} {{resource}}", "percentunit"],
      ["Pending pods", `count by (namespace) (${query.PENDING_PODS})`, "{{namespace}}"],
    ],
    "Policy results": [
      ["Kyverno validations, an hour", results(KYVERNO_METRIC.validating), "{{policy_name}} {{result}}"],
      ["Kyverno mutations, an hour", results(KYVERNO_METRIC.mutating), "{{policy_name}} {{result}}"],
    ],
    ...(stack.vpa && { "VPA and NAP": vpaPanels }),
  };
}

/** The Grafana dashboard, as JSON. */
export function dashboardJson(stack: Stack): string {
  const dashboard = new DashboardBuilder(`aks-platform: ${stack.cluster.name}`)
    .uid(`aks-${stack.cluster.name}`.slice(0, 40))
    .tags(["aks-platform"])
    .refresh("1m")
    .time({ from: "now-24h", to: "now" })
    .withVariable(new DatasourceVariableBuilder("datasource").label("Prometheus").type("prometheus"));
  for (const [row, panels] of Object.entries(rows(stack))) {
    dashboard.withRow(new RowBuilder(row));
    for (const [title, expression, legend, unit = "short"] of panels) {
      const target = new DataqueryBuilder().refId("A").expr(expression).legendFormat(legend);
      const source = { type: "prometheus", uid: "$datasource" };
      dashboard.withPanel(
        new PanelBuilder().title(title).datasource(source).withTarget(target).unit(unit).min(0).span(8).height(8),
      );
    }
  }
  return JSON.stringify(dashboard.build(), undefined, 1);
}
