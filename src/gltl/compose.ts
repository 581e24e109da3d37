/**
 * Chooses how to compile. Progression builds only the states that the whole formula reaches, but merges none until the
 * end, and each of its states holds every obligation. Composition minimises each part and each product of parts.
 * Either can be exponentially slower than the other, so progression takes turns beside composition.
 */
import type { Alphabet } from "../automata/alphabet.ts";
import { type Automaton, complement } from "../automata/automaton.ts";
import { copyInto } from "../automata/copy.ts";
import { type Diagram, Diagrams } from "../automata/diagrams.ts";
import { Distributions } from "../automata/distributions.ts";
import type { Budget } from "../automata/limits.ts";
import { minimise } from "../automata/minimise.ts";
import type { Pfsa } from "../automata/pfsa.ts";
import { type Connective, product } from "../automata/product.ts";
import { ProductQueue } from "../automata/product-queue.ts";
import { abridged, describeOwed } from "./describe.ts";
import { Exploration, explorationOf } from "./exploration.ts";
import { AUTOMATON, BRANCHING, connect, Formula, negated, PAST, TEMPORAL, UNROLLED } from "./formula.ts";
import { Rival, race } from "./rival.ts";
import { formulaOfLiteral, type Literal, split } from "./split.ts";
import { SYNTAX } from "./syntax.ts";

/** A minimal automaton for a part of the formula. */
interface Part {
  readonly automaton: Automaton;
  /** For each state, the formula that it owes. It is filled in afterwards, and only for labels. */
  owed: readonly Formula[];
}

/** Compiles a part. It yields each smaller part that it needs, and whether progression may still be tried on that. */
type Task = Generator<[Literal, mayTry: boolean], Part, Part>;

/** Progression is tried first on a formula with up to this many goals, for up to a share of the limit on work. */
const FEW_GOALS = 4;
const FIRST_TRY_SHARE = 1 / 3;
/** The share of the work that progression gets beside composition, and that subsumption gets beside plain progression. */
const WHOLE_SHARE = 1;
const SUBSUMING_SHARE = 1 / 8;
/** Rivals get their first turn after this much work for each operator. */
const WORK_BEFORE_TURNS = 128;
/** Fixed costs make a formula as dear as if it had this many more operators. */
const SIZE_OFFSET = 24;

/** Whether few of its operators can be pending at once. Rules that look only a fixed way ahead count as none. */
function hasFewGoals(whole: Formula): boolean {
  const pending = [whole];
  let goals = 0;
  for (let formula = pending.pop(); formula && goals <= FEW_GOALS; formula = pending.pop()) {
    const { op, operands, expiry } = formula;
    if (SYNTAX[op].expires && (op !== "always" || expiry > 0)) goals++;
    else if (SYNTAX[op].counts || op === "phases") goals += 2;
    for (const operand of operands) if (operand.size > 1) pending.push(operand);
  }
  return goals <= FEW_GOALS;
}

/**
 * The work that progression may spend on each operator before composition takes over. Where each name is mentioned
 * seldom, the parts are nearly independent, and their product costs little more than its size. Where each is mentioned
 * often, every one of many products is about as large as the result.
 */
function workPerOperator(whole: Formula, { mentioned }: Alphabet): number {
  return 64 + (whole.size / Math.max(1, mentioned.length)) ** 3 / 20;
}

/** Whether its obligations form a tree and not a chain. Few of them then imply each other, and looking costs more. */
function isTangled({ features }: Formula): boolean {
  return (features & (BRANCHING | UNROLLED | PAST)) === BRANCHING;
}

/** Whether a part decides a connective, whatever the other parts do. */
function settles({ automaton: { accepting } }: Part, connective: Connective): boolean {
  return accepting.length === 1 && connective === (accepting[0] ? "or" : "and");
}

class Composer {
  /** The steps that fill in each part's `owed`, in order, if labels are wanted. */
  readonly labelling: (() => void)[] | undefined;
  readonly #formula: Formula;
  readonly #workPerOperator: number;
  readonly #alphabet: Alphabet;
  readonly #budget: Budget;

  constructor(formula: Formula, alphabet: Alphabet, budget: Budget, isLabelled: boolean) {
    this.#formula = formula;
    this.#workPerOperator = workPerOperator(formula, alphabet);
    this.#alphabet = alphabet;
    this.#budget = budget;
    this.labelling = isLabelled ? [] : undefined;
  }

  compile(): Part {
    const formula = this.#formula;
    const budget = this.#budget;
    const whole = { formula, holds: true };
    if (formula.features & AUTOMATON) return this.#compose(whole, true);
    const rival = (subsumes: boolean, share: number): Rival =>
      new Rival(formula, this.#alphabet, budget, subsumes, share);
    const rivals = isTangled(formula) ? [rival(true, SUBSUMING_SHARE)] : [];
    const splits = formula.features & TEMPORAL && split(whole);
    if (splits) rivals.unshift(rival(!isTangled(formula), WHOLE_SHARE));
    const tries = splits && hasFewGoals(formula);
    const early = tries && rivals[0].advance(this.#firstAllowance(formula));
    const firstTurn = WORK_BEFORE_TURNS * (formula.size + SIZE_OFFSET);
    const winner = early || race(() => this.#compose(whole, Boolean(splits) && !tries), rivals, budget, firstTurn);
    if (!(winner instanceof Exploration)) return winner;
    budget.renew();
    this.labelling?.splice(0);
    return this.#minimal(winner);
  }

  #firstAllowance({ size }: Formula): number {
    return Math.min(this.#workPerOperator * (size + SIZE_OFFSET), FIRST_TRY_SHARE * this.#budget.left);
  }

  /** Runs tasks on a stack of its own, since connectives can nest deeply. */
  #compose(whole: Literal, mayTry: boolean): Part {
    const tasks = [this.#task(whole, mayTry)];
    for (let step = tasks[0].next(); ; ) {
      if (step.done) {
        tasks.pop();
        if (tasks.length === 0) return step.value;
        step = tasks[tasks.length - 1].next(step.value);
      } else {
        tasks.push(this.#task(...step.value));
        step = tasks[tasks.length - 1].next();
      }
    }
  }

  *#task(literal: Literal, mayTry: boolean): Task {
    const formula = formulaOfLiteral(literal);
    const budget = this.#budget;
    const tries = mayTry && !(formula.features & AUTOMATON) && hasFewGoals(formula);
    const whole = tries && budget.attempt(this.#firstAllowance(formula), () => this.#progress(formula));
    if (whole) return whole;
    const { connective, parts } = (formula.features & TEMPORAL && split(literal)) || {};
    if (!connective || !parts) return formula.features & AUTOMATON ? this.#adopt(formula) : this.#progress(formula);

    const queue = new ProductQueue<Part>(budget);
    for (const one of parts) {
      const part = yield [one, mayTry && !tries];
      if (settles(part, connective)) return part;
      queue.add(part);
    }
    for (;;) {
      const part = this.#join(connective, ...queue.takePair());
      if (queue.isEmpty || settles(part, connective)) return part;
      queue.add(part);
    }
  }

  #progress(formula: Formula): Part {
    return this.#minimal(explorationOf(formula, this.#alphabet, this.#budget, !isTangled(formula)).finish());
  }

  #minimal(explored: Exploration): Part {
    const { progression } = explored;
    const { automaton, origins } = minimise(explored, this.#budget);
    const owed = (origin: number): Diagram => progression.owedBy(explored.owed[origin]);
    return this.#part(automaton, () => describeOwed(progression, origins.map(owed)));
  }

  /** An automaton that was given as an operand, under any number of negations. */
  #adopt(formula: Formula): Part {
    let holds = true;
    for (; formula.op === "not"; holds = !holds) [formula] = formula.operands;
    const given = formula.automaton as Pfsa;
    const { vocabulary, familyEnds } = this.#alphabet;
    const pfsa =
      given.source.declared && given.vocabulary.key !== vocabulary.key ? given.source.over(vocabulary) : given;
    const parts = {
      transitions: [],
      diagrams: new Diagrams(familyEnds, this.#budget),
      distributions: new Distributions(),
    };
    copyInto(parts, this.#alphabet, pfsa);
    const automaton = { ...parts, start: pfsa.start, accepting: holds ? pfsa.accepting : complement(pfsa.accepting) };
    const names = (): Formula[] => pfsa.labels.map((name) => new Formula("name", [], { name }));
    const part = this.#part(automaton, () => (holds ? names() : names().map(negated)));
    // One made by hand need not be minimal, and can return to its start.
    return this.#join("and", part, this.#progress(new Formula("true")));
  }

  #join(connective: Connective, a: Part, b: Part): Part {
    const { automaton: joint, pairs } = product(a.automaton, b.automaton, connective, this.#budget);
    const { automaton, origins } = minimise(joint, this.#budget);
    const owed = (origin: number): Formula => {
      const both = [a.owed[pairs[2 * origin]], b.owed[pairs[2 * origin + 1]]];
      if (connective === "xor") return abridged(new Formula("xor", both));
      const deciding = both.find(({ op }) => op === (connective === "and" ? "false" : "true"));
      return deciding ?? abridged(connect(connective, both));
    };
    return this.#part(automaton, () => origins.map(owed));
  }

  #part(automaton: Automaton, owed: () => Formula[]): Part {
    const part: Part = { automaton, owed: [] };
    this.labelling?.push(() => {
      part.owed = owed();
    });
    return part;
  }
}

/** The minimal automaton of a formula that is measured in steps. */
export function automatonOf(formula: Formula, alphabet: Alphabet, budget: Budget): Automaton {
  return new Composer(formula, alphabet, budget, false).compile().automaton;
}

/** For each state of that automaton, the formula that it owes. */
export function owedByStates(formula: Formula, alphabet: Alphabet, budget: Budget): readonly Formula[] {
  const composer = new Composer(formula, alphabet, budget, true);
  const part = composer.compile();
  budget.renew();
  for (const step of composer.labelling ?? []) step();
  return part.owed;
}
