import { nodesOfAgentPool, workloadPodsOn } from "../../kube/pool-pods.ts";
import { waitFor } from "../../kube/wait.ts";
import { deploy, seedImportedPools } from "../../sandbox/deploy.ts";
import { follow } from "../../sandbox/project.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { withSandbox } from "../../sandbox/throwaway.ts";
import { type Preview, parsePreview } from "../pulumi-preview.ts";
import type { Progress } from "../result.ts";
import type { StackFile } from "../stack-file.ts";

/** The sandbox's own pods say nothing about the real pool, and must not trip the program's gate. */
async function emptyDrainingPools({ client }: Sandbox, { stack }: StackFile): Promise<void> {
  const draining = stack.pools.filter(({ state }) => state === "draining");
  const nodes = (await Promise.all(draining.map(({ name }) => nodesOfAgentPool(client, name)))).flat();
  for (const node of nodes) await client.patch(node, { spec: { unschedulable: true } });
  await waitFor("the sandbox's draining pools to empty", async () => {
    const pods = await workloadPodsOn(client, nodes);
    for (const pod of pods) await client.delete(pod, { gracePeriodSeconds: 0 });
    return pods.length === 0;
  });
}

/** The real engine's diff between two stack files, with no cloud credentials. */
export function previewOnSandbox(base: StackFile, head: StackFile, progress: Progress): Promise<Preview> {
  progress("Starting a sandbox for the base file");
  return withSandbox(head.name, async (sandbox) => {
    await deploy(sandbox, base, progress, { withDraining: true });
    await emptyDrainingPools(sandbox, base);
    await seedImportedPools(sandbox, head.stack);
    progress("pulumi preview: the new file");
    follow(sandbox.dir, head.path);
    const { stdout, output } = await sandbox.pulumi("preview", "--json");
    return { ...parsePreview(stdout, output), fromSandbox: true };
  });
}
