// The code runs as TypeScript from a checkout and as JavaScript from dist/ once installed.
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const FROM_SOURCE = import.meta.url.endsWith(".ts");
const CODE_ROOT = fileURLToPath(new URL("..", import.meta.url));

/** A file that ships as it is, such as environment.yml. */
export function packageFile(path: string): string {
  return join(CODE_ROOT, FROM_SOURCE ? "." : "..", path);
}

/** A module of ours, named without its extension. */
export function moduleFile(name: string): string {
  return join(CODE_ROOT, `${name}.${FROM_SOURCE ? "ts" : "js"}`);
}

export const NODE_FLAGS: readonly string[] = FROM_SOURCE ? ["--import", import.meta.resolve("tsx")] : [];

/** The arguments with which Node runs one of our modules. */
export function nodeArguments(name: string): string[] {
  return [...NODE_FLAGS, moduleFile(name)];
}
