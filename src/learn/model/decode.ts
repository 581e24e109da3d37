/** The likeliest runs of a recording that meet a claim, under learned runs or under a fixed cost for each change. */

import type { Dense } from "../../arrays.ts";
import { TempogradError } from "../../errors.ts";
import { type Claim, type LoweredClaim, lowerClaim, whyImpossible } from "../../gltl/claim.ts";
import { combinations } from "../../kernels/guards.ts";
import { likeliestPath, logProbabilitiesOf } from "../../kernels/paths.ts";
import { bestRuns } from "./best-runs.ts";
import { edgesBySymbol, graphOf, patternGraphOf } from "./claim-graphs.ts";
import type { Classifier } from "./classifier.ts";
import { familiaritiesOf, Tally } from "./confidence.ts";
import { type Decoder, frameScores } from "./decoder.ts";
import { ignoresDuration } from "./graphs.ts";
import { EdgeList, type Run, RunTrellis, scaleFor, switchingTrellis, trellisOf } from "./runs.ts";
import { MOST_SYMBOLS, type Predictor, switchCostOf } from "./scheme.ts";
import { poolOf, scoredOf } from "./scorer.ts";
import type { LabelledRun } from "./segmenter.ts";
import { symbolScores, type Values } from "./symbols.ts";

export interface Decoding {
  readonly symbols: readonly Values[];
  /** In steps of `pool` frames. */
  readonly runs: readonly Run[];
  readonly pool: number;
  /** [steps, symbols], before the claim and the runs are taken into account. */
  readonly probabilities: Float32Array;
}

/** The likeliest runs that meet a claim, in a recording's frames before scaling. */
export function alignedRuns(predictor: Predictor, frames: Dense, claim: Claim, switchCost?: number): LabelledRun[] {
  const { classifier, decoder, calibration } = predictor;
  const { vocabulary, preprocessor } = classifier.design;
  const cost = switchCostOf(preprocessor.framing, switchCost);
  const lowered = lowerClaim(claim, vocabulary, preprocessor.framing.frameRate);
  if (frames.shape[0] === 0) return [];
  const reason = whyImpossible(lowered, frames.shape[0]);
  if (reason) throw new TempogradError("impossible-claim", reason);

  const { symbols, runs, pool, probabilities } =
    (decoder && switchCost === undefined && decodeLearned(classifier, decoder, frames, lowered)) ||
    decodeFixed(classifier, frames, lowered, cost);
  const familiarities = familiaritiesOf(predictor, frames.data, frames.data.length / frames.shape[0], pool);
  return runs.map(({ start, end, symbol }) => {
    const tally = new Tally(calibration);
    for (let t = start; t < end; t++) tally.add(probabilities[t * symbols.length + symbol], familiarities[t]);
    return { start: start * pool, end: end * pool, values: symbols[symbol], confidence: tally.confidence };
  });
}

/** Gives nothing if the claim needs symbols or a precision that the decoder lacks. */
function decodeLearned(
  classifier: Classifier,
  decoder: Decoder,
  frames: Dense,
  lowered: LoweredClaim,
): Decoding | undefined {
  const { vocabulary, preprocessor } = classifier.design;
  const { symbols } = decoder;
  const pool = poolOf(decoder);
  if (pool > 1 && !ignoresDuration(lowered.program)) return undefined;
  const graph = graphOf(lowered, vocabulary, symbols, preprocessor.framing.frameRate);
  if (!graph) return undefined;
  const { scores, probabilities } = scoredOf(classifier, decoder, frames);
  const runs = bestRuns(trellisOf(graph, decoder.runs, scores.length / symbols.length), scores, symbols.length);
  return runs && { symbols, runs, pool, probabilities };
}

/** The claim must be possible at this length. A large vocabulary is searched only over the symbols that the frames suggest. */
export function decodeFixed(
  classifier: Classifier,
  frames: Dense,
  lowered: LoweredClaim,
  switchCost: number,
): Decoding {
  const { vocabulary, preprocessor } = classifier.design;
  const { layout } = vocabulary;
  const logits = classifier.logits(frames);
  let symbols: Values[];
  if (vocabulary.symbolCount <= MOST_SYMBOLS) symbols = combinations(layout.variables.map(({ size }) => size));
  else {
    const path = likeliestPath(lowered.program, frames.shape[0], logProbabilitiesOf(layout, logits, "logits"));
    symbols = [...new Map(path?.values.map((values) => [`${values}`, values])).values()];
  }
  const scale = scaleFor(switchCost);
  const switching = Math.exp(-scale * switchCost);
  const pattern = patternGraphOf(lowered, vocabulary, symbols, preprocessor.framing.frameRate);
  const edges = new EdgeList();
  for (const { from, to, weight, begins } of pattern?.moves ?? []) {
    const [before, symbol] = [from, to].map((node) => pattern?.symbols[node] as number);
    edges.add(from, to, symbol, weight ** scale * (before === symbol ? 1 : switching), begins);
  }
  const trellis = pattern
    ? new RunTrellis(edges, Uint8Array.from(pattern.final, Number))
    : switchingTrellis(lowered.program.graph, edgesBySymbol(lowered.program, symbols), switchCost);
  const runs = bestRuns(trellis, frameScores(classifier, logits, symbols), symbols.length, scale) as Run[];
  return { symbols, runs, pool: 1, probabilities: symbolScores(vocabulary, logits, symbols).map(Math.exp) };
}
