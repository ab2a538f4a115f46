import { PrometheusRuleGroup, type PrometheusRuleGroupArgs } from "@pulumi/azure-native/alertsmanagement/index.js";
import * as monitor from "@pulumi/azure-native/monitor/index.js";
import type * as pulumi from "@pulumi/pulumi";
import { alertGroups, annotationsOf } from "../manifests/monitoring/alerts.ts";
import { monitoringObjects } from "../manifests/monitoring/objects.ts";
import { UserError } from "../model/errors.ts";
import type { Stack } from "../model/stack/stack.ts";
import { ManifestSet, type ManifestTransform } from "./manifests.ts";
import { type Transform, transformed } from "./transform.ts";

export interface MonitoringArgs {
  readonly stack: Stack;
  /** The cluster's Azure resource id. */
  readonly clusterId: pulumi.Input<string>;
  readonly transform?: {
    readonly object?: ManifestTransform;
    readonly workspace?: Transform<monitor.AzureMonitorWorkspaceArgs>;
    readonly endpoint?: Transform<monitor.DataCollectionEndpointArgs>;
    readonly collectionRule?: Transform<monitor.DataCollectionRuleArgs>;
    readonly association?: Transform<monitor.DataCollectionRuleAssociationArgs>;
    readonly ruleGroup?: Transform<PrometheusRuleGroupArgs>;
  };
}

/** The Azure resources of managed Prometheus. */
export interface ManagedPrometheus {
  workspace: monitor.AzureMonitorWorkspace;
  endpoint: monitor.DataCollectionEndpoint;
  collectionRule: monitor.DataCollectionRule;
  association: monitor.DataCollectionRuleAssociation;
  ruleGroups: PrometheusRuleGroup[];
}

const STREAM = "Microsoft-PrometheusMetrics";
const AZURE_SEVERITY = { critical: 1, warning: 2 };

export class Monitoring extends ManifestSet {
  /** Absent with prometheus-operator, as is `queryEndpoint`. */
  readonly azure?: ManagedPrometheus;
  readonly queryEndpoint?: pulumi.Output<string>;

  constructor(name: string, args: MonitoringArgs, options?: pulumi.ComponentResourceOptions) {
    super("Monitoring", name, args, options);
    const settings = args.stack.monitoring;
    if (!settings)
      throw new UserError("Monitoring needs settings. Add the key aks-platform:monitoring to the stack file.");
    if (settings.backend === "azure") {
      this.azure = this.#managedPrometheus(name, args);
      this.queryEndpoint = this.azure.workspace.metrics.apply((metrics) => metrics?.prometheusQueryEndpoint ?? "");
    }
    this.deploy(monitoringObjects(args.stack, settings));
    this.registerOutputs();
  }

  #managedPrometheus(name: string, args: MonitoringArgs): ManagedPrometheus {
    const { stack, clusterId, transform } = args;
    const place = {
      resourceGroupName: stack.cluster.resourceGroup,
      location: stack.location,
      tags: stack.cluster.tags,
    };
    // The strictest of these resources takes 44 letters, digits and hyphens.
    const base = `prom-${stack.cluster.name.replaceAll("_", "-")}`.slice(0, 44).replace(/-+$/, "");
    const workspace = new monitor.AzureMonitorWorkspace(
      ...transformed(transform?.workspace, name, { ...place, azureMonitorWorkspaceName: base }, this.childOptions()),
    );
    const endpoint = new monitor.DataCollectionEndpoint(
      ...transformed(
        transform?.endpoint,
        name,
        { ...place, dataCollectionEndpointName: base, kind: "Linux", description: "Prometheus metrics" },
        this.childOptions(),
      ),
    );
    const flow = {
      dataCollectionRuleName: base,
      kind: "Linux",
      dataCollectionEndpointId: endpoint.id,
      dataSources: { prometheusForwarder: [{ name: "prometheus", streams: [STREAM] }] },
      destinations: { monitoringAccounts: [{ name: "workspace", accountResourceId: workspace.id }] },
      dataFlows: [{ streams: [STREAM], destinations: ["workspace"] }],
    };
    const collectionRule = new monitor.DataCollectionRule(
      ...transformed(transform?.collectionRule, name, { ...place, ...flow }, this.childOptions()),
    );
    const link = { associationName: base, resourceUri: clusterId, dataCollectionRuleId: collectionRule.id };
    const association = new monitor.DataCollectionRuleAssociation(
      ...transformed(transform?.association, name, link, this.childOptions()),
    );
    const actionGroupId = stack.monitoring?.actionGroupId;
    const ruleGroups = alertGroups(stack).map((group) => {
      const rules = group.alerts.map((alert) => ({
        alert: alert.name,
        expression: alert.expression,
        ...(alert.forMinutes > 0 && { for: `PT${alert.forMinutes}M` }),
        enabled: true,
        severity: AZURE_SEVERITY[alert.severity],
        labels: { severity: alert.severity },
        annotations: annotationsOf(stack, alert),
        resolveConfiguration: { autoResolved: true, timeToResolve: "PT5M" },
        actions: actionGroupId ? [{ actionGroupId }] : [],
      }));
      const ruleGroup = {
        ruleGroupName: `${base}-${group.name}`,
        clusterName: stack.cluster.name,
        scopes: [workspace.id, clusterId],
        interval: "PT1M",
        enabled: true,
        rules,
      };
      return new PrometheusRuleGroup(
        ...transformed(transform?.ruleGroup, `${name}-${group.name}`, { ...place, ...ruleGroup }, this.childOptions()),
      );
    });
    return { workspace, endpoint, collectionRule, association, ruleGroups };
  }
}
