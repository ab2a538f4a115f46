import { readFileSync } from "node:fs";
import { Command } from "commander";
import { PROJECT } from "../model/well-known.ts";
import { packageFile } from "../sandbox/package-files.ts";
import { addCapacityCommands } from "./commands/capacity.ts";
import { addChangeCommands } from "./commands/changes.ts";
import { addSandboxCommands } from "./commands/sandbox.ts";
import { addStackCommands } from "./commands/stack.ts";
import { addVpaCommands } from "./commands/vpa.ts";

/** Each command loads its own code when it runs, so that a quick one stays quick. */
export function createProgram(): Command {
  const { version, description } = JSON.parse(readFileSync(packageFile("package.json"), "utf8"));
  const program = new Command(PROJECT)
    .description(description)
    .version(version)
    .showHelpAfterError("Add --help to see the usage.")
    .exitOverride();
  for (const add of [addSandboxCommands, addStackCommands, addCapacityCommands, addChangeCommands, addVpaCommands])
    add(program);
  return program;
}
