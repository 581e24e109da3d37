import type { ClaimEvaluation } from "../learn/evaluate.ts";
import { gainOf } from "../learn/evaluate.ts";

/** An example's index, and how well a model fits its claim. */
export type Fit = ClaimEvaluation["examples"][number];

/** By the gain over chance, as in a model's own report: log P alone would only find the longest recordings. */
export function worstFirst(claims?: ClaimEvaluation): Fit[] {
  return claims?.examples.toSorted((a, b) => gainOf(a) - gainOf(b)) ?? [];
}
