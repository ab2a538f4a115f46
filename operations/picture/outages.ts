// The worst outage of each kind, before and after.
import type { Loss, Outage } from "../../rehearsal/outages.ts";
import type { Attempt } from "../../rehearsal/ways.ts";
import type { World } from "../../rehearsal/world.ts";
import { shownNames } from "../outage/words.ts";
import { changeScene } from "./change.ts";
import type { Picture } from "./picture.ts";

/** By the pods that do not come back, then by the pools that must grow, then by the pods that must move. */
const harmOver = (one: Attempt, other: Attempt): number =>
  one.failures.length - other.failures.length ||
  one.outcome.grown.size - other.outcome.grown.size ||
  one.outcome.fates.size - other.outcome.fates.size;

/** Keeps three worlds at most, since one for each node of a large cluster would not fit in memory. */
export class WorstOutages {
  readonly #worst = new Map<Loss, Attempt & { outage: Outage; before: World }>();

  consider(outage: Outage, before: World, attempt: Attempt): void {
    const rival = this.#worst.get(outage.lose);
    if (!rival || harmOver(attempt, rival) > 0) this.#worst.set(outage.lose, { ...attempt, outage, before });
  }

  picture = (): Picture => ({
    scenes: [...this.#worst.values()]
      .sort((a, b) => harmOver(b, a))
      .map(({ outage, before, outcome, failures }, index) => {
        const [name] = shownNames(outage);
        const title = outage.lose === "spot" ? `Losing ${name}` : `Losing the worst ${outage.lose}: ${name}`;
        return { ...changeScene(title, { before, after: outcome.world, failures }), folded: index > 0 };
      }),
  });
}
