import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs";

function describeProcess(pid) {
  try {
    return `${readlinkSync(`/proc/${pid}/cwd`)} ${readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ")}`;
  } catch {
    return "";
  }
}

/** The processes that work in a folder, or name it in their arguments. */
export function processesUsing(dir) {
  const all = existsSync("/proc/self")
    ? readdirSync("/proc").filter(Number).map(describeProcess)
    : execFileSync("lsof", ["-d", "cwd", "-F", "n"], { encoding: "utf8" }).split("\n");
  return all.filter((line) => line.includes(dir));
}

/** Kills the server of this name that works in a test's own folder. */
export function killServer(dir, name) {
  const isIt = (pid) => {
    try {
      return readlinkSync(`/proc/${pid}/cwd`) === dir && readlinkSync(`/proc/${pid}/exe`).endsWith(`/${name}`);
    } catch {
      return false;
    }
  };
  process.kill(Number(readdirSync("/proc").filter(Number).find(isIt)), "SIGKILL");
}

export const onLinux = (...test) => (process.platform === "linux" ? it : it.skip)(...test);
