/** A formula as parts that are run side by side, for callers that follow one trajectory and need no whole automaton. */
import type { Budget } from "../automata/limits.ts";
import { Runner } from "../automata/runner.ts";
import type { FormulaSource } from "./compile.ts";
import { automatonOf } from "./compose.ts";
import { explorationOf } from "./exploration.ts";
import { AUTOMATON, EXPIRING, type Formula, PHASES, TEMPORAL } from "./formula.ts";
import { conjuncts, formulaOfLiteral, type Literal, type Split, split } from "./split.ts";

/** A connective of the `count` results before it, or a part that gives a result: a formula if it needs no automaton. */
export type Instruction = Runner | Formula | { readonly connective: Split["connective"]; readonly count: number };

export function runnerOf(literal: Literal, { alphabet }: FormulaSource, budget: Budget): Runner {
  const formula = formulaOfLiteral(literal);
  if (formula.features & AUTOMATON) return new Runner(automatonOf(formula, alphabet, budget), alphabet);
  return new Runner(explorationOf(formula, alphabet, budget), alphabet);
}

/** The conjuncts of a formula, with `G` and its kin distributed over them. */
export function conjunctsIn(source: FormulaSource): Literal[] {
  return conjuncts(source.formula, true, true);
}

export function runnersOf(literals: readonly Literal[], source: FormulaSource, budget: Budget): Runner[] {
  return literals.map((literal) => runnerOf(literal, source, budget));
}

/** A formula split at all its outer connectives, in postfix order. */
export function instructionsOf(source: FormulaSource, budget: Budget): Instruction[] {
  const instructions: Instruction[] = [];
  const pending: Literal[] = [{ formula: source.formula, holds: true }];
  for (let literal = pending.pop(); literal; literal = pending.pop()) {
    const { features } = literal.formula;
    const { connective, parts } = (features & TEMPORAL && split(literal)) || {};
    if (connective && parts) instructions.push({ connective, count: parts.length });
    else if (features & (EXPIRING | PHASES | AUTOMATON)) instructions.push(runnerOf(literal, source, budget));
    else instructions.push(formulaOfLiteral(literal));
    for (const part of parts ?? []) pending.push(part);
  }
  return instructions.reverse();
}
