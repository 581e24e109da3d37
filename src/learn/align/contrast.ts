import { forwardBackward } from "../../kernels/forward-backward.ts";
import { Random } from "../../random.ts";
import { meanOf } from "../../statistics.ts";
import { isOrder, type SymbolGraph } from "../model/graphs.ts";
import { type RunModel, type RunTrellis, trellisOf } from "../model/runs.ts";
import { type Aligner, likelihoodsOf } from "./aligner.ts";

const MOST_PAIRS = 128;
const CONTRASTED_STEPS = 16_000;
/** Long runs repeat their evidence and brief events do not, so scores are contrasted at the better of two scales. */
const CONTRAST_SCALES = [0.5, 2];

/**
 * The mean probability that a recording has its own claim and not a permuted one: its order backwards, or else another
 * recording's claim. It is 0.5 if the `scores` say nothing, and undefined if the claims do not differ.
 */
export async function contrastOf(
  { sequences, pause }: Aligner,
  scores: Float32Array,
  runs: RunModel,
): Promise<number | undefined> {
  const { claims, symbolCount: count } = sequences;
  const random = new Random(0);
  const wins = CONTRAST_SCALES.map((): number[] => []);
  const known = new Map<SymbolGraph, RunTrellis>();
  const trellisFor = (graph: SymbolGraph): RunTrellis =>
    known.get(graph) ?? (known.set(graph, trellisOf(graph, runs)).get(graph) as RunTrellis);
  for (let tries = 0, steps = 0; tries < MOST_PAIRS && steps < CONTRASTED_STEPS; tries++) {
    const pair = [random.pick(claims), random.pick(claims)];
    for (const [i, { start, end, graph }] of pair.entries()) {
      const rival = reversed(graph) ?? pair[1 - i].graph;
      if (rival === graph) continue;
      for (const [s, scale] of CONTRAST_SCALES.entries()) {
        const likelihoods = likelihoodsOf(scores.slice(start * count, end * count), count, scale);
        const [own, other] = [graph, rival].map((one) => forwardBackward(trellisFor(one), likelihoods, count));
        if (Number.isFinite(own - other)) wins[s].push(1 / (1 + Math.exp(other - own)));
      }
      steps += end - start;
    }
    await pause();
  }
  return wins.every(({ length }) => length > 0) ? Math.max(...wins.map(meanOf)) : undefined;
}

function reversed(graph: SymbolGraph): SymbolGraph | undefined {
  const symbols = [-1, ...graph.symbols.slice(1).reverse()];
  return isOrder(graph) && `${symbols}` !== `${graph.symbols}` ? { ...graph, symbols } : undefined;
}
