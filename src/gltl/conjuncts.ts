import { DEFAULT_LIMITS } from "../automata/limits.ts";
import { Pfsa } from "../automata/pfsa.ts";
import type { ResolvedVocabulary } from "../automata/vocabulary.ts";
import { type Claim, readClaim } from "./claim.ts";
import { formulaOf } from "./read.ts";
import { conjuncts } from "./split.ts";

/**
 * Claims that are all met exactly when the given one is: the conjuncts of a `satisfies`, or the disjuncts of a
 * `violates`. Nothing is compiled. Give the vocabulary if there is one, since a name such as `Fx` parses only when declared.
 */
export function conjunctsOf(claim: Claim, vocabulary?: ResolvedVocabulary): Claim[] {
  const { kind, subject } = readClaim(claim);
  if (kind === "completes" || subject instanceof Pfsa) return [claim];
  const parts = conjuncts(formulaOf(subject, vocabulary, DEFAULT_LIMITS), kind === "satisfies");
  if (parts.length === 1) return [claim];
  return parts.map(({ formula, holds }) => {
    const part = formula.automaton ?? formula;
    return holds ? { satisfies: part } : { violates: part };
  });
}
