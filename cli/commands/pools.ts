// Commands that empty or replace a pool.
import { type Command, Option } from "commander";
import { type CommonOptions, command, requiredStack, wholeNumber } from "../options.ts";
import { confirmer, print } from "../output.ts";
import { progress } from "../progress.ts";

interface RetireFlags extends CommonOptions {
  drain?: boolean;
  abort?: boolean;
  deleteLocalData?: boolean;
  timeout: number;
}

async function runRetire(name: string, options: RetireFlags): Promise<void> {
  const [
    { checkRetirement, poolToRetire },
    { drain, abortDrain },
    { connectToOwnCluster },
    { readSnapshot, takeSnapshot },
  ] = await Promise.all([
    import("../../operations/retire/check.ts"),
    import("../../operations/retire/drain.ts"),
    import("../../operations/own-cluster.ts"),
    import("../../kube/dump.ts"),
  ]);
  const { stack } = await requiredStack(options);
  const pool = poolToRetire(stack, name);
  // Every blocker is shown, since each needs a fix.
  const shown = { ...options, detail: true };
  if (options.from)
    return print(await checkRetirement(stack, await readSnapshot(options.from), pool, options, progress), shown);
  const client = await connectToOwnCluster(stack, options);
  const confirm = confirmer(options);
  if (options.abort) return print(await abortDrain(client, stack, pool, confirm), shown);
  if (options.drain)
    return print(
      await drain(client, stack, pool, { ...options, timeoutSeconds: options.timeout, confirm, progress }),
      shown,
    );
  print(await checkRetirement(stack, await takeSnapshot(client), pool, options, progress), shown);
}

export function addPoolCommands(program: Command): void {
  command(program, "retire <pool>", "empty an agent pool safely", "stack", "output", "cluster", "from", "yes")
    .addOption(new Option("--check", "list what blocks it (the default)").conflicts(["drain", "abort"]))
    .addOption(new Option("--drain", "check, cordon, and evict one node at a time").conflicts(["abort", "from"]))
    .addOption(new Option("--abort", "uncordon its nodes").conflicts("from"))
    .option("--delete-local-data", "accept the loss of emptyDir and hostPath data")
    .option(
      "--timeout <seconds>",
      "how long to wait for each eviction and its replacement",
      wholeNumber(1, 86_400),
      600,
    )
    .action(runRetire);
}
