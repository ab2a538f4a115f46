import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, mkdtempSync, openSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { UserError } from "../model/errors.ts";
import { withoutStackTrace } from "../model/text.ts";
import { temporaryPrefix } from "./leftovers.ts";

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
status=$?
kill "$watcher" 2>/dev/null
wait
exit "$status"`;

/** The shell's exit code for a program that got SIGKILL. */
const KILLED = 137;

export interface Server {
  /** Throws, with the end of its log, if the program has stopped. */
  assertRunning(): void;
  readonly running: boolean;
  /** Gives the error of `assertRunning` as soon as the program stops unasked. After `stop`, it never settles. */
  readonly died: Promise<UserError>;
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
  const obituary = (): UserError => {
    const killed = shell.exitCode === KILLED ? "It was killed, as happens when memory runs out. " : "";
    return new UserError(`${name} stopped. ${isAsked ? "" : killed}${lastWords(logFile)}`);
  };
  let isAsked = false;
  return {
    died: new Promise((resolve) => shell.once("exit", () => isAsked || resolve(obituary()))),
    get running() {
      return isRunning();
    },
    assertRunning() {
      if (!isRunning()) throw obituary();
    },
    async stop() {
      isAsked ||= isRunning();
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

/** A private temporary folder that is removed when this process ends, however it ends. */
export function scratchFolder(): string {
  const folder = mkdtempSync(temporaryPrefix(tmpdir(), "aks-platform-"));
  scratchFolders.add(folder);
  return folder;
}
