// A developer's own cluster and stack must never be what a test reaches.
for (const name of ["KUBECONFIG", "AKS_PLATFORM_CONFIG", "PROMETHEUS_URL", "PROMETHEUS_TOKEN"])
  delete process.env[name];

const stoppers = [];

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
