import type { Pfsa } from "../automata/pfsa.ts";
import { ATOM, type Operator, operatorOf, PREFIX, quoteName, SYNTAX } from "./syntax.ts";

export type { Operator };

/** A number of steps, or a time with its unit, such as `"2s"`, which a rate turns into steps. */
export type Duration = number | string;
/** Whether to count each step on which a formula holds, or each unbroken run of such steps. */
export type Counted = "steps" | "runs";

/** What an operator carries besides its operands. */
export interface Details {
  /** A proposition's name, in NFC. */
  readonly name?: string;
  /** ε: the chance that the operator's clock expires on each step. */
  readonly expiry?: number;
  /** Step bounds, a run's length, a number of repetitions or a count. One number is given twice; `to` can be ∞. */
  readonly bounds?: readonly [from: number, to: number];
  /** In place of `bounds`, if either has a unit. */
  readonly times?: readonly [from: Duration, to: Duration];
  readonly counted?: Counted;
  readonly automaton?: Pfsa;
}

/** The bits of `Formula.features`. */
export const TEMPORAL = 1;
export const EXPIRING = 2;
export const PAST = 4;
export const TIMED = 8;
export const AUTOMATON = 16;
/** An operator that is written out as a chain of obligations: one with bounds, a count or a pattern. */
export const UNROLLED = 32;
/** An until, or one of its kin, with temporal operators on both sides. */
export const BRANCHING = 64;
export const PHASES = 128;

const NO_DETAILS: Details = {};

/** A GLTL formula as it is written. One that is used twice in another counts as written twice, with its own clocks. */
export class Formula {
  // Only declared, so that the constructor sets each field once.
  declare readonly op: Operator;
  declare readonly operands: readonly Formula[];
  declare readonly name: string;
  declare readonly expiry: number;
  declare readonly bounds: readonly [from: number, to: number] | undefined;
  declare readonly times: readonly [from: Duration, to: Duration] | undefined;
  declare readonly counted: Counted | undefined;
  declare readonly automaton: Pfsa | undefined;
  /** The number of operators and names. */
  declare readonly size: number;
  declare readonly depth: number;
  /** @internal What occurs anywhere in it, as bits. */
  declare readonly features: number;

  constructor(op: Operator, operands: readonly Formula[] = [], details: Details = NO_DETAILS) {
    this.op = op;
    this.operands = operands;
    this.name = details.name ?? "";
    this.expiry = details.expiry ?? 0;
    this.bounds = details.bounds;
    this.times = details.times;
    this.counted = details.counted;
    this.automaton = details.automaton;
    const { propositional, past, expires } = SYNTAX[op];
    let features = (propositional ? 0 : TEMPORAL) | (past ? PAST : 0) | (this.expiry > 0 ? EXPIRING : 0);
    let size = 1;
    let depth = 0;
    for (const operand of operands) {
      size += operand.size;
      depth = Math.max(depth, operand.depth + 1);
      features |= operand.features;
    }
    if (this.bounds) features |= UNROLLED;
    if (op === "phases") features |= UNROLLED | PHASES;
    if (expires && operands.length === 2 && operands[0].features & operands[1].features & TEMPORAL)
      features |= BRANCHING;
    this.size = size;
    this.depth = depth;
    this.features = features | (this.times ? TIMED : 0) | (this.automaton ? AUTOMATON : 0);
  }

  /** Computes a value from those of the operands, without recursion. It visits them from the left unless told otherwise. */
  fold<T>(combine: (formula: Formula, operands: T[]) => T, fromRight = false): T {
    const none: T[] = [];
    const path: Formula[] = [];
    /** For each formula on the path, its operands' values and how many of those are known. */
    const values: T[][] = [];
    const counts: number[] = [];
    for (let formula: Formula = this; ; ) {
      for (; formula.size > 1; formula = formula.operands[fromRight ? formula.operands.length - 1 : 0]) {
        path.push(formula);
        values.push(new Array(formula.operands.length));
        counts.push(0);
      }
      for (let value = combine(formula, none); ; counts.pop()) {
        const top = path.length - 1;
        if (top < 0) return value;
        const { operands } = path[top];
        const known = counts[top]++;
        const at = fromRight ? operands.length - 1 - known : known;
        values[top][at] = value;
        if (known + 1 < operands.length) {
          formula = operands[fromRight ? at - 1 : at + 1];
          break;
        }
        value = combine(path.pop() as Formula, values.pop() as T[]);
      }
    }
  }

  /** Text that parses back to the same formula. An automaton among the operands is written as its formula, if it has one. */
  toString(): string {
    return print(this, (this.features & PAST) !== 0);
  }
}

/** The propositions of a formula, in order of first mention. */
export function namesOf(formula: Formula): string[] {
  const names = new Set<string>();
  const pending = [formula];
  for (let part = pending.pop(); part; part = pending.pop()) {
    const { op, operands, automaton } = part;
    if (op === "name") names.add(part.name);
    else if (automaton) for (const own of automaton.names) names.add(own.normalize());
    for (let i = operands.length - 1; i >= 0; i--) pending.push(operands[i]);
  }
  return [...names];
}

/** The nearest and the furthest step, ahead or back, at which a temporal operator looks. */
export function reachOf({ op, bounds }: Formula): readonly [from: number, to: number] {
  return bounds ?? (SYNTAX[op].bounds === "count" ? [1, 1] : [0, Infinity]);
}

export function negated(formula: Formula): Formula {
  return formula.op === "not" ? formula.operands[0] : new Formula("not", [formula]);
}

/** A conjunction or disjunction of any number of parts, flattened, and without those that change nothing. */
export function connect(op: "and" | "or", parts: readonly Formula[]): Formula {
  const neutral = op === "and" ? "true" : "false";
  const operands = parts.flatMap((part) => (part.op === op ? part.operands : part.op === neutral ? [] : [part]));
  return operands.length === 1 ? operands[0] : new Formula(operands.length > 0 ? op : neutral, operands);
}

const REPETITIONS: Record<string, string> = { "0,1": "?", "0,": "*", "1,": "+" };

function range([from, to]: readonly [Duration, Duration], separator: string): string {
  const unit = typeof to === "string" && typeof from === "number" && from > 0 ? " steps" : "";
  return `${from}${unit}${separator}${to === Infinity ? "" : to}`;
}

/** A range, or one number if its ends are equal. */
function shortRange(ends: readonly [Duration, Duration], separator: string): string {
  return ends[0] === ends[1] ? String(ends[0]) : range(ends, separator);
}

function spell({ op, expiry, bounds, times }: Formula): string {
  const [spelling] = SYNTAX[op].spellings.split(" ", 1);
  const ends = times ?? bounds;
  if (!ends) return expiry > 0 ? `${spelling}_${expiry}` : spelling;
  return `${spelling}[${SYNTAX[op].bounds === "count" ? ends[0] : range(ends, "..")}]`;
}

/** Joins with `+`, which shares its operands where `Array.join` would copy them at each level of a deep formula. */
function joined(texts: readonly string[], separator: string): string {
  return texts.reduce((whole, text) => whole + separator + text);
}

function printAtom(formula: Formula, texts: readonly string[]): string {
  const { op, operands, automaton, counted } = formula;
  const ends = (formula.times ?? formula.bounds) as readonly [Duration, Duration];
  if (automaton) return `(${automaton.formula ?? `an automaton of ${automaton.stateCount} states`})`;
  if (op === "phases" || op === "sequence") return `${op === "phases" ? op : ""}(${joined(texts, ", ")})`;
  if (SYNTAX[op].counts) return `${op}(${ends[0]}, ${texts[0]}${counted === "runs" ? ", runs" : ""})`;
  if (op !== "repeat" && op !== "lasting") return op;
  const [inner] = operands;
  const body = SYNTAX[inner.op].precedence < ATOM || inner.op === "repeat" ? `(${texts[0]})` : texts[0];
  if (op === "lasting") return `${body}[${shortRange(ends, "..")}]`;
  return body + (REPETITIONS[range(ends, ",")] ?? `{${shortRange(ends, ",")}}`);
}

/**
 * A formula's text, with each infix operand in parentheses so that a reader need not know the precedence.
 * In a formula with past operators, a name such as `S` is quoted, since it could be read as one of them.
 */
function print(whole: Formula, hasPast: boolean): string {
  return whole.fold<string>((formula, texts) => {
    const { op, operands, name } = formula;
    const { precedence } = SYNTAX[op];
    if (op === "name") return name === "" ? "…" : hasPast && operatorOf(name) ? `"${name}"` : quoteName(name);
    if (precedence === ATOM) return printAtom(formula, texts);
    const loose = operands.map((operand) => SYNTAX[operand.op].precedence < PREFIX);
    const wrapped = texts.map((text, i) => (loose[i] ? `(${text})` : text));
    if (precedence === PREFIX) return spell(formula) + (op === "not" || loose[0] ? "" : " ") + wrapped[0];
    return joined(wrapped, ` ${spell(formula)} `);
  });
}
