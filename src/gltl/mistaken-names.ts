/** Catches `and("F a", "G !b")`, whose strings are names to the builder but were meant as formulas. */
import { DEFAULT_LIMITS } from "../automata/limits.ts";
import { TempogradError } from "../errors.ts";
import { show } from "../text.ts";
import type { Formula } from "./formula.ts";
import { parseWithin } from "./parse.ts";
import { wordAt } from "./syntax.ts";

/** Names that were given to a builder as plain strings, and that parse as formulas with an operator, and that text. */
const doubtful = new WeakMap<Formula, string>();
let anyDoubtful = false;

function readsAsFormula(name: string, isRun: boolean): boolean {
  if (wordAt(name, 0) === name) return false;
  try {
    return parseWithin(isRun ? `phases(${name})` : name, undefined, DEFAULT_LIMITS).size > (isRun ? 2 : 1);
  } catch (error) {
    if (error instanceof TempogradError) return false;
    throw error;
  }
}

/** A run in `phases` is also doubtful if it reads as a pattern, such as `pause?`. */
export function noteOperandName(proposition: Formula, isRun: boolean): Formula {
  const { name } = proposition;
  const meant = readsAsFormula(name, false) ? name : isRun && readsAsFormula(name, true) && `phases(${name})`;
  if (meant) {
    doubtful.set(proposition, meant);
    anyDoubtful = true;
  }
  return proposition;
}

/** Refuses a string operand that reads as a formula, unless it is known to be a name. */
export function refuseMistakenNames(formula: Formula, isKnown: (name: string) => boolean): void {
  if (!anyDoubtful) return;
  formula.fold<void>((part) => {
    if (!doubtful.has(part) || isKnown(part.name)) return;
    const text = show(part.name);
    const advice = `For the formula, pass parse(${show(doubtful.get(part))}). For a name, declare it in a vocabulary or pass proposition(${text}).`;
    throw new TempogradError(
      "unknown-name",
      `The operand ${text} reads as a formula, but a string operand is one name. ${advice}`,
    );
  });
}
