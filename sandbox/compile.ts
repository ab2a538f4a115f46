// Compiles a module of ours into one file, which starts much sooner than its sources do.
import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { basename, extname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { build, type Plugin, transform } from "esbuild";

/** These load their parts on first use. `import` reads every export and so loads them all, a TypeScript compiler too. */
const LAZY_PACKAGES = /^@pulumi\//;

/** Packages stay where they are installed, so that the program and Pulumi's loader share one SDK. */
const installedPackages: Plugin = {
  name: "installed-packages",
  setup({ onResolve, onLoad, resolve }) {
    onResolve({ filter: /^[@\w][^:]*$/ }, async ({ path, kind, resolveDir, pluginData }) => {
      if (pluginData) return undefined;
      const found = await resolve(path, { kind, resolveDir, pluginData: true });
      if (found.errors.length > 0 || found.external) return found;
      if (LAZY_PACKAGES.test(path)) return { path: found.path, namespace: "required" };
      return { path: pathToFileURL(found.path).href, external: true };
    });
    onLoad({ filter: /./, namespace: "required" }, ({ path }) => ({
      contents: `module.exports = requireInstalled(${JSON.stringify(path)});`,
    }));
  },
};

/** A module that looks for files beside itself must still find them. */
const originalPlaces: Plugin = {
  name: "original-places",
  setup({ onLoad }) {
    onLoad({ filter: /\.[jt]s$/, namespace: "file" }, async ({ path }) => {
      const source = readFileSync(path, "utf8");
      if (!source.includes("import.meta.url")) return undefined;
      const define = { "import.meta.url": JSON.stringify(pathToFileURL(path)) };
      return { contents: (await transform(source, { loader: path.endsWith(".ts") ? "ts" : "js", define })).code };
    });
  },
};

/** Returns the compiled file, in `folder`. Nothing is cached. */
export async function compile(entry: string, folder: string): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: [entry],
    bundle: true,
    external: ["file:*"],
    platform: "node",
    format: "esm",
    target: `node${process.versions.node}`,
    // As Node resolves packages.
    conditions: [],
    mainFields: ["main"],
    keepNames: true,
    banner: { js: 'const requireInstalled = (await import("node:module")).createRequire(import.meta.url);' },
    plugins: [installedPackages, originalPlaces],
    logLevel: "silent",
    write: false,
  });
  const [file, draft] = [join(folder, `${basename(entry, extname(entry))}.js`), join(folder, randomUUID())];
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), '{"type":"module"}');
  // Another run may be reading the last one.
  writeFileSync(draft, outputFiles.map(({ text }) => text).join(""));
  renameSync(draft, file);
  return file;
}
