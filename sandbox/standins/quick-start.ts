import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { compile } from "../compile.ts";

/** The program ends before optimised code or a small heap would repay their cost. */
const SHORT_LIVED = ["--no-opt", "--min-semi-space-size=32", "--max-semi-space-size=32"];
/** The SDK takes a stack trace for each of its promises. */
const TRACES = process.env.AKS_PLATFORM_DEBUG ? [] : ["--stack-trace-limit=0"];

interface Start {
  nodeFlags: string[];
  entryPoint: string;
}

/** How the language host starts the program: compiled afresh where tsx would compile it, else as the project says. */
export async function quickStart(nodeargs: string, pwd: string, entryPoint: string, trimSdk: string): Promise<Start> {
  const asDeclared = { nodeFlags: nodeargs.split(" ").filter(Boolean), entryPoint };
  const loadable = /^--import tsx(\/esm)?$/.test(nodeargs) ? ".ts" : ".js";
  const home = process.env.PULUMI_HOME;
  if (!home || !entryPoint.endsWith(loadable) || (loadable === ".js" && nodeargs)) return asDeclared;
  // Pulumi's loader says best what is wrong with a program that does not compile.
  return compile(resolve(pwd, entryPoint), join(home, "program")).then(
    (compiled) => ({
      nodeFlags: [...SHORT_LIVED, ...TRACES, `--import=${pathToFileURL(trimSdk)}`],
      entryPoint: compiled,
    }),
    () => asDeclared,
  );
}
