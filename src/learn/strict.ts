import type { ResolvedVocabulary } from "../automata/vocabulary.ts";
import { type Claim, type LoweredClaim, lowerClaim, whyImpossible } from "../gltl/claim.ts";
import { FormulaSource } from "../gltl/compile.ts";
import { Formula } from "../gltl/formula.ts";

const known = new WeakMap<LoweredClaim, Claim | undefined>();

/** What a claim says if none of its clocks expires, where that says more and `length` frames can still meet it. */
export function strictForm(claim: Claim, vocabulary: ResolvedVocabulary, length: number): Claim {
  if ("completes" in claim) return claim;
  const lowered = lowerClaim(claim, vocabulary);
  if (!known.has(lowered)) known.set(lowered, withoutExpiries(lowered));
  const strict = known.get(lowered);
  return strict && !whyImpossible(lowerClaim(strict, vocabulary), length) ? strict : claim;
}

function withoutExpiries({ kind, pfsa: { source } }: LoweredClaim): Claim | undefined {
  if (!(source instanceof FormulaSource)) return undefined;
  let expires = false;
  const formula = source.formula.fold<Formula>(({ op, expiry, ...details }, operands) => {
    expires ||= expiry > 0;
    return new Formula(op, operands, details);
  });
  return expires ? ({ [kind]: formula } as Claim) : undefined;
}
