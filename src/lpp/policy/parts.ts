import type { Place } from "../language/demonstrations.ts";
import { type Program, printProgram } from "../language/dsl.ts";
import type { Arrows } from "../language/symmetry.ts";

export interface Test {
  readonly program: Program;
  readonly negated: boolean;
}

/** One policy of the mixture. A clause accepts a click if all its tests pass. */
export interface Particle {
  readonly weight: number;
  readonly clauses: readonly (readonly Test[])[];
  /** For each clause; they never fall. The clauses of the first rank in which any accepts a cell decide. */
  readonly ranks: readonly number[];
}

/** What the most probable policy makes of the demonstrations that it was learned from. */
export interface Fit {
  /** The steps whose clicks it takes for slips. */
  readonly setAside: readonly Place[];
  /** The steps where it accepts other cells as well as the clicked one. */
  readonly undecided: readonly Place[];
  /** For each of its clauses, how many of the clicks it was the first to accept. */
  readonly uses?: readonly number[];
}

/** How well policies predicted demonstrations that they were not learned from. */
export interface HeldOut {
  /** The share of the clicks that they predicted. */
  readonly accuracy: number;
  /** The further share where they accepted the click, but first chose a cell that the demonstrator clicked later. */
  readonly reordered: number;
  /** The share that is predicted by always clicking one value: its first cell, or any at random. */
  readonly guess: number;
  readonly steps: number;
  readonly demonstrations: number;
  /** How many independent clicks the steps are worth, given that misses cluster in some demonstrations. */
  readonly trials: number;
  /** How many of the demonstrations they predicted without a miss. */
  readonly flawless: number;
  /** In how many of them they kept choosing a cell that the demonstrator passed over and never clicked. */
  readonly passedOver: number;
}

export interface PolicyParts extends Fit {
  readonly values: readonly string[];
  readonly arrows: Arrows;
  readonly particles: readonly Particle[];
  readonly heldOut?: HeldOut;
}

export function printTest({ program, negated }: Test): string {
  return `${negated ? "not " : ""}${printProgram(program)}`;
}
