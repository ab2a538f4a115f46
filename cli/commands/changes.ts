// Commands around a change to the stack.
import { type Command, Option } from "commander";
import { UserError } from "../../model/errors.ts";
import type { Preview } from "../../operations/pulumi-preview.ts";
import type { StackFile } from "../../operations/stack-file.ts";
import { type CommonOptions, command, loadStack, requiredStack, wholeNumber } from "../options.ts";
import { confirmer, print } from "../output.ts";
import { progress } from "../progress.ts";

async function savedPreview(path: string, file: StackFile): Promise<Preview> {
  return (await import("../../operations/saved-preview.ts")).readSavedPreview(path, file);
}

async function runPlan(options: CommonOptions & { base?: string; preview?: string }): Promise<void> {
  const [{ plan }, { previewOnSandbox }, { readSnapshot }, { requireEssentials }, { compileCustomPolicies }] =
    await Promise.all([
      import("../../operations/plan/plan.ts"),
      import("../../operations/plan/sandbox-preview.ts"),
      import("../../kube/dump.ts"),
      import("../../operations/snapshot/snapshot.ts"),
      import("../../operations/validate/compile.ts"),
    ]);
  const head = await requiredStack(options);
  const base = options.base ? await loadStack(options.base) : undefined;
  const snapshot = options.from && (await readSnapshot(options.from));
  if (snapshot) requireEssentials(snapshot);
  const notCompiled = await compileCustomPolicies(head.stack, progress);
  const preview = options.preview
    ? await savedPreview(options.preview, head)
    : base && (await previewOnSandbox(base, head, progress));
  if (!preview)
    throw new UserError(
      "There is nothing to compare with. Pass the old stack file with --base, or `pulumi preview --json` output with --preview.",
    );
  const outcome = await plan({ head, base, preview, snapshot }, progress);
  print({ ...outcome, notChecked: [...outcome.notChecked, ...notCompiled] }, options);
}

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

async function runDrift(options: CommonOptions & { preview?: string }): Promise<void> {
  const [{ drift, refreshedPreview }, { connectToOwnCluster }] = await Promise.all([
    import("../../operations/drift/drift.ts"),
    import("../../operations/own-cluster.ts"),
  ]);
  const file = await requiredStack(options);
  const client = await connectToOwnCluster(file.stack, options);
  if (!options.preview) progress("pulumi preview --refresh");
  const preview = options.preview
    ? await savedPreview(options.preview, file)
    : await refreshedPreview(file, options.kubeconfig);
  print(await drift(client, file, preview), options);
}

export function addChangeCommands(program: Command): void {
  command(program, "plan", "check a change to a stack file, as a pull request comment", "stack", "output", "from")
    .option("--base <file>", "the stack file before the change")
    .option("--preview <file>", "the output of `pulumi preview --json`, instead of a preview on a sandbox")
    .action(runPlan);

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

  command(program, "drift", "show what differs between the stack and its cluster", "stack", "output", "cluster")
    .option("--preview <file>", "the output of `pulumi preview --refresh --json`, instead of running it")
    .action(runDrift);
}
