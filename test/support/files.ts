import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "../../local/process.ts";

/** Writes a file into a folder of its own, which goes at exit. Anything but text or bytes is written as JSON. */
export function tempFile(name, content) {
  const path = join(scratchFolder(), name);
  writeFileSync(path, typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content));
  return path;
}

export const dumpFile = (...items) => tempFile("dump.json", { apiVersion: "v1", kind: "List", items: items.flat(3) });
