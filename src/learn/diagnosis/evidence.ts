/** Ways to judge a labelling without knowing the true one. */
import { gather, type Tensor } from "../../autodiff/index.ts";
import type { ResolvedVocabulary } from "../../automata/vocabulary.ts";
import { Random } from "../../random.ts";
import { type Claims, logLikelihood } from "../objective.ts";
import { symbolsOf } from "../symbols.ts";

const SHUFFLES = 8;
/** In nats. */
const TIE = 0.1;
const LEAST_WON = 0.62;
/** Fewer examples than this are too few to hold a third of them out. */
export const LEAST_TO_SPLIT = 24;

/**
 * Whether claims that were never trained on fit their own frames no better than frames dealt at random. Unlike a
 * comparison with q, this does not hold a few confident mistakes against a classifier. Its own frames win half of the
 * comparisons by chance, and three quarters or more if it is good. Where both meet the claim, neither wins.
 */
export function failsOnUnseen(vocabulary: ResolvedVocabulary, logits: Tensor, claims: Claims): boolean {
  const random = new Random(0);
  const order = Int32Array.from({ length: logits.shape[0] }, (_, row) => row);
  const fitOf = (): Tensor["data"] => logLikelihood(vocabulary, gather(logits, order), claims).data;
  const own = fitOf();
  let [wins, losses] = [0, 0];
  for (let i = 0; i < SHUFFLES; i++) {
    random.shuffle(order);
    for (const [k, dealt] of fitOf().entries()) {
      if (own[k] > dealt + TIE) wins++;
      if (own[k] < dealt - TIE) losses++;
    }
  }
  return wins <= LEAST_WON * (wins + losses);
}

/** Of the frames in which either labelling says that one of `names` holds, the share in which only one does. */
export function disagreementOf(
  vocabulary: ResolvedVocabulary,
  a: Float32Array,
  b: Float32Array,
  names: Set<string>,
): number {
  const [ours, theirs] = [a, b].map((logits) => symbolsOf(vocabulary, logits));
  let [said, shared] = [0, 0];
  for (const [t, symbol] of ours.entries()) {
    said += [...symbol, ...theirs[t]].filter((name) => names.has(name)).length;
    shared += symbol.filter((name) => names.has(name) && theirs[t].includes(name)).length;
  }
  return said && 1 - shared / (said - shared);
}
