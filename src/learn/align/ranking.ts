/** Runs the starts that need no labels, and chooses among them. */
import { argmaxRows, meanOf, sumOf } from "../../statistics.ts";
import type { ContextShape } from "../features/context.ts";
import { blended } from "../model/decoder.ts";
import { fewestRuns } from "../model/graphs.ts";
import { Aligner, type Alignment, CLAIM_RUNS, coveredSteps, likelihoodsOf, priorOf, runsUnder } from "./aligner.ts";
import { Committee } from "./committee.ts";
import { contrastOf } from "./contrast.ts";
import { Gaussians } from "./gaussians.ts";
import { evenRuns } from "./lengths.ts";
import { centredSteps, pickRows, placeRows, type Space, sampleOf, thinned } from "./sequences.ts";
import { FLOOR, fitGaussians, type Schedule, startsOf } from "./starts.ts";

/** A start, and the symbol that it gave each of the sampled steps. */
export interface Rival {
  readonly name: string;
  readonly symbols: Int32Array;
  /** Whether it is the best, or fits nearly as well. */
  readonly isClose: boolean;
}

/** The best start's alignment, of a sample of the recordings. */
export interface Ranking extends Alignment {
  /** The steps on which the starts ran, and the starts, best first. */
  readonly sampled: Int32Array;
  readonly rivals: readonly Rival[];
}

export interface SearchSettings {
  readonly seed: number;
  readonly context: ContextShape;
  readonly hasBounds: boolean;
}

/** The starts run on about this many steps, or on fewer if steps × moves would be more than `work`. A run keeps `leastRun`. */
const SAMPLED = { steps: 10_000, leastSteps: 2000, work: 1.5e6, leastRun: 12 };
/** Generative starts end alike, so that their fits compare. */
const SETTLING: Schedule = { covariance: "shared", rounds: 3, scales: [0.2, 0.2], trust: 0.5 };
/** The cost of a run whose class is much longer or shorter than the usual, in the units of a fit. */
const UNEVENNESS = 20;
/** Contrasts this close are a tie. */
const TIE = 0.01;
/** A start is a rival to the best if it confuses claims at most this many times as often, or its fit is within this. */
const CLOSE = { errors: 1.5, fit: 0.2 };

export async function rankStarts(all: Aligner, space: Space, settings: SearchSettings): Promise<Ranking> {
  const { aligner, origins, factor } = sampleFor(all, settings);
  const sample = aligner.sequences;
  const { symbolCount: count } = sample;
  const flat = await aligner.flat(evenRuns(Array(count).fill(aligner.usualLength)));
  const covered = coveredSteps(flat.posteriors, count);
  const gaussians = new Gaussians(centredSteps(sample), covered, count);
  const tried: (Alignment & Merit & Omit<Rival, "isClose">)[] = [];
  for (const { name, align } of await startsOf(aligner, gaussians, space, settings)) {
    const own = await align();
    const judged = await (aligner.isLoose
      ? judgeLoose(aligner, gaussians, own, settings)
      : judgeOrdered(aligner, gaussians, own));
    tried.push({ ...judged, name, symbols: argmaxRows(pickRows(own.posteriors, count, covered), count) });
  }
  const best = Math.max(...tried.map(({ contrast }) => contrast));
  const lagOf = ({ contrast }: Merit): number => Math.max(0, best - contrast - TIE);
  const [first] = tried.sort((a, b) => lagOf(a) - lagOf(b) || b.fit - a.fit);
  const isClose = (one: Merit): boolean =>
    aligner.isLoose ? 1 - one.contrast <= CLOSE.errors * (1 - best + 2 * TIE) : one.fit >= first.fit - CLOSE.fit;
  return {
    posteriors: placeRows(first.posteriors, count, origins, all.sequences.steps.shape[0]),
    runs: { ...first.runs, lengths: first.runs.lengths.map((length) => factor * length) },
    sampled: covered.map((t) => origins[t]),
    rivals: tried.map((one) => ({ name: one.name, symbols: one.symbols, isClose: isClose(one) })),
  };
}

/** Some of the recordings and, if those are still too long, every `factor`th of their steps. */
function sampleFor(
  all: Aligner,
  { hasBounds }: SearchSettings,
): { aligner: Aligner; origins: Int32Array; factor: number } {
  const moves = meanOf(all.sequences.claims.map(({ graph }) => graph.moves.length));
  const wanted = Math.min(SAMPLED.steps, Math.max(SAMPLED.leastSteps, SAMPLED.work / moves));
  const { sample, origins } = sampleOf(all.sequences, wanted);
  const shortest = sample.claims.reduce(
    (least, { start, end, graph }) => Math.min(least, (end - start) / fewestRuns(graph)),
    all.usualLength,
  );
  const factor = Math.floor(Math.min(origins.length / SAMPLED.steps, shortest / SAMPLED.leastRun));
  if (hasBounds || factor < 2) return { aligner: all.over(sample), origins, factor: 1 };
  const thin = thinned(sample, factor);
  const aligner = new Aligner(thin.sample, all.usualLength / factor, all.pause);
  return { aligner, origins: thin.origins.map((t) => origins[t]), factor };
}

/** Starts are ranked by their contrast and, where that ties, by their fit. */
interface Merit {
  readonly contrast: number;
  readonly fit: number;
}

/** Many alignments meet a loose claim, so the one to take is that under which a recording meets few others' claims. */
async function judgeLoose(
  aligner: Aligner,
  gaussians: Gaussians,
  alignment: Alignment,
  { context, seed }: SearchSettings,
): Promise<Alignment & Merit> {
  const { posteriors, runs } = alignment;
  const { symbolCount: count } = aligner.sequences;
  const committee = new Committee(aligner.sequences, context, seed, aligner.pause);
  await committee.growForests(posteriors);
  const scores = blended({ network: 0, forest: 1, linear: 0, prior: 0.5 }, priorOf(posteriors, count), {
    forest: committee.forestOpinion(),
  });
  return {
    ...alignment,
    contrast: (await contrastOf(aligner, scores, runs)) ?? 0,
    fit: gaussians.fit(argmaxRows(posteriors, count)),
  };
}

/**
 * The density alone favours an alignment that squeezes a class into single steps, to spend its Gaussian on something
 * else. Such an alignment has uneven runs, and would not give the orders or the labels back.
 */
async function judgeOrdered(aligner: Aligner, gaussians: Gaussians, first: Alignment): Promise<Alignment & Merit> {
  const { symbolCount: count, claims } = aligner.sequences;
  const { posteriors, runs } = await fitGaussians(aligner, gaussians, first, SETTLING);
  const scores = gaussians.scores(posteriors, "shared");
  const labelFit = await aligner.labelFit(likelihoodsOf(scores.slice(), count, SETTLING.scales[1], FLOOR), runs);
  const claimFit = await aligner.claimFit(likelihoodsOf(scores, count, 0.1, FLOOR), {
    ...runsUnder(claims, posteriors, count),
    lengths: runs.lengths,
  });
  const density = gaussians.fit(argmaxRows(posteriors, count));
  const fit = density + claimFit + labelFit / CLAIM_RUNS - UNEVENNESS * unevennessOf(aligner, posteriors);
  return { posteriors, runs, contrast: 0, fit };
}

/** A heavy-tailed penalty on the runs of classes whose mean length is far from the usual one, for each step. */
function unevennessOf(aligner: Aligner, posteriors: Float32Array): number {
  const { steps, runs } = aligner.tally(posteriors);
  const usual = sumOf(steps) / sumOf(runs);
  return (
    sumOf(runs.map((count, k) => count && count * Math.log1p(Math.log((steps[k] + 1) / count / usual) ** 2))) /
    sumOf(steps)
  );
}
