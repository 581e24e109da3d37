/** Catches `and("F a", "G !b")`, whose strings are names to the builder but were meant as formulas. */
import { DEFAULT_LIMITS } from "../automata/limits.ts";
import { TempogradError } from "../errors.ts";
import { show } from "../text.ts";
import type { Formula } from "./formula.ts";
import { parseWithin } from "./parse.ts";
import { wordAt } from "./syntax.ts";

/** Names that were given to a builder as plain strings, and that parse as formulas with an operator. */
const doubtful = new WeakSet<Formula>();
let anyDoubtful = false;

function readsAsFormula(name: string): boolean {
  try {
    return wordAt(name, 0) !== name && parseWithin(name, undefined, DEFAULT_LIMITS).size > 1;
  } catch (error) {
    if (error instanceof TempogradError) return false;
    throw error;
  }
}

export function noteOperandName(proposition: Formula): Formula {
  if (readsAsFormula(proposition.name)) {
    doubtful.add(proposition);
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
    const advice = `For the formula, pass parse(${text}). For a name, declare it in a vocabulary or pass proposition(${text}).`;
    throw new TempogradError(
      "unknown-name",
      `The operand ${text} reads as a formula, but a string operand is one name. ${advice}`,
    );
  });
}
