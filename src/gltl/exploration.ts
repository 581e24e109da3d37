import type { Alphabet } from "../automata/alphabet.ts";
import type { Automaton } from "../automata/automaton.ts";
import { type Diagram, Diagrams, LEAF_LEVEL, leaf, TRUE } from "../automata/diagrams.ts";
import { Distributions } from "../automata/distributions.ts";
import { Fold } from "../automata/folds.ts";
import type { Budget } from "../automata/limits.ts";
import type { Formula } from "./formula.ts";
import type { Progression } from "./progression.ts";
import { progressionFor, Translation } from "./translate.ts";

/**
 * A formula's automaton, with the clocks summed out, built a state at a time. It is not minimal, and no transition leads
 * to its start. `transitions` has a gap for each state that has been reached but not yet left.
 */
export class Exploration implements Automaton {
  readonly start = 0;
  readonly accepting: boolean[] = [false];
  readonly transitions: Diagram[] = [];
  readonly diagrams: Diagrams;
  readonly distributions: Distributions = new Distributions();
  /** Each state, as the progression holds it. */
  readonly owed: Diagram[];
  readonly progression: Progression;
  readonly #summed: Fold;
  #finished = 0;

  constructor(progression: Progression, formula: Diagram) {
    const { diagrams: inner, ending, alphabet, expiries } = progression;
    const { budget } = inner;
    const { accepting, distributions } = this;
    const firstClock = alphabet.tested.length;
    const diagrams = new Diagrams(alphabet.familyEnds, budget);
    const owed = [progression.start(formula)];
    const constants: Diagram[] = [];
    const reach = (state: Diagram): Diagram => {
      // A fold remembers the results of nodes, but not of leaves.
      if (state < 0 && constants[-1 - state] !== undefined) return constants[-1 - state];
      const rest = inner.whenFalse(state, ending);
      const own = progression.owedBy(rest);
      const result = leaf(distributions.only(owed.length));
      // Once nothing is owed, the past no longer matters.
      budget.check("states", owed.push(own < 0 ? own : rest) - 1);
      accepting.push(inner.whenTrue(state, ending) === TRUE);
      if (state < 0) constants[-1 - state] = result;
      return result;
    };
    this.diagrams = diagrams;
    this.owed = owed;
    this.progression = progression;
    this.#summed = new Fold(inner, ending, reach, (level, low, high) => {
      if (level < firstClock) return diagrams.node(level, low, high);
      const mixed = distributions.mix(expiries[level - firstClock], leaf(high), leaf(low));
      budget.spend(2 * (distributions.states.length - distributions.starts[mixed]));
      return leaf(mixed);
    });
  }

  transitionOf(state: number): Diagram {
    this.transitions[state] ??= this.#summed.of(this.progression.successors(this.owed[state]));
    return this.transitions[state];
  }

  /** Builds every state. If the budget interrupts it, it can be called again. */
  finish(): this {
    for (; this.#finished < this.owed.length; this.#finished++) this.transitionOf(this.#finished);
    return this;
  }

  /** The share of the states reached so far that `finish` has built. */
  get progress(): number {
    return this.#finished / this.owed.length;
  }
}

export function explorationOf(formula: Formula, alphabet: Alphabet, budget: Budget, subsumes = true): Exploration {
  const progression = progressionFor(formula, alphabet, budget, subsumes);
  return new Exploration(progression, new Translation(progression).of(formula));
}

/** Copies states between two explorations of one formula, whose levels mean the same, and gives each its new number. */
export function stateCopier(from: Exploration, to: Exploration): (state: number) => number {
  const { diagrams } = to.progression;
  // Unfolding a state through its origins goes back through earlier states, which a copy does not have.
  diagrams.notedFrom = LEAF_LEVEL;
  const copy = new Fold(from.progression.diagrams, LEAF_LEVEL, Number, (level, low, high) =>
    diagrams.node(level, low, high),
  );
  const numbers: number[] = [];
  return (state) => {
    if (numbers[state] === undefined) {
      numbers[state] = to.owed.push(copy.of(from.owed[state])) - 1;
      to.accepting.push(from.accepting[state]);
    }
    return numbers[state];
  };
}
