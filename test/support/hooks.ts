import { COMPILED, compileCheckout } from "./compiled.ts";
import { reusePlanes } from "./reused-planes.ts";

// A developer's own cluster and stack must never be what a test reaches.
for (const name of ["KUBECONFIG", "AKS_PLATFORM_CONFIG", "PROMETHEUS_URL", "PROMETHEUS_TOKEN"])
  delete process.env[name];

// Nor is Azure's price list, or a cached copy of it.
process.env.AKS_PLATFORM_PRICES_URL = "off";

process.env.AKS_PLATFORM_COMPILED = COMPILED;
export const mochaGlobalSetup = compileCheckout;

const stoppers = [reusePlanes()];

/** Starts something at its first use, and stops it after the last test. */
export function shared(start, stop) {
  let started;
  return () => {
    if (!started) {
      started = start();
      stoppers.push(async () => stop(await started));
    }
    return started;
  };
}

export const mochaHooks = {
  // A parallel worker gets here after each file. It keeps its servers for the next, and they end when it does.
  afterAll: () => process.env.MOCHA_WORKER_ID ?? Promise.allSettled(stoppers.map((stop) => stop())),
};
