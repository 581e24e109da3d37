/** From what a caller gives as a formula to one that is checked, and measured in steps. */
import { Budget, DEFAULT_LIMITS, type Limits } from "../automata/limits.ts";
import type { ResolvedVocabulary } from "../automata/vocabulary.ts";
import { TempogradError } from "../errors.ts";
import { show } from "../text.ts";
import { inSteps } from "./durations.ts";
import { AUTOMATON, Formula } from "./formula.ts";
import { refuseMistakenNames } from "./mistaken-names.ts";
import { parseWithin } from "./parse.ts";
import { SYNTAX } from "./syntax.ts";

/** Parses text, and holds a built formula to the same limits. */
export function formulaOf(
  subject: string | Formula,
  vocabulary: ResolvedVocabulary | undefined,
  limits: Limits,
): Formula {
  const formula = typeof subject === "string" ? parseWithin(subject, vocabulary, limits) : subject;
  if (!(formula instanceof Formula)) {
    const message = `Expected a formula such as "F(a & F b)", a built formula or an automaton, not ${show(subject)}.`;
    throw new TempogradError("bad-claim", message);
  }
  const budget = new Budget(limits);
  budget.check("size", formula.size);
  budget.check("nesting", formula.depth);
  if (SYNTAX[formula.op].pattern) {
    throw new TempogradError(
      "bad-claim",
      "A group, a length or a repetition is no formula by itself. Put it in phases(…).",
    );
  }
  return formula;
}

export function readFormula(
  subject: string | Formula,
  vocabulary: ResolvedVocabulary | undefined,
  limits: Limits,
  rate: number | undefined,
): Formula {
  const formula = formulaOf(subject, vocabulary, limits);
  refuseMistakenNames(formula, (name) => vocabulary?.find(name) !== undefined);
  return inSteps(formula, rate);
}

/** The vocabulary of the first automaton among a formula's operands that was given one. */
export function vocabularyOfOperands(formula: Formula): ResolvedVocabulary | undefined {
  if (!(formula.features & AUTOMATON) || formula.size > DEFAULT_LIMITS.size) return undefined;
  return formula.fold<ResolvedVocabulary | undefined>(({ automaton }, inner) =>
    automaton?.source.declared ? automaton.vocabulary : inner.find(Boolean),
  );
}
