import assert from "node:assert/strict";
import fc from "fast-check";
import { loadStackFile } from "../../operations/stack-file.ts";
import { deploy, seedCluster } from "../../sandbox/deploy.ts";
import { follow } from "../../sandbox/project.ts";
import { readAzureState } from "../../sandbox/standins/azure-state.ts";
import { quietly } from "../support/cli.ts";
import { emptySandbox, preview, tryUp, up } from "../support/sandbox.ts";
import { merged, rewrite, SIZE, stackFile } from "../support/stacks.ts";

/** For a longer search, such as `EDIT_RUNS=100`. */
const RUNS = Number(process.env.EDIT_RUNS ?? 5);

// Unprotected, so that nothing but the program stands between an edit and the cluster.
const CREATED = {
  cluster: { name: "Shop", resourceGroup: "rg-Shop", kubernetesVersion: "1.36", protect: false, minSystemNodes: 2 },
  pools: {
    system: { role: "system", vmSize: SIZE, nodes: 2 },
    apps: { role: "apps", vmSize: SIZE, nodes: { min: 1, max: 2 } },
    spare: { role: "apps", vmSize: SIZE, nodes: 1 },
  },
  policy: { mode: "off" },
};
const ADOPTED = merged(CREATED, { cluster: { adopted: {} } });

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
    await deploy(sandbox, loadStackFile(path), quietly);
  });
  after(() => sandbox?.stop());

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
  let sandbox;

  before(async () => {
    sandbox = await emptySandbox();
    // Azure keeps a size as it was typed. `apps` is left from a state that was lost.
    const byHand = {
      vmSize: SIZE.toLowerCase(),
      osType: "Linux",
      maxPods: 110,
      availabilityZones: ["3", "1", "2"],
      count: 2,
    };
    await seedCluster(sandbox, loadStackFile(path).stack, [
      { ...byHand, name: "system", mode: "System" },
      { ...byHand, name: "apps", mode: "User", tags: { "aks-platform-owner": "rg-shop/shop" } },
    ]);
    follow(sandbox.dir, path);
    rewrite(path, ADOPTED, importing, { pools: { apps: { import: true } } });
    await up(sandbox);
  });
  after(() => sandbox?.stop());

  it("refuses another case in its name while it is being imported", async () => {
    const run = await upWith(sandbox, path, ADOPTED, importing, { cluster: { name: "shop" } });
    assert.deepEqual([/Refused \(cluster-replaced, shop\).*from Shop to shop/.test(run.output), run.sent], [true, []]);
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
