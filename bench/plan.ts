import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { parseDocument } from "yaml";
import { nodeArguments, packageFile } from "../local/package-files.ts";
import { scratchFolder } from "../local/process.ts";
import { PROJECT } from "../model/well-known.ts";
import { type Figure, interleaved, timeRatio } from "./measure.ts";

function withAnotherNamespace(base: string): string {
  const document = parseDocument(readFileSync(base, "utf8"));
  document.setIn(["config", `${PROJECT}:namespaces`, "bench"], { pool: "apps" });
  const file = join(scratchFolder(), "Pulumi.prod.yaml");
  writeFileSync(file, document.toString());
  return file;
}

export async function benchPlan(): Promise<Figure[]> {
  const base = packageFile("Pulumi.prod.yaml");
  const head = withAnotherNamespace(base);
  const run = (...args: string[]): Promise<unknown> =>
    execa(process.execPath, [...nodeArguments("cli/main"), ...args, "--config", head]);
  const [planning, rendering] = await interleaved(3, [() => run("plan", "--base", base), () => run("render")]);
  return [timeRatio("`plan --base`, over `render`", 4, planning, rendering)];
}
