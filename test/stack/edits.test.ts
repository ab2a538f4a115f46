import assert from "node:assert/strict";
import fc from "fast-check";
import { napObjects } from "../../manifests/nap.ts";
import { napPools } from "../../model/stack/stack.ts";
import { loadStackFile } from "../../operations/stack-file.ts";
import { seedCluster } from "../../sandbox/deploy.ts";
import { follow } from "../../sandbox/project.ts";
import { Aks } from "../../sandbox/standins/aks.ts";
import { editAzureState, readAzureState } from "../../sandbox/standins/azure-state.ts";
import { emptySandbox, preview, tryUp, up } from "../support/sandbox.ts";
import { merged, rewrite, SIZE, stackFile, stackOf } from "../support/stacks.ts";

/** For a longer search, such as `EDIT_RUNS=100`. */
const RUNS = Number(process.env.EDIT_RUNS ?? 3);

// Unprotected, so that nothing but the program stands between an edit and the cluster.
const BASE = {
  cluster: { name: "Shop", resourceGroup: "rg-Shop", kubernetesVersion: "1.36", protect: false, minSystemNodes: 2 },
  pools: {
    system: { role: "system", vmSize: SIZE, nodes: 2 },
    apps: { role: "apps", vmSize: SIZE, nodes: { min: 1, max: 2 } },
    spare: { role: "apps", vmSize: SIZE, nodes: 1 },
  },
  policy: { mode: "off" },
};
const CREATED = merged(BASE, { pools: { system2: BASE.pools.system } });
const ADOPTED = merged(BASE, {
  cluster: { adopted: {}, allowAutoscalerWithNap: true },
  pools: { missed: { role: "apps", vmSize: SIZE, nodes: 2 } },
});
const PROTECTED = { cluster: { protect: true } };

const recased = (text) => fc.constantFrom(text.toLowerCase(), text.toUpperCase());
const poolName = fc.constantFrom("system", "apps", "spare");
const change = (arbitrary) => arbitrary.map((layer) => [JSON.stringify(layer), (settings) => merged(settings, layer)]);
const inCluster = (key, value) => change(value.map((one) => ({ cluster: { [key]: one } })));
const inPool = (key, value) =>
  change(fc.tuple(poolName, value).map(([name, one]) => ({ pools: { [name]: { [key]: one } } })));
const ofPools = (title, edit) => [title, (settings) => ({ ...settings, pools: edit(settings.pools) })];

const EDIT = fc.oneof(
  inCluster("name", fc.oneof(recased("Shop"), fc.constant("other"))),
  inCluster("resourceGroup", fc.oneof(recased("rg-Shop"), fc.constantFrom("rg-other", undefined))),
  inCluster("adopted", fc.constantFrom(undefined, {}, { importing: true }, { importing: true })),
  inCluster("tags", fc.constantFrom({ "aks-platform-inline": "true" }, { "AKS-Platform-State": "draining" })),
  { weight: 4, arbitrary: inPool("import", fc.constant(true)) },
  inPool("vmSize", recased(SIZE)),
  inPool("zones", fc.shuffledSubarray([1, 2, 3], { minLength: 2 })),
  inPool("tags", fc.constant({ "aks-platform-inline": "true" })),
  inPool("role", fc.constantFrom("system", "platform", "spot")),
  inPool("provisioner", fc.constant("nap")),
  change(fc.constant({ pools: { extra: { role: "system", vmSize: SIZE, nodes: 2, import: true } } })),
  change(fc.constant({ vmSizes: { [SIZE.toLowerCase()]: { cpu: 4, memoryGiB: 16 } } })),
  poolName.map((name) => ofPools(`rename ${name}`, ({ [name]: entry, ...rest }) => ({ ...rest, first: entry }))),
  poolName.map((name) => ofPools(`remove ${name}`, ({ [name]: _, ...rest }) => rest)),
  fc.constant(ofPools("reverse the pools", (pools) => Object.fromEntries(Object.entries(pools).reverse()))),
);

const DESTRUCTIVE = ["ResourceGroup", "ManagedCluster", "AgentPool"];

/** Whether or not the run succeeds, Azure must not be asked to delete anything that holds nodes. */
async function upWith(sandbox, path, ...settings) {
  rewrite(path, ...settings);
  const run = await tryUp(sandbox);
  const deleted = run.sent.filter(({ method, kind }) => method === "DELETE" && DESTRUCTIVE.includes(kind));
  assert.deepEqual(deleted, [], `${JSON.stringify(settings)}\n${run.output}`);
  assert.doesNotMatch(run.output, /(ResourceGroup|ManagedCluster|AgentPool) \S+ .*replac/);
  return run;
}

const livePool = ({ dir }, name) => readAzureState(dir).pools.find((pool) => pool.name === name);

function surviveGeneratedEdits(subject, base, seed) {
  it(`survives ${RUNS} generated edits in a row`, async function () {
    this.timeout(60_000 * RUNS);
    const { sandbox, path } = subject();
    for (const edits of fc.sample(fc.array(EDIT, { minLength: 1, maxLength: 2 }), { seed, numRuns: RUNS })) {
      await upWith(
        sandbox,
        path,
        edits.reduce((settings, [, edit]) => edit(settings), base),
      );
    }
    assert.ok(
      Object.keys(base.pools).every((name) => readAzureState(sandbox.dir).pools.some((one) => one.name === name)),
    );
  });
}

describe("a cluster that the stack created", () => {
  const path = stackFile(CREATED);
  let sandbox;

  before(async () => {
    sandbox = await emptySandbox();
    follow(sandbox.dir, path);
  });
  after(() => sandbox?.stop());

  it("can be renamed after a first run that failed, by the commands that the refusal gives", async () => {
    // The stand-in holds one cluster, and so fails to create a second.
    editAzureState(sandbox.dir, (state) => Object.assign(state, { cluster: { resourceName: "another" } }));
    assert.ok((await upWith(sandbox, path, CREATED, PROTECTED, { cluster: { name: "typo" } })).failed);
    editAzureState(sandbox.dir, (state) => delete state.cluster);
    const { output } = await upWith(sandbox, path, CREATED);
    const refusal = output.match(/(?<=error: )Refused \(cluster-replaced, Shop\).*from typo to shop.*/)?.[0];
    assert.ok(refusal, output);
    for (const [, command] of refusal.matchAll(/`pulumi (.*?)`/g))
      await sandbox.pulumiOrThrow(...command.split(" "), "--yes");
    assert.equal(readAzureState(sandbox.dir).cluster.resourceName, "Shop");
  });

  it("imports its first pool as it is, and drains it a run later, if that is asked before the second run", async () => {
    const state = () => livePool(sandbox, "system").tags["aks-platform-state"];
    rewrite(path, CREATED, { pools: { system: { state: "draining" } } });
    assert.match((await up(sandbox)).output, /imports pool system as it was created. Run `pulumi up` again/);
    assert.equal(state(), "active");
    await up(sandbox);
    assert.equal(state(), "draining");
    rewrite(path, CREATED);
    await up(sandbox);
  });

  it("takes `import: true` on its own pools as nothing to do", async () => {
    const run = await upWith(sandbox, path, CREATED, { pools: { system: { import: true }, apps: { import: true } } });
    assert.deepEqual([run.failed, run.sent], [false, []]);
  });

  it("refuses `import: true` on a pool that Azure does not have", async () => {
    const run = await upWith(sandbox, path, CREATED, { pools: { absent: { ...CREATED.pools.spare, import: true } } });
    assert.deepEqual([/Refused \(pool-not-found, absent\)/.test(run.output), run.sent], [true, []]);
  });

  it("refuses another case in its resource group's name, and gives the first spelling", async () => {
    const run = await upWith(sandbox, path, CREATED, { cluster: { resourceGroup: "RG-SHOP" } });
    assert.deepEqual(
      [/Refused \(cluster-replaced, Shop\).*from rg-Shop to RG-SHOP/.test(run.output), run.sent],
      [true, []],
    );
  });

  surviveGeneratedEdits(() => ({ sandbox, path }), CREATED, 20261226);
});

describe("a cluster that the stack adopted", () => {
  const path = stackFile(ADOPTED);
  const importing = { cluster: { adopted: { importing: true } } };
  const withNap = { pools: { burst: { role: "apps", vmSize: SIZE, provisioner: "nap", nodes: { min: 0, max: 3 } } } };
  let sandbox;

  before(async () => {
    sandbox = await emptySandbox();
    // Azure keeps a size as it was typed. `apps`, `missed` and `burst` are left from a state that was lost.
    const byHand = {
      vmSize: SIZE.toLowerCase(),
      osType: "Linux",
      maxPods: 110,
      availabilityZones: ["3", "1", "2"],
      count: 2,
    };
    const tags = { "aks-platform-owner": "rg-shop/shop", "aks-platform-state": "active" };
    await seedCluster(sandbox, loadStackFile(path).stack, [
      { ...byHand, name: "system", mode: "System" },
      { ...byHand, name: "apps", mode: "User", tags },
      { ...byHand, name: "missed", mode: "User", tags },
      { ...byHand, name: "theirs", mode: "User" },
    ]);
    const { cluster } = readAzureState(sandbox.dir);
    await new Aks(sandbox.dir, sandbox.client).putCluster({ ...cluster, nodeProvisioningProfile: { mode: "Auto" } });
    const lost = stackOf(ADOPTED, withNap);
    for (const object of napObjects(lost, napPools(lost)[0])) await sandbox.client.apply(object);
    follow(sandbox.dir, path);
  });
  after(() => sandbox?.stop());

  it("is imported without the active agent pool and NAP pool that a lost state left", async () => {
    const pools = { apps: { import: true }, missed: undefined, theirs: ADOPTED.pools.missed };
    rewrite(path, ADOPTED, importing, PROTECTED, { pools });
    await up(sandbox);
  });

  it("imports that agent pool later, and lets go of one that it has imported and not tagged", async () => {
    rewrite(path, ADOPTED, importing, PROTECTED, { pools: { apps: { import: true }, missed: { import: true } } });
    assert.deepEqual((await up(sandbox)).sent, []);
    const urns = await sandbox.pulumiOrThrow("stack", "--show-urns");
    assert.deepEqual([/AgentPool::missed/.test(urns), /AgentPool::theirs/.test(urns)], [true, false]);
    assert.equal(livePool(sandbox, "theirs").count, 2);
  });

  it("refuses to leave out a pool that it created, also while importing", async () => {
    const run = await upWith(sandbox, path, ADOPTED, importing, { pools: { spare: undefined } });
    assert.deepEqual([/Refused \(pool-not-drained, spare\)/.test(run.output), run.sent], [true, []]);
  });

  it("refuses another case in its name while it is being imported", async () => {
    const run = await upWith(sandbox, path, ADOPTED, importing, { cluster: { name: "shop" } });
    assert.deepEqual([/Refused \(cluster-replaced, shop\).*from Shop to shop/.test(run.output), run.sent], [true, []]);
  });

  it("asks for the NAP pool's entry once the import is over, and then manages it", async () => {
    const { output } = await upWith(sandbox, path, ADOPTED);
    assert.match(output, /Refused \(pool-not-drained, burst\).*give it an entry with `provisioner: nap`/);
    rewrite(path, ADOPTED, withNap, { pools: { burst: { state: "draining" } } });
    await up(sandbox);
    const [burst] = await sandbox.client.list({ apiVersion: "karpenter.sh/v1", kind: "NodePool" });
    assert.equal(burst.spec.limits.cpu, "0");
  });

  it("settles with sizes and zones that Azure spells in its own way", async () => {
    assert.equal((await upWith(sandbox, path, ADOPTED)).failed, false);
    assert.deepEqual(await preview(sandbox).then(({ steps, errors }) => [...steps, ...errors]), []);
  });

  it("refuses to import a pool that it created, when the import is begun again", async () => {
    const run = await upWith(sandbox, path, ADOPTED, importing, { pools: { spare: { import: true } } });
    assert.match(run.output, /Refused \(pool-already-managed, spare\)/);
  });

  surviveGeneratedEdits(() => ({ sandbox, path }), ADOPTED, 20261227);
});
