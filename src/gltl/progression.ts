import type { Alphabet } from "../automata/alphabet.ts";
import { type Diagram, Diagrams, FALSE, LEAF_LEVEL, TRUE } from "../automata/diagrams.ts";
import { Fold, Substitution } from "../automata/folds.ts";
import type { Budget } from "../automata/limits.ts";
import { Triples } from "../automata/triples.ts";
import type { Formula } from "./formula.ts";

/** Makes the formula that stands for an obligation in a state's label. Few callers read labels. */
export type Label = () => Formula;

/**
 * A temporal formula that a state can owe. Every operator reduces to `X right`, `left U right`, a *memory*, which says
 * that `right` held on the step before, and an *alias*, which is `right` under a name of its own.
 */
export interface Obligation {
  readonly kind: "next" | "until" | "memory" | "alias";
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
const OBLIGATION_COST = 40;
/** An until whose operands make more demands than this seldom implies any of them, and looking is costly. */
const MOST_DEMANDS = 16;
const NO_LEVEL = -1;
/** Keys that tell other obligations from untils, whose key is their clock's level. */
const NEXT = -2;
const MEMORY = -3;
const ALIAS = -4;

/** The latest result of `levelsOf`, which the many parts of one formula share. */
let latest: { alphabet: readonly number[]; familyEnds: number[] } | undefined;

/** The families of this step's propositions, then single levels, and from `firstProposition` the families again. */
function levelsOf({ familyEnds: own }: Alphabet, firstProposition: number): readonly number[] {
  if (latest?.alphabet === own && latest.familyEnds.length === firstProposition + own.length) return latest.familyEnds;
  const familyEnds = own.slice();
  while (familyEnds.length < firstProposition) familyEnds.push(familyEnds.length + 1);
  for (const end of own) familyEnds.push(firstProposition + end);
  latest = { alphabet: own, familyEnds };
  return familyEnds;
}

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
 * Newer obligations are then tested first, so that a chain of implications shares its nodes. Without subsumption, older
 * ones are, which is the order in which `ψ | (φ & X(φ U ψ))` decides.
 */
export class Progression {
  readonly diagrams: Diagrams;
  readonly alphabet: Alphabet;
  /** The level of "the trajectory ends here". */
  readonly ending: number;
  readonly firstProposition: number;
  readonly obligations: Obligation[] = [];
  readonly subsumes: boolean;
  readonly #keys: Triples;
  readonly #names = new Map<Diagram, Diagram>();
  /** The expiry of each clock, in the order of their levels. */
  readonly expiries: number[] = [];
  readonly #memories: Obligation[] = [];
  readonly #firstMemory: number;
  readonly #unfolded: Substitution;
  /** Each memory's value in the state that is being left, and the fold that puts those in. */
  readonly #values: Diagram[] = [];
  #recalled: Fold | undefined;
  /** How many of the obligations have their unfolding. */
  #unfoldedCount = 0;

  constructor(alphabet: Alphabet, clockCount: number, memoryCount: number, budget: Budget, subsumes: boolean) {
    budget.spend(OBLIGATION_COST * memoryCount);
    const ending = alphabet.tested.length + clockCount + memoryCount;
    const firstProposition = ending + 1 + memoryCount;
    const familyEnds = levelsOf(alphabet, firstProposition);
    const diagrams = new Diagrams(familyEnds, budget, 128);
    const temporal = familyEnds.length;
    this.diagrams = diagrams;
    this.alphabet = alphabet;
    this.subsumes = subsumes;
    this.ending = ending;
    this.firstProposition = firstProposition;
    this.#firstMemory = ending - memoryCount;
    this.#keys = new Triples(budget);
    this.#unfolded = new Substitution(diagrams, (level, low, high) => {
      const now = level - firstProposition;
      if (level < temporal && diagrams.level(low) > now && diagrams.level(high) >= diagrams.familyEnd(now)) {
        return diagrams.node(now, low, high);
      }
      if (level < temporal) return diagrams.ite(diagrams.test(now), high, low);
      const { unfolding } = this.obligationAt(level);
      // As plain conjunctions and disjunctions, long runs of deadlines absorb each other at once.
      if (high === FALSE) return diagrams.and(diagrams.not(unfolding), low);
      if (low === TRUE) return diagrams.or(diagrams.not(unfolding), high);
      return diagrams.ite(unfolding, high, low);
    });
  }

  obligationAt(level: number): Obligation {
    return this.obligations[this.subsumes ? LEAF_LEVEL - 1 - level : level - this.diagrams.familyEnds.length];
  }

  proposition(name: string): Diagram {
    return this.alphabet.diagramOf(name, this.diagrams, this.firstProposition);
  }

  /**
   * Strong next. Given a label for `right`, it may owe that under a name of its own, which keeps the propositions out of
   * states: tested above all the obligations, they multiply the size of a state that has many.
   */
  next(right: Diagram, label: Label, rightLabel?: Label): Diagram {
    if (right === FALSE) return FALSE;
    const number = this.#keys.intern(TRUE, right, NEXT);
    if (number < this.obligations.length) return this.obligations[number].diagram;
    const { diagrams } = this;
    const diagram = this.subsumes ? this.#subsumeNext(this.#test(number), right) : this.#test(number);
    const next = this.#add("next", TRUE, right, NO_LEVEL, diagram, label);
    const isNamed = rightLabel && diagrams.isTest(diagram) && diagrams.level(right) < diagrams.familyEnds.length;
    return this.#settle(next, this.#later(isNamed ? this.#named(right, rightLabel) : right));
  }

  #named(formula: Diagram, label: Label): Diagram {
    let name = this.#names.get(formula);
    if (name === undefined) {
      const alias = this.alias(label);
      alias.right = formula;
      name = alias.diagram;
      this.#names.set(formula, name).set(this.diagrams.not(formula), this.diagrams.not(name));
    }
    return name;
  }

  /** Each call with an expiry starts a clock of its own. */
  until(left: Diagram, right: Diagram, expiry: number, label: Label): Diagram {
    if (right < 0 || left === FALSE || left === right) return right;
    const clock = expiry > 0 ? this.alphabet.tested.length + this.expiries.push(expiry) - 1 : NO_LEVEL;
    const number = this.#keys.intern(left, right, clock);
    if (number < this.obligations.length) return this.obligations[number].diagram;
    const diagram = this.subsumes ? this.#subsumeUntil(this.#test(number), left, right) : this.#test(number);
    return this.#add("until", left, right, clock, diagram, label).diagram;
  }

  #subsumeUntil(test: Diagram, left: Diagram, right: Diagram): Diagram {
    const { diagrams } = this;
    const demands = this.#demands(right);
    const waits = this.#demands(left);
    if (demands.length + waits.length > MOST_DEMANDS) return test;
    const needed = diagrams.join("or", demands);
    let diagram = diagrams.or(test, diagrams.join("and", demands));
    diagram = diagrams.and(diagram, diagrams.join("or", [needed, ...waits]));
    // If `right` needs an until that never expires and can wait wherever this one can, so does the whole.
    for (let rest = needed; rest >= 0 && diagrams.low(rest) === FALSE; rest = diagrams.high(rest)) {
      const inner = this.obligationAt(diagrams.level(rest));
      if (inner.kind !== "until" || inner.level !== NO_LEVEL || !diagrams.implies(left, inner.left)) continue;
      diagram = diagrams.and(diagram, inner.diagram);
      if (rest === inner.diagram) break;
    }
    // Where implications of both directions mix, they cost more nodes than they save states.
    return this.#isChain(diagram, FALSE) || this.#isChain(diagram, TRUE) ? diagram : test;
  }

  /** That `left S right` held on the step before. With `left` false, this is `Y right`. */
  remember(left: Diagram, right: Diagram, label: Label): Diagram {
    if (right === FALSE) return FALSE;
    const number = this.#keys.intern(left, right, MEMORY);
    if (number < this.obligations.length) return this.obligations[number].diagram;
    const { diagrams } = this;
    const memory = this.#addMemory(number, label);
    memory.right = diagrams.or(right, diagrams.and(left, memory.diagram));
    return memory.diagram;
  }

  /**
   * That `left S[0..steps − 1] right` held on the step before. Only the latest `right` matters, so the steps for which it
   * still counts are kept in binary, and a state has log n slots in place of n.
   */
  rememberFor(steps: number, left: Diagram, right: Diagram, label: Label): Diagram {
    const { diagrams } = this;
    const fresh = (): Obligation => this.#addMemory(this.#keys.intern(this.obligations.length, 0, ALIAS), label);
    const bits = Array.from(steps.toString(2), fresh);
    const isLive = fresh();
    const goesOn = diagrams.and(left, isLive.diagram);
    let borrow = TRUE;
    for (const [i, bit] of bits.entries()) {
      const less = diagrams.and(goesOn, diagrams.xor(bit.diagram, borrow));
      bit.right = diagrams.ite(right, Math.floor(steps / 2 ** i) % 2 === 1 ? TRUE : FALSE, less);
      borrow = diagrams.ite(bit.diagram, FALSE, borrow);
      isLive.right = diagrams.or(isLive.right, bit.right);
    }
    return isLive.diagram;
  }

  /** A name for a formula, which may use the name itself from the next step on. Set its `right` before exploring. */
  alias(label: Label): Obligation {
    const number = this.#keys.intern(this.obligations.length, 0, ALIAS);
    return this.#add("alias", TRUE, FALSE, NO_LEVEL, this.#test(number), label);
  }

  /** What a state owes, without its slots. */
  owedBy(state: Diagram): Diagram {
    const { diagrams } = this;
    while (diagrams.level(state) < this.firstProposition) state = diagrams.low(state);
    return state;
  }

  /** A formula with all its slots false, as they are before the first step. */
  start(formula: Diagram): Diagram {
    this.diagrams.notedFrom = this.firstProposition;
    this.#unfoldNew();
    return this.#withSlots(formula, () => FALSE);
  }

  /** The states that can follow one, as a diagram over this step's propositions and the clocks. */
  successors(state: Diagram): Diagram {
    const { diagrams, ending } = this;
    const unfolded = this.#unfolded;
    if (this.#memories.length === 0 || state < 0) return unfolded.of(state);
    const values = this.#values;
    values.length = 0;
    this.#recalled ??= new Fold(diagrams, ending, Number, (level, low, high) =>
      diagrams.ite(level < this.#firstMemory ? diagrams.test(level) : values[level - this.#firstMemory], high, low),
    );
    const recalled = this.#recalled;
    recalled.forget();
    // A slot mentions only the memories inside its own, which come before it.
    for (let slot = ending + 1; values.length < this.#memories.length; slot++) {
      values.push(recalled.of(unfolded.of(this.owedBy(diagrams.whenTrue(state, slot)))));
      state = diagrams.whenFalse(state, slot);
    }
    diagrams.budget.spend(4 * values.length);
    const owed = recalled.of(unfolded.of(state));
    const going = this.#withSlots(owed, ({ right }) => recalled.of(unfolded.of(right)));
    return diagrams.ite(diagrams.test(ending), owed, going);
  }

  #withSlots(owed: Diagram, slotOf: (memory: Obligation) => Diagram): Diagram {
    const { diagrams, ending } = this;
    return this.#memories.reduceRight(
      (rest, memory, i) => diagrams.ite(diagrams.test(ending + 1 + i), slotOf(memory), rest),
      owed,
    );
  }

  /** Untils and aliases are unfolded late and in order, since an until inside a loop needs the loop's whole formula. */
  #unfoldNew(): void {
    const { diagrams, obligations } = this;
    for (; this.#unfoldedCount < obligations.length; this.#unfoldedCount++) {
      const obligation = obligations[this.#unfoldedCount];
      const { kind, left, right, level, diagram } = obligation;
      if (kind === "alias") this.#settle(obligation, this.#unfolded.of(right));
      if (kind !== "until") continue;
      const later = this.#later(diagram);
      const waiting = diagrams.and(this.#unfolded.of(left), level >= 0 ? diagrams.node(level, later, FALSE) : later);
      this.#settle(obligation, diagrams.or(this.#unfolded.of(right), waiting));
    }
  }

  #test(number: number): Diagram {
    const { diagrams } = this;
    return diagrams.test(this.subsumes ? LEAF_LEVEL - 1 - number : diagrams.familyEnds.length + number);
  }

  #subsumeNext(test: Diagram, right: Diagram): Diagram {
    const { diagrams } = this;
    const newest = this.#demands(right).reduce((level, part) => Math.min(level, diagrams.level(part)), LEAF_LEVEL);
    const inner = newest < LEAF_LEVEL ? this.obligationAt(newest) : undefined;
    if (inner?.kind !== "next") return test;
    if (diagrams.implies(inner.right, right)) return diagrams.or(test, inner.diagram);
    return diagrams.implies(right, inner.right) ? diagrams.and(test, inner.diagram) : test;
  }

  /** Whether a diagram is a conjunction of tests, if `exit` is false, or else a disjunction, as far as its first few show. */
  #isChain(diagram: Diagram, exit: Diagram): boolean {
    const { diagrams } = this;
    for (let tests = 0; diagram >= 0 && tests < 8; tests++) {
      if (diagrams.low(diagram) !== exit && diagrams.high(diagram) !== exit) return false;
      diagram = diagrams.low(diagram) === exit ? diagrams.high(diagram) : diagrams.low(diagram);
    }
    return true;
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

  #addMemory(number: number, label: Label): Obligation {
    const level = this.#firstMemory + this.#memories.length;
    const memory = this.#add("memory", TRUE, FALSE, level, this.#test(number), label);
    this.#memories.push(memory);
    this.#settle(memory, this.diagrams.test(level));
    return memory;
  }

  #settle(obligation: Obligation, unfolding: Diagram): Diagram {
    obligation.unfolding = unfolding;
    if (obligation.diagram >= 0) this.#unfolded.set(obligation.diagram, unfolding);
    return obligation.diagram;
  }
}
