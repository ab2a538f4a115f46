import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { nodeArguments } from "../local/package-files.ts";
import { scratchFolder } from "../local/process.ts";
import { dumpOf } from "./cluster.ts";
import { type Figure, interleaved, median, timeRatio } from "./measure.ts";

/** The default surge of 33%, so the pool is walked in 5 waves, and in 101 for the fallback to one node. */
const STACK = `config:
  azure-native:location: westeurope
  aks-platform:cluster: { name: bench, kubernetesVersion: "1.36" }
  aks-platform:pools:
    system: { role: system, vmSize: Standard_D4ds_v5, nodes: 3 }
    apps: { role: apps, vmSize: Standard_D8ds_v5, nodes: 100 }
`;

export async function benchUpgrade(): Promise<Figure[]> {
  const [dump, config, floors] = [dumpOf(5000), join(scratchFolder(), "Pulumi.bench.yaml"), [] as number[]];
  writeFileSync(config, STACK);
  const node = (module: string, ...args: string[]) => execa(process.execPath, [...nodeArguments(module), ...args]);
  const [upgrade] = await interleaved(3, [
    () => node("cli/main", "rehearse", "upgrade", "--config", config, "--from", dump),
    async () => floors.push(Number((await node("bench/scheduler-alone", dump)).stdout)),
  ]);
  return [
    timeRatio("`rehearse upgrade`, 5,000 pods on 100 nodes, over the scheduler alone", 8, upgrade, median(floors)),
  ];
}
