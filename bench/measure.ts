export interface Figure {
  what: string;
  ratio: number;
  /** The highest ratio that meets the target. */
  target?: number;
  detail: string;
}

export function median(samples: readonly number[]): number {
  return samples.toSorted((a, b) => a - b)[Math.floor(samples.length / 2)] ?? Number.NaN;
}

async function milliseconds(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** The median time of each task. They take turns, so that a busy moment slows all alike. */
export async function interleaved(rounds: number, tasks: readonly (() => Promise<unknown>)[]): Promise<number[]> {
  const samples = tasks.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, task] of tasks.entries()) samples[index]?.push(await milliseconds(task));
  }
  return samples.map(median);
}

export function timeRatio(what: string, target: number, measured = Number.NaN, baseline = Number.NaN): Figure {
  const shown = (ms: number): string => (ms < 1000 ? `${ms.toFixed(2)} ms` : `${(ms / 1000).toFixed(2)} s`);
  return { what, target, ratio: measured / baseline, detail: `${shown(measured)} / ${shown(baseline)}` };
}
