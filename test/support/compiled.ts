// The tests start hundreds of our processes, and one that loads TypeScript takes three times as long to start.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { packageFile } from "../../local/package-files.ts";

/** Beside dist/, which `npm pack` empties while other tests run. */
export const COMPILED = packageFile(".compiled");

/** Its 900 files take most of a second to load, for the one class that we use. */
const CLIENT = "@kubernetes/client-node";
const { version } = createRequire(import.meta.url)(`${CLIENT}/package.json`);
const CLIENT_FILE = join(COMPILED, `client-node-${version}.cjs`);

const compiledPath = (path) =>
  path === CLIENT ? pathToFileURL(CLIENT_FILE).href : path.replace(/^(\..*)\.ts$/, "$1.js");

const oneFileEach = {
  name: "one-file-each",
  setup: ({ onResolve }) =>
    onResolve({ filter: /./ }, ({ path, kind }) =>
      kind === "entry-point" ? undefined : { path: compiledPath(path), external: true },
    ),
};

/** Lays the sources out as the package has them. */
export async function compileCheckout() {
  if (!existsSync(CLIENT_FILE)) {
    const stdin = { contents: `export { KubeConfig } from "${CLIENT}";`, resolveDir: packageFile(".") };
    await build({ stdin, outfile: CLIENT_FILE, bundle: true, platform: "node", format: "cjs" });
  }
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
