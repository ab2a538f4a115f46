// Compiles the package into dist/. npm runs this before it packs, and when it installs from a git URL.
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";

const root = new URL("..", import.meta.url);
// TypeScript 7 is installed under another name, since Pulumi's SDK takes no `typescript` past 6.
const tsc = fileURLToPath(new URL("node_modules/@typescript/native/bin/tsc", root));
// `npm pack` in a fresh clone has installed nothing yet.
if (!existsSync(tsc)) await import("./install.mjs");
rmSync(new URL("dist", root), { recursive: true, force: true });
execFileSync(process.execPath, [tsc, "-p", "tsconfig.build.json"], { cwd: root, stdio: ["ignore", 2, 2] });
chmodSync(new URL("dist/cli/main.js", root), 0o755);
