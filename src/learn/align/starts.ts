/** Unlike ways to a first alignment. No one of them wins on every kind of recording. */
import {
  adam,
  add,
  exp,
  layers,
  logSoftmax,
  logsumexp,
  mean,
  mul,
  neg,
  slice,
  sub,
  sum,
  type Tensor,
} from "../../autodiff/index.ts";
import type { ResolvedVocabulary } from "../../automata/vocabulary.ts";
import { Random } from "../../random.ts";
import { argmax, range, someOf } from "../../statistics.ts";
import { type Matrix, rowsOf, stacked } from "../features/matrix.ts";
import { noiseBound, piecesOf } from "../features/pieces.ts";
import { fewestRuns } from "../model/graphs.ts";
import { symbolScores } from "../model/symbols.ts";
import { logCalibrated } from "../objective.ts";
import { priorLogits } from "../train/prior.ts";
import { Aligner, type Alignment, coveredSteps, hasConverged, likelihoodsOf } from "./aligner.ts";
import { type Covariance, Gaussians } from "./gaussians.ts";
import { evenRuns } from "./lengths.ts";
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
const FLOOR = 1e-3;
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
  /** Whether its alignment comes from Gaussians. */
  readonly isGenerative: boolean;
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
    isGenerative: true,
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
    return [...starts, { name: "pieces", isGenerative: true, align: () => fromPieces(Infinity, label) }];
  }
  const noise = noiseBound(
    someOf(sequences.recordings, 48)
      .map(({ start, end }) => rowsOf(sequences.steps, start, end))
      .filter(({ shape }) => shape[0] > space.framing.overlap + 1),
    space.framing.overlap,
  );
  const discriminative = (name: string, bound: number, i: number): Start => ({
    name,
    isGenerative: false,
    align: () => fromPieces(bound, (pieces) => trainOnClaims(pieces, space, seed + i, bound >= 0, aligner)),
  });
  return [
    ...starts,
    discriminative("a network on pieces", noise, 0),
    discriminative("a network on long pieces", 8 * noise, 1),
    discriminative("a network on single steps", -1, 2),
  ];
}

const PIECES_A_RUN = 2;
const SPARE_PIECES = 2;

/** Cuts each claim's steps where they change. `owners` gives the piece of each step. */
function cutIntoPieces(sequences: Sequences, bound: number): { pieces: Sequences; owners: Int32Array } {
  const { steps, symbolCount: count, labels, labelled } = sequences;
  const owners = new Int32Array(steps.shape[0]);
  const isClaimed = new Uint8Array(steps.shape[0]);
  const means: Float32Array[] = [];
  const claims = sequences.claims.map((claim) => {
    const start = means.length;
    for (const piece of piecesOf(
      rowsOf(steps, claim.start, claim.end),
      bound,
      PIECES_A_RUN * fewestRuns(claim.graph) + SPARE_PIECES,
    )) {
      owners.fill(means.push(piece.mean) - 1, claim.start + piece.start, claim.start + piece.end);
    }
    isClaimed.fill(1, claim.start, claim.end);
    return { ...claim, start, end: means.length };
  });
  const own = labelled.filter((t) => isClaimed[t]);
  const shares = new Float32Array(means.length * count);
  for (const t of own) for (let k = 0; k < count; k++) shares[owners[t] * count + k] += labels[t * count + k];
  const pinned = Int32Array.from(new Set(own.map((t) => owners[t])));
  for (const piece of pinned) {
    const row = shares.subarray(piece * count, (piece + 1) * count);
    const top = argmax(row);
    row.fill(0)[top] = 1;
  }
  const pieces = {
    steps: stacked(means, steps.shape[1]),
    symbolCount: count,
    recordings: claims,
    claims,
    hints: [],
    labelled: pinned,
    labels: shares,
  };
  return { pieces, owners };
}

const TRAINING_STEPS = 100;
/** The weight of q's entropy, for each piece. */
const BALANCE = 0.5;

/**
 * Trains a small network on the calibrated objective, and gives its probabilities [steps, symbols]. A claim can be met
 * by squeezing a class into single pieces, and there is no way back from that. `balanced` prevents it by paying, for the
 * first half, for classes of even size.
 */
async function trainOnClaims(
  { steps, claims }: Sequences,
  { vocabulary, symbols }: Space,
  seed: number,
  balanced: boolean,
  { pause }: Aligner,
): Promise<Float32Array> {
  const batch = { claims: claims.map(({ claim }) => claim), lengths: claims.map(({ start, end }) => end - start) };
  const [count, width] = steps.shape;
  const network = layers.sequential(
    layers.dropout(Math.min(0.3, width / 256)),
    layers.dense(64, { activation: "relu" }),
    layers.dense(vocabulary.layout.width, { initScale: 0.1 }),
  );
  const random = new Random(seed);
  const first = network.init([width], random);
  if (!balanced) first[2].bias = priorLogits(vocabulary, claims);
  const optimiser = adam(first, { learningRate: 0.02, precision: "f32", threads: 1 });
  try {
    const held = optimiser.hold(steps as Matrix);
    for (let step = 0; step < TRAINING_STEPS; step++) {
      await pause();
      optimiser.step((weights) => {
        const logits = network.apply(weights, held, random);
        const objective = mean(logCalibrated(vocabulary, logits, batch));
        if (!balanced || step >= TRAINING_STEPS / 2) return neg(objective);
        return neg(add(objective, mul(entropyOf(vocabulary, logits), (BALANCE * count) / claims.length)));
      });
    }
    const { data } = optimiser.run((weights) => network.apply(weights, held));
    return symbolScores(vocabulary, data as Float32Array, symbols).map(Math.exp);
  } finally {
    optimiser.dispose();
  }
}

/** Σ over the exclusive and joint groups of the entropy of their mean distribution. */
function entropyOf({ layout }: ResolvedVocabulary, logits: Tensor): Tensor | number {
  return layout.variables.reduce<Tensor | number>((total, { kind, column, size }) => {
    if (kind === "sigmoid") return total;
    const logQ = logSoftmax(logsumexp(logSoftmax(slice(logits, column, column + size, 1)), 0));
    return sub(total, sum(mul(exp(logQ), logQ)));
  }, 0);
}
