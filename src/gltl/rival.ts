import type { Alphabet } from "../automata/alphabet.ts";
import { type Budget, isPastLimit } from "../automata/limits.ts";
import { type Exploration, explorationOf } from "./exploration.ts";
import type { Formula } from "./formula.ts";

/** Early states cost more than later ones, so at least this share of the work is taken to be done. */
const LEAST_PROGRESS = 1 / 8;
/** The share of an allowance that may go on translating the formula, before any state is known. */
const TRANSLATION_SHARE = 1 / 4;
/** Rivals get a turn whenever the work has grown by this factor. */
const TURN_FACTOR = 1.25;
/** If a part is past the limits, the whole may not be. Each rival may then go on to this share of the limit on work. */
const LAST_TRY_SHARE = 1 / 8;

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

/** Runs `favourite`, and interrupts it now and then to give each rival a turn. The first to finish gives the result. */
export function race<T>(
  favourite: () => T,
  rivals: readonly Rival[],
  budget: Budget,
  firstTurn: number,
): T | Exploration {
  const lastAllowance = LAST_TRY_SHARE * budget.left;
  let winner: Exploration | undefined;
  const takeTurns = (): void => {
    for (const rival of rivals) winner ??= rival.advanceIfPromising(rival.share * budget.spent);
    if (winner) throw winner;
    budget.setAlarm(TURN_FACTOR * budget.spent, takeTurns);
  };
  budget.setAlarm(budget.spent + firstTurn, takeTurns);
  try {
    return favourite();
  } catch (error) {
    budget.setAlarm(Infinity);
    if (isPastLimit(error)) for (const rival of rivals) winner ??= rival.advance(lastAllowance);
    if (winner) return winner;
    throw error;
  } finally {
    budget.setAlarm(Infinity);
  }
}
