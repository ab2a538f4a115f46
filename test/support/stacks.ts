import { writeFileSync } from "node:fs";
import { packageFile } from "../../local/package-files.ts";
import { parseStack } from "../../model/stack/parse-stack.ts";
import { toYaml } from "../../model/yaml.ts";
import { loadStackFile } from "../../operations/stack-file.ts";
import { tempFile } from "./files.ts";

export const SIZE = "Standard_D4ds_v5";

export const MINIMAL = {
  cluster: { name: "test", kubernetesVersion: "1.36" },
  pools: {
    system: { role: "system", vmSize: SIZE, nodes: 3 },
    platform: { role: "platform", vmSize: SIZE, nodes: 3 },
    apps: { role: "apps", vmSize: SIZE, nodes: { min: 3, max: 6 } },
  },
};

/** A shipped stack's settings, without their prefix. */
export function shipped(name) {
  const { config } = loadStackFile(packageFile(name.includes("/") ? name : `Pulumi.${name}.yaml`));
  const own = Object.entries(config).filter(([key]) => key.startsWith("aks-platform:"));
  return Object.fromEntries(own.map(([key, value]) => [key.split(":")[1], value]));
}

/** A deep merge in which `undefined` removes a key and a list replaces a list. */
export const merged = (...layers) => layers.reduce(mergedPair);

function mergedPair(base, change) {
  if (base?.constructor !== Object || change?.constructor !== Object) return change;
  const entries = Object.keys({ ...base, ...change }).map((key) => [
    key,
    key in change ? mergedPair(base[key], change[key]) : base[key],
  ]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

export function configOf(...settings) {
  const own = Object.entries(merged(...settings)).map(([key, value]) => [`aks-platform:${key}`, value]);
  return { "azure-native:location": "westeurope", ...Object.fromEntries(own) };
}

export const stackOf = (...settings) => parseStack(configOf(...settings)).stack;
export const stackText = (...settings) => toYaml({ config: configOf(...settings) });
export const stackFile = (...settings) => tempFile("Pulumi.test.yaml", stackText(...settings));
export const rewrite = (path, ...settings) => writeFileSync(path, stackText(...settings));
