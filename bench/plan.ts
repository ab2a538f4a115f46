import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { nodeArguments, packageFile } from "../local/package-files.ts";
import { scratchFolder } from "../local/process.ts";
import { PROJECT } from "../model/well-known.ts";
import { fromYaml, toYaml } from "../model/yaml.ts";
import { type Figure, interleaved, timeRatio } from "./measure.ts";

function withAnotherNamespace(base: string): string {
  const { config } = fromYaml(readFileSync(base, "utf8")) as { config: Record<string, object> };
  const key = `${PROJECT}:namespaces`;
  const file = join(scratchFolder(), "Pulumi.prod.yaml");
  writeFileSync(file, toYaml({ config: { ...config, [key]: { ...config[key], bench: { pool: "apps" } } } }));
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
