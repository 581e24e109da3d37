import { DEFAULT_LIMITS } from "../automata/limits.ts";
import { TempogradError } from "../errors.ts";
import { checkChoice, checkInteger, checkNumber } from "../options.ts";
import { show } from "../text.ts";
import { type Details, Formula, type Operator } from "./formula.ts";

/** A formula, a proposition's name, or a constant. A string is never parsed, so any name is safe. */
export type Operand = Formula | string | boolean;
/** An expiry ε, or step bounds `[from, to]`. */
export type Horizon = number | readonly [from: number, to: number];
/** Whether to count each step on which a formula holds, or each unbroken run of such steps. */
export type Counted = "steps" | "runs";

function formulaOf(operand: Operand): Formula {
  if (operand instanceof Formula) return operand;
  if (typeof operand === "boolean") return new Formula(operand ? "true" : "false");
  if (typeof operand === "string" && operand !== "") return new Formula("name", [], { name: operand.normalize() });
  throw new TempogradError("bad-value", `An operand is a formula, a name, true or false; not ${show(operand)}.`);
}

function make(op: Operator, operands: readonly Operand[], details?: Details): Formula {
  return new Formula(op, operands.map(formulaOf), details);
}

function expiring(expiry: number): Details {
  return { expiry: checkNumber("An expiry", expiry, "at least 0 and below 1", (x) => x >= 0 && x < 1) || 0 };
}

function limited(horizon: Horizon): Details {
  if (!Array.isArray(horizon)) return expiring(horizon as number);
  const from = checkInteger("The lower step bound", horizon[0], 0);
  return { bounds: [from, checkInteger("The upper step bound", horizon[1], from)] };
}

function ahead(steps: number): Details {
  return checkInteger("steps", steps, 0) === 1 ? {} : { bounds: [steps, steps] };
}

function variadic(op: Operator, operands: readonly Operand[], empty: boolean): Formula {
  return operands.length < 2 ? formulaOf(operands.length > 0 ? operands[0] : empty) : make(op, operands);
}

/** The formula that is one name or constant. */
export function proposition(name: string | boolean): Formula {
  return formulaOf(name);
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
export function next(operand: Operand, steps = 1): Formula {
  return make("next", [operand], ahead(steps));
}

/** Holds if the trajectory ends first. */
export function weakNext(operand: Operand, steps = 1): Formula {
  return make("weakNext", [operand], ahead(steps));
}

export function eventually(operand: Operand, horizon: Horizon = 0): Formula {
  return make("eventually", [operand], limited(horizon));
}

export function always(operand: Operand, horizon: Horizon = 0): Formula {
  return make("always", [operand], limited(horizon));
}

export function until(left: Operand, right: Operand, expiry = 0): Formula {
  return make("until", [left, right], expiring(expiry));
}

export function weakUntil(left: Operand, right: Operand, expiry = 0): Formula {
  return make("weakUntil", [left, right], expiring(expiry));
}

export function release(left: Operand, right: Operand, expiry = 0): Formula {
  return make("release", [left, right], expiring(expiry));
}

export function strongRelease(left: Operand, right: Operand, expiry = 0): Formula {
  return make("strongRelease", [left, right], expiring(expiry));
}

/** The whole trajectory is a run of the first, then a run of the second, and so on, each at least one step long. */
export function phases(first: Operand, ...rest: Operand[]): Formula {
  return make("phases", [first, ...rest]);
}

/** The operand holds on at least `count` steps from here on, or in at least `count` separate runs of steps. */
export function atLeast(count: number, operand: Operand, counted: Counted = "steps"): Formula {
  checkInteger("count", count, 0, DEFAULT_LIMITS.nesting);
  const body = formulaOf(operand);
  if (
    body.size <= DEFAULT_LIMITS.size &&
    body.fold<boolean>(({ expiry }, inner) => expiry > 0 || inner.includes(true))
  ) {
    const message =
      "A counted formula cannot have an expiry: it is written once for each count, each with its own clock.";
    throw new TempogradError("bad-value", message);
  }
  const byRuns = checkChoice("counted", counted, ["steps", "runs"]) === "runs";
  if (count === 0) return formulaOf(true);
  let formula = eventually(body);
  for (let i = 1; i < count; i++) {
    formula = eventually(and(body, byRuns ? eventually(and(not(body), formula)) : next(formula)));
  }
  return formula;
}

/** The operand holds on exactly `count` steps from here on, or in exactly `count` separate runs of steps. */
export function exactly(count: number, operand: Operand, counted: Counted = "steps"): Formula {
  const enough = atLeast(count, operand, counted);
  const notMore = not(atLeast(count + 1, operand, counted));
  return count === 0 ? notMore : and(enough, notMore);
}
