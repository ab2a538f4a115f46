// Compiles the package into dist/. npm runs this before it packs, and when it installs from a git URL.
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, rmSync } from "node:fs";
import { createRequire } from "node:module";

const root = new URL("..", import.meta.url);
// `npm pack` in a fresh clone has installed nothing yet.
if (!existsSync(new URL("node_modules/typescript", root))) await import("./install.mjs");
rmSync(new URL("dist", root), { recursive: true, force: true });
const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");
execFileSync(process.execPath, [tsc, "-p", "tsconfig.build.json"], { cwd: root, stdio: ["ignore", 2, 2] });
chmodSync(new URL("dist/cli/main.js", root), 0o755);
