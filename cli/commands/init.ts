import { basename, resolve } from "node:path";
import type { Command } from "commander";
import { UserError } from "../../model/errors.ts";
import { listed } from "../../model/text.ts";
import type { ProjectSettings } from "../../operations/init/project-files.ts";
import { type CommonOptions, command } from "../options.ts";
import { ask, print } from "../output.ts";
import { progress } from "../progress.ts";

type InitFlags = CommonOptions & Partial<ProjectSettings>;

async function settingsOf(dir: string, { name, location, poolLabel }: InitFlags): Promise<ProjectSettings> {
  const flags = { "--name": name, "--location": location, "--pool-label": poolLabel };
  const missing = Object.entries(flags).flatMap(([flag, value]) => (value === undefined ? flag : []));
  if (missing.length > 0 && !process.stdin.isTTY)
    throw new UserError(`There is no terminal to ask on, so nothing was written. Pass ${listed(missing)}.`);
  return {
    name: name ?? (await ask("The project's name, with which its clusters' names start:", basename(resolve(dir)))),
    location: location ?? (await ask("The Azure region:", "westeurope")),
    poolLabel: poolLabel ?? (await ask("The node label by which workloads select a pool:", "example.com/pool")),
  };
}

export function addInitCommand(program: Command): void {
  command(program, "init <dir>", "write a project of your own that depends on this package", "output")
    .option("--name <name>", "the project's name; its clusters are NAME-dev and NAME-prod")
    .option("--location <region>", "the Azure region")
    .option("--pool-label <key>", "the node label that holds a pool's label, such as example.com/pool")
    .action(async (dir: string, options: InitFlags) => {
      const { init } = await import("../../operations/init/init.ts");
      print(await init(dir, await settingsOf(dir, options), progress), options);
    });
}
