// Runs ahead of a compiled program, and spares it work in Pulumi's SDK that has no bearing on its resources.
import { createRequire, Module } from "node:module";

const load = createRequire(import.meta.url);

/** Loads one of the SDK's modules when one of its functions is first called. */
function putOff(name: string, functions: readonly string[]): void {
  const path = load.resolve(`@pulumi/pulumi/${name}`);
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
putOff("runtime/closure/serializeClosure.js", ["serializeFunction", "serializeFunctionAsync"]);
putOff("runtime/closure/codePaths.js", ["computeCodePaths", "findWorkspaceRoot"]);

// The SDK takes a stack trace for each of its promises, and its loader has every frame looked up in a source map.
Reflect.deleteProperty(Error, "prepareStackTrace");
