// The tests start hundreds of our processes, and one that loads TypeScript takes three times as long to start.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { build } from "esbuild";
import { packageFile } from "../../local/package-files.ts";

/** Beside dist/, which `npm pack` empties while other tests run. */
export const COMPILED = packageFile(".compiled");

const oneFileEach = {
  name: "one-file-each",
  setup: ({ onResolve }) =>
    onResolve({ filter: /./ }, ({ path, kind }) =>
      kind === "entry-point" ? undefined : { path: path.replace(/^(\..*)\.ts$/, "$1.js"), external: true },
    ),
};

/** Lays the sources out as the package has them. */
export async function compileCheckout() {
  const { include } = JSON.parse(readFileSync(packageFile("tsconfig.json"), "utf8"));
  const { outputFiles } = await build({
    absWorkingDir: packageFile("."),
    entryPoints: include.map((entry) => (entry.endsWith(".ts") ? entry : `${entry}/**/*.ts`)),
    outdir: COMPILED,
    bundle: true,
    platform: "node",
    format: "esm",
    plugins: [oneFileEach],
    write: false,
  });
  for (const { path, text } of outputFiles) {
    // Another run may be reading it.
    if (existsSync(path) && readFileSync(path, "utf8") === text) continue;
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
}
