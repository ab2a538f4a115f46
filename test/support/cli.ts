import { execa } from "execa";
import { moduleFile, NODE_FLAGS, nodeArguments } from "../../local/package-files.ts";

export const startCli = (args, options = {}) =>
  execa(process.execPath, [...nodeArguments("cli/main"), ...args], { reject: false, ...options });

/** As `npm run cli` does. */
export const startCliFromSources = (args, { env, ...options } = {}) =>
  execa(process.execPath, [...NODE_FLAGS, moduleFile("cli/main"), ...args], {
    reject: false,
    env: { ...env, AKS_PLATFORM_COMPILED: "" },
    ...options,
  });

export const cli = (...args) => startCli(args, { stdin: "ignore" });

/** Runs a command with `--format json`, and adds its exit code to the result. */
export async function cliJson(...args) {
  const { stdout, stderr, exitCode } = await cli(...args, "--format", "json");
  if (!stdout) throw new Error(`No result: ${stderr}`);
  return { ...JSON.parse(stdout), exitCode };
}

export const quietly = () => undefined;

export const withRule = ({ findings }, rule) => findings.filter((finding) => finding.rule === rule);
export const namesWithRule = (result, rule) => withRule(result, rule).map(({ name }) => name);
export const errorRules = ({ findings }) => [
  ...new Set(findings.filter(({ severity }) => severity === "error").map(({ rule }) => rule)),
];
