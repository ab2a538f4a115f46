import type { Command } from "commander";
import { type CommonOptions, command, stackOrShipped } from "../options.ts";
import { print } from "../output.ts";
import { progress } from "../progress.ts";

type SandboxFlags = CommonOptions & { dir: string };

const operations = () => import("../../operations/sandbox/sandbox.ts");
const withDir = (added: Command): Command => added.option("--dir <folder>", "the sandbox's folder", ".sandbox");

export function addSandboxCommands(program: Command): void {
  command(
    program,
    "demo",
    "deploy a stack to a throwaway sandbox, and show where example workloads land",
    "stack",
    "output",
  ).action(async (options: CommonOptions) => {
    const { demo } = await import("../../operations/demo/demo.ts");
    print(await demo(await stackOrShipped(options), progress), options);
  });

  const sandbox = program
    .command("sandbox")
    .description("a local cluster with a real control plane and the real Pulumi engine");

  withDir(command(sandbox, "up", "start a sandbox, or update it", "stack", "output")).action(
    async (options: SandboxFlags) => {
      const [{ sandboxUp }, { followedFile }] = await Promise.all([operations(), import("../../sandbox/project.ts")]);
      const config = options.stack ? undefined : (options.config ?? followedFile(options.dir));
      print(await sandboxUp(options.dir, await stackOrShipped({ ...options, config }), progress), options);
    },
  );

  withDir(command(sandbox, "down", "stop a sandbox and delete its folder", "output")).action(
    async (options: SandboxFlags) => {
      print(await (await operations()).sandboxDown(options.dir), options);
    },
  );

  withDir(
    command(sandbox, "exec [command...]", "run pulumi, kubectl, aks-platform or a shell against a sandbox"),
  ).action(async (words: string[], options: SandboxFlags) => {
    // Ctrl-C reaches the command too, and it is the command's to handle.
    process.removeAllListeners("SIGINT").on("SIGINT", () => undefined);
    process.exitCode = await (await operations()).sandboxExec(options.dir, words);
  });
}
