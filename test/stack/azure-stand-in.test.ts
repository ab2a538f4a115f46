import assert from "node:assert/strict";
import { KIND } from "../../kube/paths.ts";
import { scratchFolder } from "../../local/process.ts";
import { AzureStandIn } from "../../sandbox/standins/azure.ts";
import { apiServer } from "../support/plane.ts";
import { SIZE } from "../support/stacks.ts";

const [CLUSTER, POOL] = ["ManagedCluster", "AgentPool"].map((kind) => `azure-native:containerservice:${kind}`);
const NAMES = { resourceGroupName: "rg", resourceName: "c" };
const SYSTEM = { mode: "System", vmSize: SIZE, count: 1, maxPods: 110 };
const SETTINGS = { ...NAMES, location: "westeurope", kubernetesVersion: "1.36" };

describe("the Azure stand-in refuses", () => {
  const dir = scratchFolder();
  let azure;
  let id;
  const addPool = (properties) => azure.put(POOL, { ...NAMES, agentPoolName: "second", ...SYSTEM, ...properties });

  before(async () => {
    const plane = await apiServer();
    await assert.rejects(new AzureStandIn(dir, plane).put(CLUSTER, SETTINGS), /agentPoolProfiles is missing/);
    ({ id } = await new AzureStandIn(dir, plane).put(CLUSTER, {
      ...SETTINGS,
      agentPoolProfiles: [{ name: "first", ...SYSTEM }],
    }));
    // A new instance, since its state must last between runs.
    azure = new AzureStandIn(dir, plane);
  });

  after(async () => {
    await azure.delete({ type: CLUSTER, id });
    assert.deepEqual(await (await apiServer()).client.list(KIND.node), []);
  });

  const refusals = {
    "an update that lists a pool that is gone": [
      () => azure.put(CLUSTER, { ...SETTINGS, agentPoolProfiles: [{ name: "gone", ...SYSTEM }] }, id),
      /BadRequest/,
    ],
    "creating a pool that exists": [() => addPool({ agentPoolName: "first" }), /already existing/],
    "deleting the last system pool": [
      () => azure.delete({ type: POOL, id: `${id}/agentPools/first` }),
      /at least one system/,
    ],
    "a hard custom taint on a system pool": [
      () => addPool({ nodeTaints: ["foo=bar:NoSchedule"] }),
      /SystemPoolHasRestrictedTaint/,
    ],
    "surge on spot": [
      () => addPool({ mode: "User", scaleSetPriority: "Spot", upgradeSettings: { maxSurge: "1" } }),
      /cannot set maxSurge/,
    ],
    "a pool with no count": [() => addPool({ count: undefined }), /InvalidParameter/],
    "a pool ahead of the control plane": [() => addPool({ orchestratorVersion: "1.37" }), /above the control plane/],
    "a change to a create-only property": [
      () => azure.put(POOL, { ...NAMES, agentPoolName: "first", ...SYSTEM, maxPods: 50 }, `${id}/agentPools/first`),
      /PropertyChangeNotAllowed/,
    ],
    "two operations at once": [
      () =>
        Promise.all([
          addPool({ mode: "User" }),
          addPool({ agentPoolName: "third" }).then(
            () => undefined,
            (error) => error,
          ),
        ]).then(([, error]) => Promise.reject(error)),
      /Another operation/,
    ],
  };
  for (const [title, [act, message]] of Object.entries(refusals)) it(title, () => assert.rejects(act, message));
});
