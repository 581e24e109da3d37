import type { Alphabet } from "../automata/alphabet.ts";
import { type Budget, isPastLimit } from "../automata/limits.ts";
import { type Exploration, explorationOf } from "./exploration.ts";
import type { Formula } from "./formula.ts";

/** Early states cost more than later ones, so at least this share of the work is taken to be done. */
const LEAST_PROGRESS = 1 / 8;
/** The share of an allowance that may go on translating the formula, before any state is known. */
const TRANSLATION_SHARE = 1 / 4;

/** Progression on a whole formula, done in turns beside another method, in case it finishes first. */
export class Rival {
  /** Its share of the work that the other method has done. */
  readonly share: number;
  readonly #begin: () => Exploration;
  readonly #budget: Budget;
  #exploration: Exploration | undefined;
  #spent = 0;

  constructor(formula: Formula, alphabet: Alphabet, budget: Budget, subsumes: boolean, share: number) {
    this.share = share;
    this.#begin = () => explorationOf(formula, alphabet, budget, subsumes);
    this.#budget = budget;
  }

  /** Goes on until it has spent `allowance` in all, and gives the exploration if that is complete. */
  advance(allowance: number): Exploration | undefined {
    if (allowance <= this.#spent) return undefined;
    try {
      this.#spent += this.#budget.aside(allowance - this.#spent, () => {
        this.#exploration ??= this.#begin();
        this.#exploration.finish();
      });
    } catch (error) {
      if (!isPastLimit(error)) throw error;
      this.#spent = Infinity;
      this.#exploration = undefined;
    }
    return this.#exploration?.progress === 1 ? this.#exploration : undefined;
  }

  /** As `advance`, but it holds back while so many states wait that it is unlikely to finish within `allowance`. */
  advanceIfPromising(allowance: number): Exploration | undefined {
    if (this.#exploration) return this.advance(allowance * Math.max(LEAST_PROGRESS, this.#exploration.progress));
    // An interrupted translation starts again, so each try must be longer than all before it.
    const own = TRANSLATION_SHARE * allowance;
    return own > 2 * this.#spent ? this.advance(own) : undefined;
  }
}
