import assert from "node:assert/strict";
import { createdLabels, poolsByWorkloadType } from "../../model/stack/namespaces.ts";
import { parseStack } from "../../model/stack/parse-stack.ts";
import { formatProblem } from "../../model/stack/problems.ts";
import { loadStackFile } from "../../operations/stack-file.ts";
import { validate } from "../../operations/validate/validate.ts";
import { configOf, MINIMAL, SIZE, stackFile, stackOf } from "../support/stacks.ts";

function lines({ location = "westeurope", ...change }, ...more) {
  let problems;
  try {
    problems = parseStack({ ...configOf(MINIMAL, change, ...more), "azure-native:location": location }).warnings;
  } catch (error) {
    problems = error.problems ?? assert.fail(error);
  }
  return problems.map((problem) => `${problem.severity} ${formatProblem(problem).replace("aks-platform:", "")}`);
}

const apps = (entry) => ({ pools: { apps: entry } });
const nap = (entry) => apps({ provisioner: "nap", nodes: { min: 0 }, ...entry });
const network = (settings) => ({ cluster: { network: settings } });
const ranges = (...authorizedIpRanges) => ({ cluster: { apiServer: { authorizedIpRanges } } });
const many = (count, value = "x") => Object.fromEntries(Array.from({ length: count }, (_, n) => [`k${n}`, value]));
const subnet = (vnet, name) =>
  `/subscriptions/0/resourceGroups/net/providers/Microsoft.Network/virtualNetworks/${vnet}/subnets/${name}`;
const ephemeral = (size, osDiskSizeGB) => apps({ vmSize: `Standard_${size}`, osDiskType: "Ephemeral", osDiskSizeGB });
const WIDE = { network: { podCidr: "100.64.0.0/10" } };
const ADOPTED = { cluster: { adopted: {} } };

const OF_A_POOL = {
  "an ephemeral disk on a size with no local one": [ephemeral("D4s_v5"), /^error pools.apps.osDiskType.*no local disk/],
  "an ephemeral disk on a burstable v2 size": [ephemeral("B4s_v2"), /^error pools.apps.osDiskType/],
  "an ephemeral disk on a size whose local disk cannot hold one": [ephemeral("D4_v3"), /^error pools.apps.osDiskType/],
  "an ephemeral disk above the local disk": [ephemeral("D4ds_v5", 151), /^error pools.apps.osDiskSizeGB.*150 GiB/],
  "an ephemeral disk above the cache": [ephemeral("D4s_v3", 128), /^error pools.apps.osDiskSizeGB.*100 GiB/],
  "a spot pool of a size that is not sold so": [
    { pools: { cheap: { role: "spot", vmSize: "Standard_B4ms", nodes: 1 } } },
    /^error pools.cheap.vmSize.*spot/,
  ],
  "an OS that the version has dropped": [
    { cluster: { kubernetesVersion: "1.37" }, ...apps({ osSku: "Ubuntu2204" }) },
    /^error pools.apps.osSku.*1.25 to 1.36/,
  ],
  "subnets of two networks": [
    { ...network({ subnetId: subnet("a", "nodes") }), ...apps({ subnetId: subnet("b", "nodes") }) },
    /^error pools.apps.subnetId.*one virtual network/,
  ],
  "a reserved label": [apps({ labels: { accelerator: "nvidia" } }), /^error pools.apps.labels.accelerator/],
  "too few pods on a system node": [{ pools: { system: { maxPods: 20 } } }, /^error pools.system.maxPods/],
};

const OTHERS = {
  "an ephemeral disk of the default size on a small local disk": [
    ephemeral("D2ds_v5"),
    /^warning pools.apps.osDiskType.*osDiskSizeGB to 75/,
  ],
  "a GPU that Azure Linux has no driver for": [
    apps({ vmSize: "Standard_NV12s_v3", osSku: "AzureLinux" }),
    /^warning pools.apps.osSku.*Ubuntu/,
  ],
  "zones in a region that has none": [
    { location: "ukwest", pools: { system: { zones: [] }, platform: { zones: [] } } },
    /^warning pools.apps.zones.*ukwest.*zones: \[\]/,
  ],
  "a region that does not exist": [{ location: "westeuropa" }, /^warning azure-native:location.*westeurope/],
  "a pod range with no room for the first nodes": [
    network({ podCidr: "10.244.0.0/21" }),
    /^error cluster.network.podCidr.*8 nodes.*start with 9/,
  ],
  "a pod range with no room for the maxima and their surge": [
    network({ podCidr: "10.244.0.0/20" }),
    apps({ nodes: { max: 8 } }),
    /^warning cluster.network.podCidr.*16 nodes.*19/,
  ],
  "a reserved pod range": [network({ podCidr: "172.16.0.0/12" }), /^error cluster.network.podCidr.*172.30.0.0\/16/],
  "a reserved service range": [network({ serviceCidr: "169.254.0.0/20" }), /^error cluster.network.serviceCidr/],
  "a range inside AKS's own network": [network({ serviceCidr: "10.224.0.0/16" }), /^warning .*10.224.0.0\/12/],
  "a range that starts mid-block": [network({ serviceCidr: "10.0.3.0/16" }), /^warning .*Write 10.0.0.0\/16/],
  "one subnet spelt in two ways": [
    { ...network({ subnetId: subnet("a", "nodes") }), ...apps({ subnetId: subnet("A", "nodes") }) },
    /^error pools.apps.subnetId.*case/,
  ],
  "a private authorised range": [ranges("203.0.113.7", "10.1.0.0/16"), /^warning .*authorizedIpRanges\[1\].*private/],
  "0.0.0.0/32 beside another range": [ranges("0.0.0.0/32", "203.0.113.7"), /^error .*authorizedIpRanges\[0\]/],
  "more than 50 tags, with the cluster's and the stack's own": [
    { cluster: { tags: { a: "x", b: "x" } }, ...apps({ tags: many(47) }) },
    /^error pools.apps.tags.*51 tags/,
  ],
  "49 tags on a pool that runs, which the stack's own are added to": [
    ADOPTED,
    apps({ tags: many(49) }),
    /^error pools.apps.tags.*51 tags/,
  ],
  "48 tags on the pool that the cluster is created with": [
    { cluster: { tags: many(48) } },
    /^error pools.system.tags.*51 tags/,
  ],
  "no node for the stack's own pods": [{ pools: { platform: { nodes: 0 } } }, /^error pools.platform.nodes.*Kyverno/],
  "no node in the pool that kyverno.pool names": [
    { kyverno: { pool: "apps" }, pools: { apps: { nodes: 0 }, platform: { nodes: 0 } } },
    /^error pools.apps.nodes.*Kyverno/,
  ],
  "an entry for an add-on's namespace": [
    { namespaces: { "app-routing-system": { pool: "apps" } } },
    /^warning namespaces.*app-routing-system.*exemptNamespaces.remove/,
  ],
  "an entry for a namespace that is always exempt": [
    { namespaces: { "kube-system": { pool: "apps" } } },
    /^warning namespaces.*kube-system.*Remove the entry\.?$/,
  ],
  "more than 50 tags on the cluster": [{ cluster: { tags: many(51) } }, /^error cluster.tags.*51 tags/],
  "tags that differ in case alone": [
    { cluster: { tags: { env: "a" } }, ...apps({ tags: { Env: "b" } }) },
    /^warning pools.apps.tags.Env.*env/,
  ],
  "a tag with a reserved prefix": [{ cluster: { tags: { "azure-team": "a" } } }, /^warning cluster.tags.azure-team/],
  "a tag of the stack's own": [apps({ tags: { "aks-platform-state": "x" } }), /^warning .*the stack sets/],
  "a map that Pulumi takes for a secret": [apps({ labels: { secure: "true" } }), /^error pools.apps.labels.*encrypted/],
  "a label prefix of over 253 characters": [
    apps({ labels: { [`${Array(5).fill("a".repeat(60)).join(".")}/b`]: "x" } }),
    /^error pools.apps.labels.*253 characters/,
  ],
  "another role's node-type": [apps({ labels: { "node-type": "spot" } }), /^warning .*node-type.*spot pools/],
  "a surge past 1,000 nodes": [
    { cluster: WIDE, ...apps({ nodes: { max: 900 } }) },
    /^warning pools.apps.maxSurge.*1197/,
  ],
  "more nodes than the Free tier takes": [
    { cluster: { ...WIDE, tier: "Free" }, pools: { apps: { nodes: 600 }, platform: { nodes: 600 } } },
    /^error cluster.tier.*1000 nodes/,
  ],
  "maxima above what the Free tier takes": [
    { cluster: { ...WIDE, tier: "Free" }, pools: { apps: { nodes: { max: 600 } }, platform: { nodes: 600 } } },
    /^warning cluster.tier.*1203/,
  ],
  "more than 100 pools": [{ pools: many(98, { role: "apps", vmSize: SIZE, nodes: 0 }) }, /^error pools: .*101/],
  "the Premium tier on a new cluster": [{ cluster: { tier: "Premium" } }, /^warning cluster.tier.*long-term/],
  "an offset that no time zone has": [
    { cluster: { maintenance: { utcOffset: "+25:00" } } },
    /^warning cluster.maintenance.utcOffset/,
  ],
  "over 100 labels on a NAP pool": [nap({ labels: many(98) }), /^error pools.apps.labels.*101/],
  "a budget that repeats a reason": [
    nap({ nap: { budgets: [{ nodes: "1", reasons: ["Empty", "empty"] }] } }),
    /^error pools.apps.nap.budgets\[0\].reasons/,
  ],
  "a schedule that is not cron": [
    nap({ nap: { budgets: [{ nodes: "1", schedule: "0 25 * * *", duration: "1h" }] } }),
    /^warning pools.apps.nap.budgets\[0\].schedule/,
  ],
  "a size that NAP never starts": [nap({ vmSize: "Standard_F1as_v7" }), /^warning pools.apps.vmSize.*NAP/],
  "a VPA floor that the namespace's nodes cannot hold": [
    { vpa: { tiers: { premium: { floor: { cpu: 4 } } } }, namespaces: { shop: { tier: "premium" } } },
    /^warning vpa.tiers.premium.floor.cpu.*shop/,
  ],
};

describe("what Azure or the stack's own policies would refuse", () => {
  for (const [title, parts] of Object.entries({ ...OF_A_POOL, ...OTHERS })) {
    it(`gets one message for ${title}`, () => {
      const found = lines(...parts.slice(0, -1));
      assert.equal(found.length, 1, found.join("\n"));
      assert.match(found[0], parts.at(-1));
    });
  }

  it("fails validate, and leaves the file readable for other commands", () => {
    const { verdict, summary } = validate(loadStackFile(stackFile(MINIMAL, ephemeral("D4s_v5"))));
    assert.deepEqual(
      [verdict, summary],
      ["fail", "A deployment will fail on 1 setting in the stack file of cluster test."],
    );
  });

  it("is only a warning for a pool that may be running already", () => {
    for (const [title, [change]] of Object.entries(OF_A_POOL))
      assert.deepEqual(
        lines(change, ADOPTED).map((line) => line.split(" ")[0]),
        ["warning"],
        title,
      );
  });

  it("stays an error on an adopted cluster's NAP pool, which the stack creates", () =>
    assert.match(lines(nap({ labels: { accelerator: "x" } }), ADOPTED).join(), /^error pools.apps.labels/));

  it("leaves alone what lies just within each limit", () => {
    const fine = [
      ephemeral("D4ds_v5", 150),
      ephemeral("D4ds_v6"),
      ephemeral("D8as_v4"),
      ephemeral("DS3_v2", 172),
      ephemeral("NC24ads_A100_v4"),
      apps({ vmSize: "Standard_D4s_v5", osDiskType: "Managed", osDiskSizeGB: 2048, osSku: "Ubuntu2204" }),
      apps({ tags: many(48), labels: { "node-type": "highmem", secure: "true" } }),
      { cluster: { tags: { env: "a" } }, ...apps({ tags: { env: "b" } }) },
      { pools: { cheap: { role: "spot", vmSize: "Standard_B4s_v2", nodes: 1 } } },
      network({ podCidr: "10.244.0.0/20" }),
      network({ subnetId: subnet("a", "nodes"), serviceCidr: "10.224.0.0/16" }),
      { ...network({ subnetId: subnet("a", "nodes") }), ...apps({ subnetId: subnet("A", "apps") }) },
      ranges("0.0.0.0/32"),
      { cluster: { tags: many(47) } },
      { cluster: { tags: many(48), adopted: {} } },
      { pools: { platform: { nodes: { min: 0, max: 3 } } } },
      { namespaces: { "flux-system": { pool: "apps" } } },
      {
        namespaces: { "calico-system": { pool: "apps" } },
        policy: { exemptNamespaces: { remove: ["calico-system"] } },
      },
      apps({ tags: { secure: true } }),
      { cluster: { maintenance: { utcOffset: "+05:45" } } },
      nap({
        labels: many(97),
        nap: { budgets: [{ nodes: "1", schedule: "*/30 8-17 * JAN mon-fri", duration: "1h" }] },
      }),
    ];
    for (const change of fine) assert.deepEqual(lines(change), [], JSON.stringify(change));
  });

  it("offers no VM size when none is like the unknown one", () => {
    const [line] = lines(apps({ vmSize: "the biggest that there is" }));
    assert.match(line, /vmSizes/);
    assert.doesNotMatch(line, /undefined/);
  });
});

describe("a namespace that the stack creates", () => {
  const NO_APPS = { pools: { apps: undefined }, namespaces: { tools: { create: true, team: "tools" } } };

  it("bears a workload-type only if the stack's policy admits it", () => {
    const stack = stackOf(MINIMAL, NO_APPS);
    assert.deepEqual(
      [createdLabels(stack, stack.namespaces.tools), poolsByWorkloadType(stack).size],
      [{ team: "tools" }, 0],
    );
    assert.equal(createdLabels(stackOf(MINIMAL), stack.namespaces.tools)["workload-type"], "worker");
  });

  it("is named when its pods would have no pool", () => {
    const about = (...change) => lines(NO_APPS, ...change).filter((line) => line.includes("namespaces.tools"));
    assert.match(about().join(), /^warning .*refused.*`pool`/);
    assert.deepEqual(about({ namespaces: { tools: { pool: "platform" } } }), []);
  });
});
