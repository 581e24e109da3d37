/** Recordings cut where they change, as short trajectories of pieces, and a small network that names those. */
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
import { argmax } from "../../statistics.ts";
import { type Matrix, rowsOf, stacked } from "../features/matrix.ts";
import { piecesOf } from "../features/pieces.ts";
import { fewestRuns } from "../model/graphs.ts";
import { symbolScores } from "../model/symbols.ts";
import { logCalibrated } from "../objective.ts";
import { priorLogits } from "../train/prior.ts";
import type { Aligner } from "./aligner.ts";
import type { Sequences, Space } from "./sequences.ts";

export const PIECES_A_RUN = 2;
const SPARE_PIECES = 2;

/** Cuts each claim's steps where they change. `owners` gives the piece of each step. */
export function cutIntoPieces(sequences: Sequences, bound: number): { pieces: Sequences; owners: Int32Array } {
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
export async function trainOnClaims(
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
