import { extname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { compile } from "../compile.ts";

const TRIM_SDK = fileURLToPath(new URL(`trim-sdk${extname(import.meta.url)}`, import.meta.url));

interface Start {
  nodeFlags: string[];
  entryPoint: string;
}

/** How the language host starts the program: compiled afresh where tsx would compile it, else as the project says. */
export async function quickStart(nodeargs: string, pwd: string, entryPoint: string): Promise<Start> {
  const asDeclared = { nodeFlags: nodeargs.split(" ").filter(Boolean), entryPoint };
  const loadable = /^--import tsx(\/esm)?$/.test(nodeargs) ? ".ts" : ".js";
  const home = process.env.PULUMI_HOME;
  if (!home || !entryPoint.endsWith(loadable) || (loadable === ".js" && nodeargs)) return asDeclared;
  // Pulumi's loader says best what is wrong with a program that does not compile.
  return compile(resolve(pwd, entryPoint), join(home, "program"), [TRIM_SDK]).then(
    (compiled) => ({ nodeFlags: [], entryPoint: compiled }),
    () => asDeclared,
  );
}
