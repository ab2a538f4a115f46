import { join } from "node:path";
import { removeScratch, scratchFolder } from "../local/process.ts";
import { Sandbox } from "./sandbox.ts";

/** Runs `work` on an empty sandbox that is gone afterwards. */
export async function withSandbox<T>(stackName: string, work: (sandbox: Sandbox) => Promise<T>): Promise<T> {
  const folder = scratchFolder();
  const dir = join(folder, "sandbox");
  try {
    return await work(await Sandbox.start(dir, stackName));
  } finally {
    await Sandbox.remove(dir);
    removeScratch(folder);
  }
}
