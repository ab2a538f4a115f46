// What will fail a deployment, mostly because Azure refuses it, in a file that is otherwise sound.
import { error, type Problem } from "../problems.ts";

interface Refusal extends Problem {
  atDeployment: true;
}

/** An error that fails `validate` and `plan`. The model can still be built, so the other commands go on. */
export const refusal: typeof error = (...parts): Refusal => ({ ...error(...parts), atDeployment: true });

export const makesFileInvalid = (problem: Problem): boolean =>
  problem.severity === "error" && !("atDeployment" in problem);
