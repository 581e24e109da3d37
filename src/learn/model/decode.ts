/** The likeliest runs of a recording that meet a claim, under learned runs or under a fixed cost for each change. */
import type { Dense } from "../../arrays.ts";
import type { LoweredClaim } from "../../gltl/claim.ts";
import { combinations } from "../../kernels/guards.ts";
import { likeliestPath, logProbabilitiesOf } from "../../kernels/paths.ts";
import type { ChainProgram } from "../../kernels/program.ts";
import { softmaxRows } from "../../statistics.ts";
import type { Classifier } from "./classifier.ts";
import { type Decoder, frameScores, poolOf, scoresOf } from "./decoder.ts";
import { edgesBySymbol, graphOf, ignoresDuration, patternGraphOf } from "./graphs.ts";
import { EdgeList, type Run, RunTrellis, trellisOf } from "./runs.ts";
import { symbolScores, type Values } from "./symbols.ts";

export interface Decoding {
  readonly symbols: readonly Values[];
  /** In steps of `pool` frames. */
  readonly runs: readonly Run[];
  readonly pool: number;
  /** [steps, symbols], before the claim and the runs are taken into account. */
  readonly probabilities: Float32Array;
}

/** A vocabulary with more symbols is searched only over those that the frames suggest. */
const MOST_SYMBOLS = 64;

/** Gives nothing if the claim needs symbols or a precision that the decoder lacks. */
export function decodeLearned(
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
  const scores = scoresOf(classifier, decoder, frames);
  const runs = trellisOf(graph, decoder.runs, scores.length / symbols.length).decode(scores, symbols.length);
  return runs && { symbols, runs, pool, probabilities: probabilitiesFrom(decoder, scores) };
}

/** Turns scores into probabilities, in place. Dividing by the weights' sum undoes the scale that suits decoding. */
export function probabilitiesFrom({ symbols, frameWeight, experts }: Decoder, scores: Float32Array): Float32Array {
  const weights = frameWeight + (experts ? experts.blend.network + experts.blend.forest : 0);
  return softmaxRows(scores, symbols.length, 1 / weights);
}

/** The claim must be possible at this length. */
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
  // Everything is divided by a large cost, whose weight would otherwise underflow.
  const scale = 1 / Math.max(1, switchCost);
  const switching = Math.exp(-scale * switchCost);
  const pattern = patternGraphOf(lowered, vocabulary, symbols, preprocessor.framing.frameRate);
  const edges = new EdgeList();
  for (const { from, to, begins } of pattern?.moves ?? []) {
    const [before, symbol] = [from, to].map((node) => pattern?.symbols[node] as number);
    edges.add(from, to, symbol, before === symbol ? 1 : switching, begins);
  }
  const trellis = pattern
    ? new RunTrellis(edges, Uint8Array.from(pattern.final, Number))
    : switchingTrellis(lowered.program, symbols, switching, scale);
  const runs = trellis.decode(frameScores(classifier, logits, symbols), symbols.length, scale) as Run[];
  return { symbols, runs, pool: 1, probabilities: symbolScores(vocabulary, logits, symbols).map(Math.exp) };
}

/**
 * Within a run, a node is a state with that run's symbol. The run's last step pays `switching` and leads to the bare
 * state, from which any symbol may begin. So the edges grow with the number of symbols, and not with its square.
 */
function switchingTrellis(
  program: ChainProgram,
  symbols: readonly Values[],
  switching: number,
  scale: number,
): RunTrellis {
  const { stateCount, edgeFrom, edgeTo, edgeWeight, final } = program.graph;
  const edges = new EdgeList();
  let nodes = stateCount;
  for (const [symbol, open] of edgesBySymbol(program, symbols).entries()) {
    const nodeOf = new Map([...new Set(open.map((edge) => edgeTo[edge]))].map((state) => [state, nodes++]));
    for (const edge of open) {
      const weight = edgeWeight[edge] ** scale;
      for (const from of [nodeOf.get(edgeFrom[edge]), edgeFrom[edge]]) {
        if (from === undefined) continue;
        edges.add(from, nodeOf.get(edgeTo[edge]) as number, symbol, weight);
        edges.add(from, edgeTo[edge], symbol, weight * switching);
      }
    }
  }
  const ends = new Uint8Array(nodes);
  ends.set(final);
  return new RunTrellis(edges, ends);
}
