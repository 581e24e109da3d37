import { leaf } from "./automata/diagrams.ts";
import { type Budget, DEFAULT_LIMITS } from "./automata/limits.ts";
import { Pfsa } from "./automata/pfsa.ts";
import { Runner } from "./automata/runner.ts";
import {
  type Proposition,
  type ResolvedVocabulary,
  resolveVocabulary,
  type Vocabulary,
  valuesOfSymbol,
} from "./automata/vocabulary.ts";
import { Cache } from "./cache.ts";
import { TempogradError, within } from "./errors.ts";
import { type Claim, readClaim } from "./gltl/claim.ts";
import { compileCached, FormulaSource, type Subject } from "./gltl/compile.ts";
import { checkRate } from "./gltl/durations.ts";
import { Formula } from "./gltl/formula.ts";
import { conjunctsIn, type Instruction, instructionsOf, runnersOf } from "./gltl/parts.ts";
import { holdsOn } from "./gltl/truths.ts";
import { checkKeys } from "./options.ts";
import { show } from "./text.ts";

/** For each step, the names that hold. */
export type Trace = readonly (readonly string[])[];

export interface CheckOptions {
  /** Steps a second, for a claim that has times with units. */
  readonly rate?: number;
}

/** The parts of a claim, with the states that earlier traces built. */
interface Plan {
  readonly instructions: readonly Instruction[];
  readonly vocabulary: ResolvedVocabulary;
  readonly declared: boolean;
  readonly budget?: Budget;
}

/** The probabilities of two disjoint events, neither of which is ever found by subtracting. */
type Chances = readonly [number, number];

/** The plans of recent texts, so that a loop over traces parses once. One that has taken more work than this is dropped. */
const plans = new Cache<string, { plan?: Plan }>(64);
const MOST_KEPT_WORK = 200_000;
const LONGEST_KEPT_TEXT = 20_000;

function planOf(subject: Subject, completes: boolean, vocabulary: ResolvedVocabulary | undefined, rate?: number): Plan {
  if (subject instanceof Pfsa) {
    const { runner, vocabulary: own, source } = compileCached(subject, vocabulary);
    return { instructions: [runner], vocabulary: own, declared: source.declared };
  }
  const source = new FormulaSource(subject, vocabulary, DEFAULT_LIMITS, rate);
  const budget = source.budget();
  // A conjunction is certain once each conjunct is, but a disjunction can be certain while none of its parts is.
  const instructions = completes ? runnersOf(conjunctsIn(source), source, budget) : instructionsOf(source, budget);
  return { instructions, vocabulary: source.alphabet.vocabulary, declared: source.declared, budget };
}

/** The distribution over one part's states, along a known trace. */
class Masses {
  readonly runner: Runner;
  #states: number[];
  #masses = [1];
  #count = 1;
  /** The lists that the next step fills, and where each state was last put. A step allocates nothing. */
  #nextStates: number[] = [];
  #nextMasses: number[] = [];
  readonly #places: number[] = [];

  constructor(runner: Runner) {
    this.runner = runner;
    this.#states = [runner.automaton.start];
  }

  step(values: Int32Array): void {
    const { runner } = this;
    const { starts, states: targets, weights } = runner.automaton.distributions;
    const states = this.#nextStates;
    const masses = this.#nextMasses;
    let count = 0;
    for (let i = 0; i < this.#count; i++) {
      const end = leaf(runner.descend(runner.transitionOf(this.#states[i]), values));
      for (let k = starts[end]; k < starts[end + 1]; k++) {
        const to = targets[k];
        const mass = this.#masses[i] * weights[k];
        const place = this.#places[to] ?? count;
        if (place < count && states[place] === to) masses[place] += mass;
        else {
          this.#places[to] = count;
          states[count] = to;
          masses[count++] = mass;
        }
      }
    }
    this.#nextStates = this.#states;
    this.#nextMasses = this.#masses;
    this.#states = states;
    this.#masses = masses;
    this.#count = count;
  }

  /** Removes the mass of the states that pass a test, and returns it. */
  take(test: (state: number) => boolean): number {
    let total = 0;
    for (let i = 0; i < this.#count; i++) {
      if (!test(this.#states[i])) continue;
      total += this.#masses[i];
      this.#masses[i] = 0;
    }
    return total;
  }
}

/** The chances that a connective of two independent parts holds and fails. */
function connected(connective: string, [p, notP]: Chances, [q, notQ]: Chances): Chances {
  if (connective === "and") return [p * q, notP + p * notQ];
  return connective === "or" ? [p + notP * q, notP * notQ] : [p * notQ + notP * q, p * q + notP * notQ];
}

function holdsAndFails(
  instructions: readonly Instruction[],
  parts: readonly Masses[],
  holds: (formula: Formula) => boolean,
): Chances {
  const stack: Chances[] = [];
  let next = 0;
  for (const instruction of instructions) {
    if (instruction instanceof Runner) {
      const part = parts[next++];
      stack.push([part.take((state) => instruction.automaton.accepting[state]), part.take(() => true)]);
    } else if (instruction instanceof Formula) stack.push(holds(instruction) ? [1, 0] : [0, 1]);
    else stack.push(stack.splice(-instruction.count).reduce((a, b) => connected(instruction.connective, a, b)));
  }
  return stack[0];
}

function follow({ instructions, vocabulary, declared }: Plan, kind: string, trace: Trace): number {
  if (!Array.isArray(trace)) {
    const message = `A trace is an array of steps, such as [["a"], [], ["b"]]; not ${show(trace)}.`;
    throw new TempogradError("bad-shape", message);
  }
  if (trace.length === 0) throw new TempogradError("empty", "The trace is empty. It needs at least one step.");
  const parts = instructions.filter((instruction) => instruction instanceof Runner).map((runner) => new Masses(runner));
  const takeCertain = (): number[] => parts.map((part) => part.take((state) => part.runner.isCertain(state)));
  let before = parts.map(() => 0);
  const stepsOf = new Map<Proposition | undefined, number[]>();
  const needsSteps = instructions.some((instruction) => instruction instanceof Formula);
  // Most steps have one name or none, and those are read once each.
  const known = new Map<unknown, Int32Array>();
  for (let t = 0; t < trace.length; t++) {
    const names = trace[t];
    const isShort = Array.isArray(names) && names.length < 2;
    const key = isShort && (names.length === 0 ? known : names[0]);
    let values = isShort && known.get(key);
    if (!values) {
      values = within(`trace[${t}]`, () => valuesOfSymbol(vocabulary, declared, names));
      if (isShort && known.size <= vocabulary.names.length) known.set(key, values);
    }
    if (kind === "completes" && t > 0 && t === trace.length - 1) before = takeCertain();
    for (const part of parts) part.step(values);
    if (!needsSteps) continue;
    for (const name of names) {
      const proposition = vocabulary.find(name);
      if (!stepsOf.get(proposition)?.push(t)) stepsOf.set(proposition, [t]);
    }
  }
  const holds = (formula: Formula): boolean =>
    holdsOn(formula, trace.length, (name) => stepsOf.get(vocabulary.get(name)) ?? []);
  if (kind !== "completes") return holdsAndFails(instructions, parts, holds)[Number(kind === "violates")];
  // The chances that all the parts so far were certain before the final step, and that they became so on it.
  const [, completed] = takeCertain().reduce<Chances>(
    ([earlier, now], newly, i) => [earlier * before[i], now * (before[i] + newly) + earlier * newly],
    [1, 0],
  );
  return completed;
}

/**
 * The probability of a claim on a known trace, over the clocks alone. With a vocabulary, each step must fit it;
 * without one, names that the formula lacks are ignored. Parts that need an automaton build only the states
 * that the trace reaches.
 */
export function check(claim: Claim, trace: Trace, vocabulary?: Vocabulary, options: CheckOptions = {}): number {
  const { kind, subject } = readClaim(claim);
  checkKeys("check", options, ["rate"]);
  const rate = checkRate(options.rate);
  const resolved = vocabulary === undefined ? undefined : resolveVocabulary(vocabulary);
  const completes = kind === "completes";
  const isKept = typeof subject === "string" && subject.length <= LONGEST_KEPT_TEXT;
  const entry = isKept ? plans.get(`${completes}:${resolved?.id}:${rate}:${subject}`, () => ({})) : {};
  const plan = entry.plan ?? planOf(subject, completes, resolved, rate);
  entry.plan = undefined;
  const probability = follow(plan, kind, trace);
  if (plan.budget && DEFAULT_LIMITS.work - plan.budget.left <= MOST_KEPT_WORK) entry.plan = plan;
  return Math.min(probability, 1);
}
