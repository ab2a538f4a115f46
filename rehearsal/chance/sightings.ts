// How often each workload failed in a run of trials, and whether it does so as often in another run.

/** The change is blamed for a failure that it makes more than this many times as frequent. */
const WORSE = 3;
/** Trials without the change go on until a failure as frequent as with it would have come this often. */
const EXPECTED = 9;

/** Whether this trial's restarts are rollouts. */
export const rollsOut = (trial: number): boolean => trial % 3 === 1;

/** A harm that took a rollout does not excuse one that any restart can do, so those are also counted apart. */
export class Sightings {
  trials = 0;
  readonly #inAll = new Map<string, number>();
  readonly #inRestarts = new Map<string, number>();

  /** Records the workloads that failed in the next trial. */
  add(keys: ReadonlySet<string>): void {
    for (const counts of rollsOut(this.trials) ? [this.#inAll] : [this.#inAll, this.#inRestarts])
      for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
    this.trials++;
  }

  get hasOnlyInRollouts(): boolean {
    return this.#inAll.size > this.#inRestarts.size;
  }

  /** The workloads that do not fail nearly as often in up to `most` trials of `control`. */
  async rarerIn(most: number, control: (trial: number) => Promise<ReadonlySet<string>>): Promise<Set<string>> {
    const fewest = Math.min(...this.#inAll.values(), ...this.#inRestarts.values());
    const [count, other] = [Math.min(most, Math.ceil((EXPECTED * this.trials) / fewest)), new Sightings()];
    const rarer = (own: Map<string, number>, others: Map<string, number>): string[] =>
      [...own].flatMap(([key, times]) => ((others.get(key) ?? 0) * WORSE < (times / this.trials) * count ? key : []));
    const left = (): string[] => [...rarer(this.#inAll, other.#inAll), ...rarer(this.#inRestarts, other.#inRestarts)];
    while (other.trials < count && left().length > 0) other.add(await control(other.trials));
    return new Set(left());
  }
}
