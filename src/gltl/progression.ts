import type { Alphabet } from "../automata/alphabet.ts";
import type { Automaton } from "../automata/automaton.ts";
import { type Diagram, Diagrams, FALSE, Fold, LEAF_LEVEL, leaf, TRUE } from "../automata/diagrams.ts";
import { Distributions } from "../automata/distributions.ts";
import type { Budget } from "../automata/limits.ts";
import { Triples } from "../automata/triples.ts";
import type { Formula } from "./formula.ts";

/** Makes the formula that stands for an obligation in a state's label. Few callers read labels. */
export type Label = () => Formula;

/**
 * A temporal formula that a state can owe. Every operator reduces to `X right`, `left U right`, a *memory*, which says
 * that `right` held on the step before, and a *loop*, which is `right` under a name that `right` itself can use.
 */
export interface Obligation {
  readonly kind: "next" | "until" | "memory" | "loop";
  readonly left: Diagram;
  right: Diagram;
  /** The level of its clock or, for a memory, of its value on this step; or NO_LEVEL. */
  readonly level: number;
  /** Its own test, joined with those of the obligations that it implies or follows from. */
  readonly diagram: Diagram;
  /** What it demands of this step and of the next. */
  unfolding: Diagram;
  readonly label: Label;
}

/** The work charged for an obligation, which takes far more memory than a node. */
const OBLIGATION_COST = 100;
const NO_LEVEL = -1;
/** Keys that tell other obligations from untils, whose key is their clock's level. */
const NEXT = -2;
const MEMORY = -3;
const LOOP = -4;

/**
 * Formula progression on decision diagrams. The levels, from the top:
 *
 *   this step's propositions | clocks | memories | "the trajectory ends here" | slots | propositions | obligations
 *
 * A *formula* is a diagram over the last two parts, so formulas that are propositionally equal are one diagram.
 * Replacing each of its tests by that test's unfolding gives a diagram in which the top parts choose a *state*:
 * whether to accept if the trajectory ends, and otherwise the formula owed from the next step.
 *
 * With past operators, a state also has a *slot* for each memory: the formula that must hold from the next step for
 * the remembered one to have held on this. That is a constant unless the remembered formula looks ahead.
 *
 * Subsumption is built into the encoding. If p implies q, then q is written "q's test or p", so that `p & q` is p
 * and `p | q` is q with no further work. That keeps `G(a -> F[0..500] b)` to one state for each deadline.
 */
export class Progression {
  readonly diagrams: Diagrams;
  readonly alphabet: Alphabet;
  /** The level of "the trajectory ends here". */
  readonly ending: number;
  readonly firstProposition: number;
  /** Newer ones are tested first. */
  readonly obligations: Obligation[] = [];
  readonly #keys: Triples;
  readonly #expiries: number[] = [];
  readonly #memories: Obligation[] = [];
  readonly #firstMemory: number;
  readonly #unfolded: Fold;
  /** How many of the obligations have their unfolding. */
  #unfoldedCount = 0;

  constructor(alphabet: Alphabet, clockCount: number, memoryCount: number, budget: Budget) {
    budget.spend(OBLIGATION_COST * memoryCount);
    const familyEnds = [...alphabet.familyEnds];
    const ending = familyEnds.length + clockCount + memoryCount;
    const firstProposition = ending + 1 + memoryCount;
    while (familyEnds.length < firstProposition) familyEnds.push(familyEnds.length + 1);
    for (const end of alphabet.familyEnds) familyEnds.push(firstProposition + end);
    const diagrams = new Diagrams(familyEnds, budget);
    const temporal = familyEnds.length;
    this.diagrams = diagrams;
    this.alphabet = alphabet;
    this.ending = ending;
    this.firstProposition = firstProposition;
    this.#firstMemory = ending - memoryCount;
    this.#keys = new Triples(budget);
    this.#unfolded = new Fold(diagrams, LEAF_LEVEL, Number, (level, low, high) => {
      const now = level - firstProposition;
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
    return this.alphabet.diagramOf(name, this.diagrams, this.firstProposition);
  }

  /** Strong next. */
  next(right: Diagram, label: Label): Diagram {
    if (right === FALSE) return FALSE;
    const number = this.#keys.intern(TRUE, right, NEXT);
    if (number < this.obligations.length) return this.obligations[number].diagram;
    const { diagrams } = this;
    let diagram = diagrams.test(LEAF_LEVEL - 1 - number);
    const newest = this.#demands(right).reduce((level, part) => Math.min(level, diagrams.level(part)), LEAF_LEVEL);
    const inner = newest < LEAF_LEVEL ? this.obligationAt(newest) : undefined;
    if (inner?.kind === "next") {
      if (diagrams.implies(inner.right, right)) diagram = diagrams.or(diagram, inner.diagram);
      else if (diagrams.implies(right, inner.right)) diagram = diagrams.and(diagram, inner.diagram);
    }
    return this.#settle(this.#add("next", TRUE, right, NO_LEVEL, diagram, label), this.#later(right));
  }

  /** Each call with an expiry starts a clock of its own. */
  until(left: Diagram, right: Diagram, expiry: number, label: Label): Diagram {
    if (right < 0 || left === FALSE || left === right) return right;
    const clock = expiry > 0 ? this.alphabet.tested.length + this.#expiries.push(expiry) - 1 : NO_LEVEL;
    const number = this.#keys.intern(left, right, clock);
    if (number < this.obligations.length) return this.obligations[number].diagram;
    const { diagrams } = this;
    const demands = this.#demands(right);
    const needed = diagrams.join("or", demands);
    let diagram = diagrams.or(diagrams.test(LEAF_LEVEL - 1 - number), diagrams.join("and", demands));
    diagram = diagrams.and(diagram, diagrams.join("or", [needed, ...this.#demands(left)]));
    // If `right` needs an until that never expires and can wait wherever this one can, so does the whole.
    for (let rest = needed; rest >= 0 && diagrams.low(rest) === FALSE; rest = diagrams.high(rest)) {
      const inner = this.obligationAt(diagrams.level(rest));
      if (inner.kind !== "until" || inner.level !== NO_LEVEL || !diagrams.implies(left, inner.left)) continue;
      diagram = diagrams.and(diagram, inner.diagram);
      if (rest === inner.diagram) break;
    }
    return this.#add("until", left, right, clock, diagram, label).diagram;
  }

  /** That `left S right` held on the step before. With `left` false, this is `Y right`. */
  remember(left: Diagram, right: Diagram, label: Label): Diagram {
    if (right === FALSE) return FALSE;
    const number = this.#keys.intern(left, right, MEMORY);
    if (number < this.obligations.length) return this.obligations[number].diagram;
    const { diagrams } = this;
    const level = this.#firstMemory + this.#memories.length;
    const test = diagrams.test(LEAF_LEVEL - 1 - number);
    const memory = this.#add("memory", left, diagrams.or(right, diagrams.and(left, test)), level, test, label);
    this.#memories.push(memory);
    return this.#settle(memory, diagrams.test(level));
  }

  /** A name for a formula that uses the name itself, from the next step on. Set its `right` before exploring. */
  loop(label: Label): Obligation {
    const number = this.#keys.intern(this.obligations.length, 0, LOOP);
    return this.#add("loop", TRUE, FALSE, NO_LEVEL, this.diagrams.test(LEAF_LEVEL - 1 - number), label);
  }

  /** What a state owes, without its slots. */
  owedBy(state: Diagram): Diagram {
    const { diagrams } = this;
    while (diagrams.level(state) < this.firstProposition) state = diagrams.low(state);
    return state;
  }

  /** A formula with all its slots false, as they are before the first step. */
  start(formula: Diagram): Diagram {
    this.#unfoldNew();
    return this.#withSlots(formula, () => FALSE);
  }

  /** The states that can follow one, as a diagram over this step's propositions and the clocks. */
  successors(state: Diagram): Diagram {
    const { diagrams, ending } = this;
    const unfolded = this.#unfolded;
    if (this.#memories.length === 0 || state < 0) return unfolded.of(state);
    const values: Diagram[] = [];
    const recalled = new Fold(diagrams, ending, Number, (level, low, high) =>
      diagrams.ite(level < this.#firstMemory ? diagrams.test(level) : values[level - this.#firstMemory], high, low),
    );
    // A slot mentions only the memories inside its own, which come before it.
    for (let slot = ending + 1; values.length < this.#memories.length; slot++) {
      values.push(recalled.of(unfolded.of(this.owedBy(diagrams.whenTrue(state, slot)))));
      state = diagrams.whenFalse(state, slot);
    }
    diagrams.budget.spend(values.length);
    const owed = recalled.of(unfolded.of(state));
    const going = this.#withSlots(owed, ({ right }) => recalled.of(unfolded.of(right)));
    return diagrams.ite(diagrams.test(ending), owed, going);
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
    const owed = [this.start(formula)];
    const accepting = [false];
    const leaves = new Map<Diagram, Diagram>();
    const reach = (state: Diagram): Diagram => {
      let known = leaves.get(state);
      if (known === undefined) {
        const rest = diagrams.whenFalse(state, ending);
        const own = this.owedBy(rest);
        distributions.push(owed.length, 1);
        // Once nothing is owed, the past no longer matters.
        budget.check("states", owed.push(own < 0 ? own : rest) - 1);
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
    for (const rest of owed) transitions.push(summed.of(this.successors(rest)));
    return { automaton: { start: 0, accepting, transitions, diagrams: symbols, distributions }, owed };
  }

  #withSlots(owed: Diagram, slotOf: (memory: Obligation) => Diagram): Diagram {
    const { diagrams, ending } = this;
    return this.#memories.reduceRight(
      (rest, memory, i) => diagrams.ite(diagrams.test(ending + 1 + i), slotOf(memory), rest),
      owed,
    );
  }

  /** Untils and loops are unfolded late and in order, since an until inside a loop needs the loop's whole formula. */
  #unfoldNew(): void {
    const { diagrams, obligations } = this;
    for (; this.#unfoldedCount < obligations.length; this.#unfoldedCount++) {
      const obligation = obligations[this.#unfoldedCount];
      const { kind, left, right, level, diagram } = obligation;
      if (kind === "loop") this.#settle(obligation, this.#unfolded.of(right));
      if (kind !== "until") continue;
      const later = this.#later(diagram);
      const waiting = diagrams.and(this.#unfolded.of(left), level >= 0 ? diagrams.node(level, later, FALSE) : later);
      this.#settle(obligation, diagrams.or(this.#unfolded.of(right), waiting));
    }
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

  #add(
    kind: Obligation["kind"],
    left: Diagram,
    right: Diagram,
    level: number,
    diagram: Diagram,
    label: Label,
  ): Obligation {
    const obligation: Obligation = { kind, left, right, level, diagram, unfolding: FALSE, label };
    this.diagrams.budget.spend(OBLIGATION_COST);
    this.obligations.push(obligation);
    return obligation;
  }

  #settle(obligation: Obligation, unfolding: Diagram): Diagram {
    obligation.unfolding = unfolding;
    if (obligation.diagram >= 0) this.#unfolded.set(obligation.diagram, unfolding);
    return obligation.diagram;
  }
}
