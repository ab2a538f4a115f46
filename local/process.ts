import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, mkdtempSync, openSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { UserError } from "../model/errors.ts";
import { withoutStackTrace } from "../model/text.ts";

/**
 * Runs a program until our end of its stdin closes, then kills it. The kernel closes that pipe
 * however we die, so not even SIGKILL leaves a server behind.
 */
const TETHER = `
exec 3<&0
"$@" </dev/null 3<&- &
child=$!
(read -r _ <&3; kill -9 "$child") 2>/dev/null &
watcher=$!
wait "$child"
kill "$watcher" 2>/dev/null
wait`;

export interface Server {
  /** Throws, with the end of its log, if the program has stopped. */
  assertRunning(): void;
  readonly running: boolean;
  stop(): Promise<void>;
}

export interface ServerOptions {
  cwd: string;
  name?: string;
  env?: NodeJS.ProcessEnv;
}

/** The end of a log, for an error to quote: the log itself may be deleted before anyone reads the error. */
export function lastWords(logFile: string): string {
  const text = existsSync(logFile) ? withoutStackTrace(readFileSync(logFile, "utf8")).trim() : "";
  return text ? `Its last words:\n${text.split("\n").slice(-8).join("\n")}` : "It logged nothing.";
}

/** Starts a long-running program that cannot outlive this process. It logs to `<cwd>/<name>.log`. */
export function startServer(program: string, args: readonly string[], options: ServerOptions): Server {
  const { cwd, name = basename(program), env = {} } = options;
  const logFile = join(cwd, `${name}.log`);
  const log = openSync(logFile, "a");
  // A bare environment keeps the user's proxies, ETCD_* and KUBECONFIG away from the program.
  const shell = spawn("/bin/sh", ["-c", TETHER, name, program, ...args], {
    cwd,
    env,
    stdio: ["pipe", log, log],
    detached: true,
  });
  closeSync(log);
  const exited = once(shell, "exit");
  const isRunning = (): boolean => shell.exitCode === null && shell.signalCode === null;
  return {
    get running() {
      return isRunning();
    },
    assertRunning() {
      if (isRunning()) return;
      throw new UserError(`${name} stopped. ${lastWords(logFile)}`);
    },
    async stop() {
      shell.stdin?.destroy();
      await exited;
    },
  };
}

const scratchFolders = new Set<string>();

export function removeScratch(folder: string): void {
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  scratchFolders.delete(folder);
}

process.once("exit", () => scratchFolders.forEach(removeScratch));

/** A private temporary folder that is removed at exit, if not before. */
export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "aks-platform-"));
  scratchFolders.add(folder);
  return folder;
}
