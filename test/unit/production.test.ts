import assert from "node:assert/strict";
import { mirrored } from "../../manifests/images.ts";
import { addOnSettings } from "../../model/azure/add-ons.ts";
import { autoscalerProfile } from "../../model/azure/autoscaler-profile.ts";
import { fixedProperties } from "../../model/azure/cluster-network.ts";
import { parseStack } from "../../model/stack/parse-stack.ts";
import { formatProblem } from "../../model/stack/problems.ts";
import { unsafeClusterChanges } from "../../model/stack/unsafe-changes.ts";
import { clusterGaps } from "../../operations/plan/cluster-update.ts";
import { checkCluster } from "../../sandbox/standins/cluster-rules.ts";
import { ADDRESS, DISK_KEYS, PREFIX, PRODUCTION, REGISTRY, SUBNET, WORKSPACE, ZONE } from "../support/production.ts";
import { configOf, MINIMAL, SIZE, stackOf } from "../support/stacks.ts";

function problemsOf(...settings) {
  try {
    return parseStack(configOf(MINIMAL, ...settings)).warnings.map(formatProblem);
  } catch (error) {
    return (error.problems ?? assert.fail(error)).map(formatProblem);
  }
}

const cluster = (settings) => ({ cluster: settings });
const network = (settings) => cluster({ network: settings });
const zone = (privateDnsZone) => cluster({ apiServer: { private: true, privateDnsZone } });

const MISTAKES = {
  "a registry's host in place of its id": [cluster({ registries: ["shop.azurecr.io"] }), /az acr show/],
  "a registry twice, in another case": [cluster({ registries: [REGISTRY, REGISTRY.toUpperCase()] }), /twice/],
  "own routes with no subnet": [network({ outbound: "userDefinedRouting" }), /network.subnetId/],
  "fixed addresses behind a gateway": [network({ outbound: "natGateway", outboundIps: [ADDRESS] }), /your gateway/],
  "addresses beside prefixes": [network({ outboundIps: [ADDRESS, PREFIX] }), /not both/],
  "a zone for a public API server": [cluster({ apiServer: { privateDnsZone: "none" } }), /apiServer.private/],
  "a zone of another domain": [zone(ZONE.replace("azmk8s.io", "example.com")), /privatelink.westeurope/],
  "a zone of another region": [zone(ZONE.replace("westeurope", "eastus")), /privatelink.westeurope/],
  "Defender with no workspace": [cluster({ defender: true }), /Add cluster.logs/],
  "retention for another's workspace": [
    cluster({ logs: { workspaceId: WORKSPACE, retentionDays: 90 } }),
    /your workspace/,
  ],
  "seconds where Azure takes minutes": [cluster({ autoscaler: { scaleDownUnneededTime: "90s" } }), /whole minutes/],
  "a threshold as a percentage": [cluster({ autoscaler: { scaleDownUtilizationThreshold: 60 } }), /Threshold/],
  "a disk key on an adopted cluster": [cluster({ adopted: {}, diskEncryptionSetId: DISK_KEYS }), /would do nothing/],
  "logs during an import": [cluster({ adopted: { importing: true }, logs: {} }), /cluster.logs/],
  "a soak on a spot pool": [
    { pools: { cheap: { role: "spot", vmSize: SIZE, nodes: 1, soakMinutes: 5 } } },
    /not drain/,
  ],
  "a mirror as a URL": [{ imageRegistry: "https://shop.azurecr.io" }, /no https/],
  "a mirror that the nodes may not pull from": [{ imageRegistry: "shop.azurecr.io" }, /cluster.registries/],
};

describe("production settings", () => {
  it("are all valid together", () => assert.deepEqual(problemsOf(PRODUCTION), []));

  for (const [mistake, [settings, remedy]] of Object.entries(MISTAKES))
    it(`name the remedy for ${mistake}`, () => assert.match(problemsOf(settings).join("\n"), remedy));

  it("add nothing to a request when none is set, and keep what Azure has", () => {
    const live = { addonProfiles: { azurePolicy: { enabled: true } }, securityProfile: { imageCleaner: {} } };
    const plain = stackOf(MINIMAL).cluster;
    assert.deepEqual([addOnSettings(plain, "0"), addOnSettings(plain, "0", live)], [{}, live]);
    assert.deepEqual(addOnSettings({ ...plain, azurePolicy: false }, "0", live).addonProfiles, {
      azurePolicy: { enabled: false },
    });
  });

  it("send the autoscaler's numbers and durations as the text that Azure takes", () => {
    assert.deepEqual(autoscalerProfile(stackOf(PRODUCTION).cluster.autoscaler, { maxEmptyBulkDelete: "3" }), {
      maxEmptyBulkDelete: "3",
      expander: "least-waste",
      balanceSimilarNodeGroups: "true",
      scanInterval: "60s",
      scaleDownUtilizationThreshold: "0.6",
      scaleDownUnneededTime: "60m",
      maxGracefulTerminationSec: "900",
      ignoreDaemonsetsUtilization: true,
    });
  });

  it("let a private DNS zone change only to none", () => {
    const change = (...zones) =>
      unsafeClusterChanges("test", ...zones.map((one) => fixedProperties(stackOf(MINIMAL, zone(one)).cluster))).length;
    assert.deepEqual(
      [change(ZONE, "none"), change(undefined, "system"), change("system", ZONE), change("none", "system")],
      [0, 0, 1, 1],
    );
    assert.equal(change(ZONE, undefined), 1);
  });

  it("say that a rehearsal lacks the pods of an add-on that the change turns on", () => {
    const after = addOnSettings(stackOf(MINIMAL, cluster({ azurePolicy: true })).cluster, "0");
    const gaps = (before) => clusterGaps([{ kind: "ManagedCluster", op: "update", before, after }]);
    assert.deepEqual([gaps({}).length, gaps(after).length], [1, 0]);
  });

  it("move an image to the mirror under the path that a runtime would ask for", () => {
    const images = [
      "node:24",
      "bitnami/kubectl",
      "nvcr.io/nvidia/plugin:v1",
      "localhost:5000/a",
      "shop.azurecr.io/own",
    ];
    assert.deepEqual(
      images.map((image) => mirrored({ imageRegistry: "shop.azurecr.io/m" }, image).replace("shop.azurecr.io", "")),
      ["/m/library/node:24", "/m/bitnami/kubectl", "/m/nvidia/plugin:v1", "/m/a", "/own"],
    );
  });
});

describe("the Azure stand-in, on a cluster's own settings", () => {
  const access = (privateDNSZone) => ({ apiServerAccessProfile: { enablePrivateCluster: true, privateDNSZone } });
  const addresses = { loadBalancerProfile: { outboundIPs: { publicIPs: [{ id: ADDRESS }] } } };
  const REFUSED = {
    "a zone before its role": [access(ZONE), /Private DNS Zone Contributor/],
    "a disk key before its role": [{ diskEncryptionSetID: DISK_KEYS }, /lacks Reader/],
    "an address before its role": [{ networkProfile: addresses }, /Network Contributor/],
    "its own gateway in a network of yours": [{ networkProfile: { outboundType: "managedNATGateway" } }, /of your own/],
    "no zone and no public name": [access("none"), /public FQDN/],
    "Defender with no workspace": [
      { securityProfile: { defender: { securityMonitoring: { enabled: true } } } },
      /workspace/,
    ],
    "hours in the autoscaler's profile": [{ autoScalerProfile: { scaleDownUnneededTime: "1h" } }, /whole minutes/],
  };
  for (const [what, [sent, refusal]] of Object.entries(REFUSED))
    it(`refuses ${what}`, () =>
      assert.throws(() => checkCluster({ location: "westeurope", ...sent }, SUBNET, { others: {} }), refusal));
});
