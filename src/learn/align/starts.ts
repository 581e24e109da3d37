import { Random } from "../../random.ts";
import { argmax, range, someOf } from "../../statistics.ts";
import { rowsOf } from "../features/matrix.ts";
import { noiseBound } from "../features/pieces.ts";
import { Aligner, type Alignment, coveredSteps, hasConverged, likelihoodsOf } from "./aligner.ts";
import { type Covariance, Gaussians } from "./gaussians.ts";
import { evenRuns } from "./lengths.ts";
import { cutIntoPieces, PIECES_A_RUN, trainOnClaims } from "./pieces.ts";
import { pickRows, type Sequences, type Space } from "./sequences.ts";

export interface Schedule {
  readonly covariance: Covariance;
  readonly rounds: number;
  /** Neighbouring steps repeat their evidence, so log densities are scaled down: in the first round, and in the last. */
  readonly scales: readonly [number, number];
  /** See `Aligner.reestimate`. */
  readonly trust: number;
}

const ANNEALING: Schedule = { covariance: "shared", rounds: 20, scales: [0.1, 0.2], trust: 0 };
/** See `likelihoodsOf`. */
export const FLOOR = 1e-3;
/** A brief event is first taken to last this many steps, which stand out from the rest by this many deviations. */
const EVENT_STEPS = 2;
const EVENT_SURPRISE = 2;

/** Expectation-maximisation with Gaussians. */
export async function fitGaussians(
  aligner: Aligner,
  gaussians: Gaussians,
  first: Alignment,
  { covariance, rounds, scales: [from, to], trust }: Schedule,
): Promise<Alignment> {
  let { posteriors, runs } = first;
  for (let round = 0; round < rounds; round++) {
    const scale = from + ((to - from) * round) / (rounds - 1);
    const likelihoods = likelihoodsOf(
      gaussians.scores(posteriors, covariance),
      aligner.sequences.symbolCount,
      scale,
      FLOOR,
    );
    const before = posteriors;
    posteriors = await aligner.posteriors(likelihoods, runs);
    runs = aligner.reestimate({ posteriors, runs }, trust);
    if (hasConverged(before, posteriors, aligner.sequences.symbolCount)) break;
  }
  return { posteriors, runs };
}

export interface Start {
  readonly name: string;
  align(): Promise<Alignment>;
}

/** `hasBounds` says that some claim counts steps, so that pieces cannot stand for them. */
export async function startsOf(
  aligner: Aligner,
  gaussians: Gaussians,
  space: Space,
  { seed, hasBounds }: { seed: number; hasBounds: boolean },
): Promise<Start[]> {
  const { sequences, usualLength, isLoose } = aligner;
  const lengths = (factorOf: (symbol: number) => number): number[] =>
    range(sequences.symbolCount).map((symbol) => usualLength * factorOf(symbol));
  const random = new Random(seed);
  const even = await aligner.flat(evenRuns(lengths(() => 1)), random);
  // The commonest symbol is often a pause or a background, whose runs are unlike the others'.
  const commonest = argmax(aligner.tally(even.posteriors)[isLoose ? "steps" : "runs"]);
  const shortCommonest = (): Promise<Alignment> =>
    aligner.flat(evenRuns(lengths((symbol) => (symbol === commonest ? 0.5 : 2))), random);
  // The other symbols begin on the steps that are least like the rest.
  const briefEvents = async (): Promise<Alignment> => {
    const { symbolCount: count } = sequences;
    const runs = evenRuns(
      range(count).map((symbol) => (symbol === commonest ? 2 * usualLength : EVENT_STEPS)),
      1,
    );
    const surprises = gaussians.surprises();
    const scores = new Float32Array(sequences.labels.length).map((_, i) =>
      i % count === commonest ? 0 : surprises[Math.floor(i / count)] - EVENT_SURPRISE,
    );
    return { posteriors: await aligner.posteriors(likelihoodsOf(scores, count, 1, FLOOR), runs), runs };
  };
  const generative = (
    name: string,
    first: () => Promise<Alignment> | Alignment,
    changes: Partial<Schedule> = {},
  ): Start => ({
    name,
    align: async () => fitGaussians(aligner, gaussians, await first(), { ...ANNEALING, ...changes }),
  });
  const starts = [
    generative("even lengths", () => even),
    generative("even lengths and own variances", () => aligner.flat(even.runs, random), { covariance: "own" }),
    generative("a short commonest class", shortCommonest, { trust: 0.8 }),
    generative("brief events", briefEvents, { trust: 1, scales: [0.5, 0.5] }),
  ];
  if (hasBounds) return starts;
  const fromPieces = async (bound: number, label: (pieces: Sequences) => Promise<Float32Array>): Promise<Alignment> => {
    const { pieces, owners } = cutIntoPieces(sequences, bound);
    const likelihoods = pickRows(await label(pieces), sequences.symbolCount, owners).map((p) => p + FLOOR);
    const posteriors = await aligner.posteriors(likelihoods, even.runs);
    return { posteriors, runs: aligner.reestimate({ posteriors, runs: even.runs }, 0.5) };
  };
  if (!isLoose) {
    const label = async (pieces: Sequences): Promise<Float32Array> => {
      const short = new Aligner(pieces, PIECES_A_RUN, aligner.pause);
      const first = await short.flat(evenRuns(Array(pieces.symbolCount).fill(PIECES_A_RUN)), random);
      const own = new Gaussians(pieces.steps, coveredSteps(first.posteriors, pieces.symbolCount), pieces.symbolCount);
      return (await fitGaussians(short, own, first, { ...ANNEALING, scales: [0.1, 0.3] })).posteriors;
    };
    return [...starts, { name: "pieces", align: () => fromPieces(Infinity, label) }];
  }
  const noise = noiseBound(
    someOf(sequences.recordings, 48)
      .map(({ start, end }) => rowsOf(sequences.steps, start, end))
      .filter(({ shape }) => shape[0] > space.framing.overlap + 1),
    space.framing.overlap,
  );
  const discriminative = (name: string, bound: number, i: number): Start => ({
    name,
    align: () => fromPieces(bound, (pieces) => trainOnClaims(pieces, space, seed + i, bound >= 0, aligner)),
  });
  return [
    ...starts,
    discriminative("a network on pieces", noise, 0),
    discriminative("a network on long pieces", 8 * noise, 1),
    discriminative("a network on single steps", -1, 2),
  ];
}
