import { Pfsa } from "../automata/pfsa.ts";
import { TempogradError } from "../errors.ts";
import { checkChoice, checkInteger, checkNumber } from "../options.ts";
import { show } from "../text.ts";
import { boundsOf, isReversed, readDuration } from "./durations.ts";
import { AUTOMATON, type Counted, type Details, type Duration, Formula, type Operator } from "./formula.ts";
import { noteOperandName } from "./mistaken-names.ts";
import { SYNTAX } from "./syntax.ts";

export type { Counted, Duration };

/** A formula, a proposition's name, a constant or, for the Boolean connectives, an automaton. A string is never parsed. */
export type Operand = Formula | string | boolean | Pfsa;
/** Both ends are included, and `to` can be `Infinity`. */
export type Bounds = readonly [from: Duration, to: Duration];
/** An expiry ε, or step bounds. */
export type Horizon = number | Bounds;

function refuse(message: string): never {
  throw new TempogradError("bad-value", message);
}

function formulaOf(operand: Operand, isRun = false): Formula {
  if (operand instanceof Formula) return operand;
  if (operand instanceof Pfsa) return new Formula("automaton", [], { automaton: operand });
  if (typeof operand === "boolean") return new Formula(operand ? "true" : "false");
  if (typeof operand === "string" && operand !== "") return noteOperandName(proposition(operand), isRun);
  return refuse(`An operand is a formula, a name, true, false or an automaton; not ${show(operand)}.`);
}

function make(op: Operator, given: readonly Operand[], details?: Details): Formula {
  const takesPatterns = op === "phases" || op === "sequence" || op === "repeat";
  const operands = given.map((operand) => formulaOf(operand, takesPatterns));
  if (!takesPatterns && operands.some((operand) => SYNTAX[operand.op].pattern)) {
    refuse(`${op} takes formulas, not a group, a length or a repetition. Put those in phases(…).`);
  }
  const formula = new Formula(op, operands, details);
  if (formula.features & AUTOMATON && !SYNTAX[op].propositional) {
    refuse(`An automaton reads the whole trajectory, so it can be an operand of and, or and not, but not of ${op}.`);
  }
  return formula;
}

function expiring(expiry: number): Details {
  return { expiry: checkNumber("An expiry", expiry, "at least 0 and below 1", (x) => x >= 0 && x < 1) || 0 };
}

function duration(name: string, value: Duration): Duration {
  if (typeof value !== "string") return checkInteger(name, value, 0) || 0;
  const time = readDuration(value);
  if (typeof time === "string") return time;
  throw new TempogradError("bad-option", `${name} must be a whole number or a time such as "2s", not ${show(value)}.`);
}

function between(bounds: Bounds | undefined): Details {
  if (bounds === undefined) return {};
  const [least, most] = Array.isArray(bounds) ? (bounds as Bounds) : [bounds as never, 0];
  const from = duration("The lower step bound", least);
  const to = most === Infinity ? most : duration("The upper step bound", most);
  if (!isReversed(from, to)) return boundsOf(from, to);
  throw new TempogradError("bad-option", `The lower step bound comes first, but ${from} is more than ${to}.`);
}

function limited(horizon: Horizon): Details {
  return Array.isArray(horizon) ? between(horizon as Bounds) : expiring(horizon as number);
}

function away(steps: Duration): Details {
  const distance = duration("steps", steps);
  return distance === 1 ? {} : boundsOf(distance, distance);
}

function variadic(op: Operator, operands: readonly Operand[], empty: boolean): Formula {
  return operands.length < 2 ? formulaOf(operands.length > 0 ? operands[0] : empty) : make(op, operands);
}

/** The formula that is one name or constant, however much the name looks like a formula. */
export function proposition(name: string | boolean): Formula {
  return typeof name === "string" && name !== ""
    ? new Formula("name", [], { name: name.normalize() })
    : formulaOf(name);
}

/** Holds on the final step. */
export function last(): Formula {
  return new Formula("last");
}

export function not(operand: Operand): Formula {
  return make("not", [operand]);
}

export function and(...operands: Operand[]): Formula {
  return variadic("and", operands, true);
}

export function or(...operands: Operand[]): Formula {
  return variadic("or", operands, false);
}

export function xor(...operands: Operand[]): Formula {
  return variadic("xor", operands, false);
}

export function implies(premise: Operand, conclusion: Operand): Formula {
  return make("implies", [premise, conclusion]);
}

export function iff(left: Operand, right: Operand): Formula {
  return make("iff", [left, right]);
}

/** Fails if the trajectory ends first. */
export function next(operand: Operand, steps: Duration = 1): Formula {
  return make("next", [operand], away(steps));
}

/** Holds if the trajectory ends first. */
export function weakNext(operand: Operand, steps: Duration = 1): Formula {
  return make("weakNext", [operand], away(steps));
}

export function eventually(operand: Operand, horizon: Horizon = 0): Formula {
  return make("eventually", [operand], limited(horizon));
}

export function always(operand: Operand, horizon: Horizon = 0): Formula {
  return make("always", [operand], limited(horizon));
}

export function until(left: Operand, right: Operand, horizon: Horizon = 0): Formula {
  return make("until", [left, right], limited(horizon));
}

export function weakUntil(left: Operand, right: Operand, expiry = 0): Formula {
  return make("weakUntil", [left, right], expiring(expiry));
}

export function release(left: Operand, right: Operand, horizon: Horizon = 0): Formula {
  return make("release", [left, right], limited(horizon));
}

export function strongRelease(left: Operand, right: Operand, expiry = 0): Formula {
  return make("strongRelease", [left, right], expiring(expiry));
}

/** Fails if the trajectory began later than that. */
export function yesterday(operand: Operand, steps: Duration = 1): Formula {
  return make("yesterday", [operand], away(steps));
}

/** Holds if the trajectory began later than that. */
export function weakYesterday(operand: Operand, steps: Duration = 1): Formula {
  return make("weakYesterday", [operand], away(steps));
}

export function once(operand: Operand, bounds?: Bounds): Formula {
  return make("once", [operand], between(bounds));
}

export function historically(operand: Operand, bounds?: Bounds): Formula {
  return make("historically", [operand], between(bounds));
}

export function since(left: Operand, right: Operand, bounds?: Bounds): Formula {
  return make("since", [left, right], between(bounds));
}

export function triggered(left: Operand, right: Operand, bounds?: Bounds): Formula {
  return make("triggered", [left, right], between(bounds));
}

/** The whole trajectory is a run of the first, then a run of the second, and so on, each at least one step long. */
export function phases(first: Operand, ...rest: Operand[]): Formula {
  return make("phases", [first, ...rest]);
}

/** A group of runs in `phases`, to be repeated or left out together. */
export function sequence(first: Operand, ...rest: Operand[]): Formula {
  return rest.length === 0 ? formulaOf(first) : make("sequence", [first, ...rest]);
}

/** A run or a group in `phases`, so many times over: one number, or `[least, most]`. */
export function repeat(operand: Operand, times: number | readonly [least: number, most: number]): Formula {
  const [least, most] = Array.isArray(times) ? times : [times, times];
  const from = checkInteger("The number of repetitions", least, 0) || 0;
  const to = most === Infinity ? most : checkInteger("The most repetitions", most, from) || 0;
  return make("repeat", [operand], { bounds: [from, to] });
}

/** A run or a group in `phases` that may be absent. */
export function optional(operand: Operand): Formula {
  return repeat(operand, [0, 1]);
}

/** A run in `phases` with a length: one duration, or `[least, most]`. */
export function lasting(operand: Operand, length: Duration | Bounds): Formula {
  return make("lasting", [operand], between((Array.isArray(length) ? length : [length, length]) as Bounds));
}

function counting(op: Operator, count: Duration, operand: Operand, counted: Counted): Formula {
  checkChoice("counted", counted, ["steps", "runs"]);
  const amount = duration("count", counted === "runs" ? checkInteger("count", count, 0) : count);
  return make(op, [operand], { ...boundsOf(amount, amount), counted });
}

/** The operand holds on at least `count` steps from here on, or in at least `count` separate runs of steps. */
export function atLeast(count: Duration, operand: Operand, counted: Counted = "steps"): Formula {
  return counting("atLeast", count, operand, counted);
}

export function atMost(count: Duration, operand: Operand, counted: Counted = "steps"): Formula {
  return counting("atMost", count, operand, counted);
}

export function exactly(count: Duration, operand: Operand, counted: Counted = "steps"): Formula {
  return counting("exactly", count, operand, counted);
}
