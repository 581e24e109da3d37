import type { Alphabet } from "../automata/alphabet.ts";
import type { Automaton } from "../automata/automaton.ts";
import { type Diagram, Diagrams, FALSE, Fold, LEAF_LEVEL, leaf, TRUE } from "../automata/diagrams.ts";
import { Distributions } from "../automata/distributions.ts";
import type { Budget } from "../automata/limits.ts";
import { Triples } from "../automata/triples.ts";
import type { Formula } from "./formula.ts";

/** A temporal formula that a state can owe: `X right`, or `left U right`. Every other operator reduces to these. */
export interface Obligation {
  readonly left: Diagram | undefined;
  readonly right: Diagram;
  readonly expiry: number;
  /** Its own test, joined with those of the obligations that it implies or follows from. */
  readonly diagram: Diagram;
  /** What it demands of this step and of the next. */
  readonly unfolding: Diagram;
  readonly label: Formula;
}

/** The work charged for an obligation, which takes far more memory than a node. */
const OBLIGATION_COST = 100;
const NEXT = -2;
const NO_CLOCK = -1;

/**
 * Formula progression on decision diagrams. The levels, from the top:
 *
 *   this step's propositions | the clocks | "the trajectory ends here" | propositions | obligations, newest first
 *
 * A *formula* is a diagram over the last two parts, so formulas that are propositionally equal are one diagram.
 * Replacing each of its tests by that test's unfolding gives a diagram over all five, in which the top two parts
 * choose a *state*: whether to accept if the trajectory ends, and otherwise the formula owed from the next step.
 *
 * Subsumption is built into the encoding. If p implies q, then q is written "q's test or p", so that `p & q` is p
 * and `p | q` is q with no further work. That keeps `G(a -> F[0..500] b)` to one state for each deadline.
 */
export class Progression {
  readonly diagrams: Diagrams;
  readonly alphabet: Alphabet;
  /** The level of "the trajectory ends here". */
  readonly ending: number;
  readonly obligations: Obligation[] = [];
  readonly #numbers: Triples;
  readonly #expiries: number[] = [];
  readonly #unfolded: Fold;

  constructor(alphabet: Alphabet, clockCount: number, budget: Budget) {
    const familyEnds = [...alphabet.familyEnds];
    const ending = familyEnds.length + clockCount;
    while (familyEnds.length <= ending) familyEnds.push(familyEnds.length + 1);
    for (const end of alphabet.familyEnds) familyEnds.push(ending + 1 + end);
    const diagrams = new Diagrams(familyEnds, budget);
    const temporal = familyEnds.length;
    this.diagrams = diagrams;
    this.alphabet = alphabet;
    this.ending = ending;
    this.#numbers = new Triples(budget);
    this.#unfolded = new Fold(diagrams, LEAF_LEVEL, Number, (level, low, high) => {
      const now = level - ending - 1;
      if (level < temporal && diagrams.level(low) > now && diagrams.level(high) >= diagrams.familyEnd(now)) {
        return diagrams.node(now, low, high);
      }
      const test = level < temporal ? diagrams.test(now) : this.obligationAt(level).unfolding;
      // As plain conjunctions and disjunctions, long runs of deadlines absorb each other at once.
      if (high === FALSE) return diagrams.and(diagrams.not(test), low);
      return low === TRUE ? diagrams.or(diagrams.not(test), high) : diagrams.ite(test, high, low);
    });
  }

  obligationAt(level: number): Obligation {
    return this.obligations[LEAF_LEVEL - 1 - level];
  }

  proposition(name: string): Diagram {
    return this.alphabet.diagramOf(name, this.diagrams, this.ending + 1);
  }

  /** Strong next. */
  next(right: Diagram, label: Formula): Diagram {
    if (right === FALSE) return FALSE;
    const number = this.#numbers.intern(TRUE, right, NEXT);
    if (number < this.obligations.length) return this.obligations[number].diagram;
    const { diagrams } = this;
    let diagram = diagrams.test(LEAF_LEVEL - 1 - number);
    const newest = this.#demands(right).reduce((level, part) => Math.min(level, diagrams.level(part)), LEAF_LEVEL);
    const inner = newest < LEAF_LEVEL ? this.obligationAt(newest) : undefined;
    if (inner && inner.left === undefined) {
      if (diagrams.implies(inner.right, right)) diagram = diagrams.or(diagram, inner.diagram);
      else if (diagrams.implies(right, inner.right)) diagram = diagrams.and(diagram, inner.diagram);
    }
    return this.#add({ left: undefined, right, expiry: 0, diagram, unfolding: this.#later(right), label });
  }

  /** Each call with an expiry starts a clock of its own. */
  until(left: Diagram, right: Diagram, expiry: number, label: Formula): Diagram {
    if (right < 0 || left === FALSE || left === right) return right;
    const clock = expiry > 0 ? this.alphabet.tested.length + this.#expiries.push(expiry) - 1 : NO_CLOCK;
    const number = this.#numbers.intern(left, right, clock);
    if (number < this.obligations.length) return this.obligations[number].diagram;
    const { diagrams } = this;
    const demands = this.#demands(right);
    const needed = diagrams.join("or", demands);
    let diagram = diagrams.or(diagrams.test(LEAF_LEVEL - 1 - number), diagrams.join("and", demands));
    diagram = diagrams.and(diagram, diagrams.join("or", [needed, ...this.#demands(left)]));
    // If `right` needs an until that never expires and can wait wherever this one can, so does the whole.
    for (let rest = needed; rest >= 0 && diagrams.low(rest) === FALSE; rest = diagrams.high(rest)) {
      const inner = this.obligationAt(diagrams.level(rest));
      if (inner.left === undefined || inner.expiry > 0 || !diagrams.implies(left, inner.left)) continue;
      diagram = diagrams.and(diagram, inner.diagram);
      if (rest === inner.diagram) break;
    }
    const later = this.#later(diagram);
    const waiting = diagrams.and(this.#unfolded.of(left), expiry > 0 ? diagrams.node(clock, later, FALSE) : later);
    return this.#add({
      left,
      right,
      expiry,
      diagram,
      unfolding: diagrams.or(this.#unfolded.of(right), waiting),
      label,
    });
  }

  /**
   * The automaton of a formula, with the clocks summed out, and the formula that each state owes.
   * No transition leads to its start.
   */
  explore(formula: Diagram): { automaton: Automaton; owed: Diagram[] } {
    const { diagrams, ending } = this;
    const { budget } = diagrams;
    const firstClock = this.alphabet.tested.length;
    const symbols = new Diagrams(this.alphabet.familyEnds, budget);
    const distributions = new Distributions();
    const owed = [formula];
    const accepting = [false];
    const leaves = new Map<Diagram, Diagram>();
    const reach = (state: Diagram): Diagram => {
      let known = leaves.get(state);
      if (known === undefined) {
        distributions.push(owed.length, 1);
        budget.check("states", owed.push(diagrams.whenFalse(state, ending)) - 1);
        accepting.push(diagrams.whenTrue(state, ending) === TRUE);
        known = leaf(distributions.close());
        leaves.set(state, known);
      }
      return known;
    };
    const summed = new Fold(diagrams, ending, reach, (level, low, high) => {
      if (level < firstClock) return symbols.node(level, low, high);
      const mixed = distributions.mix(this.#expiries[level - firstClock], leaf(high), leaf(low));
      budget.spend(2 * (distributions.states.length - distributions.starts[mixed]));
      return leaf(mixed);
    });
    const transitions: Diagram[] = [];
    for (const rest of owed) transitions.push(summed.of(this.#unfolded.of(rest)));
    return { automaton: { start: 0, accepting, transitions, diagrams: symbols, distributions }, owed };
  }

  /** What a formula asks of its obligations, for each choice of the propositions. */
  #demands(formula: Diagram): Diagram[] {
    const { diagrams } = this;
    const temporal = diagrams.familyEnds.length;
    if (diagrams.level(formula) >= temporal) return [formula];
    const parts = new Set([formula]);
    const demands: Diagram[] = [];
    for (const part of parts) {
      if (diagrams.level(part) >= temporal) demands.push(part);
      else parts.add(diagrams.low(part)).add(diagrams.high(part));
    }
    diagrams.budget.spend(2 * parts.size);
    return demands;
  }

  /** There is a next step, and `formula` holds from it. */
  #later(formula: Diagram): Diagram {
    return this.diagrams.node(this.ending, formula, FALSE);
  }

  #add(obligation: Obligation): Diagram {
    this.diagrams.budget.spend(OBLIGATION_COST);
    this.obligations.push(obligation);
    if (obligation.diagram >= 0) this.#unfolded.set(obligation.diagram, obligation.unfolding);
    return obligation.diagram;
  }
}
