// Runs ahead of Pulumi's loader for a compiled program, and spares it work in the SDK that has no bearing on resources.
import { createRequire, Module } from "node:module";

const load = createRequire(import.meta.url);
const loadForSdk = createRequire(load.resolve("@pulumi/pulumi"));

/** Loads a module of the SDK, or one that it depends on, only when one of these functions is called. */
function putOff(name: string, functions: readonly string[]): void {
  const path = loadForSdk.resolve(name);
  if (load.cache[path]) return;
  const placeholder = Object.assign(new Module(path), { loaded: true });
  for (const key of functions) {
    placeholder.exports[key] = (...args: unknown[]): unknown => {
      if (load.cache[path] === placeholder) delete load.cache[path];
      return load(path)[key](...args);
    };
  }
  load.cache[path] = placeholder;
}

// These serialize closures, and bring in a TypeScript compiler and much of npm.
putOff("./runtime/closure/serializeClosure.js", ["serializeFunction", "serializeFunctionAsync"]);
putOff("./runtime/closure/codePaths.js", ["computeCodePaths", "findWorkspaceRoot"]);

// The loader uses these only within a caller's trace, or with `--tracing`, which the language host never passes.
const TRACING = [
  "resources",
  "sdk-trace-base",
  "sdk-trace-node",
  "exporter-zipkin",
  "instrumentation",
  "instrumentation-grpc",
];
if (!process.env.TRACEPARENT) for (const name of TRACING) putOff(`@opentelemetry/${name}`, []);

// It would have every frame of every stack trace looked up in a source map.
putOff("source-map-support/register", []);
