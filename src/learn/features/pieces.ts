/** Finds, without labels, whether recordings stay in one state for long, and where they change. */
import { Random } from "../../random.ts";
import { meanOf, quantile } from "../../statistics.ts";
import { type Matrix, rowOf, squaredDistance } from "./matrix.ts";

/** Frames [start, end) that look alike, and their mean. */
export interface Piece {
  readonly start: number;
  end: number;
  readonly mean: Float32Array;
}

const PAIRS = 2048;
/** Noise passes for a change with a probability of about e to the minus this. */
const SURPRISE = 8;

/** Squared distances between frames of one recording: one of `lags` apart, or else anywhere in it. */
function distances(recordings: readonly Matrix[], lags?: readonly number[]): number[] {
  const random = new Random(0);
  return Array.from({ length: PAIRS }, () => {
    const frames = random.pick(recordings);
    const lag = lags && random.pick(lags);
    const t = random.below(frames.shape[0] - (lag ?? 1));
    const other = (t + (lag ?? random.between(1, frames.shape[0] - 1))) % frames.shape[0];
    return squaredDistance(rowOf(frames, t), rowOf(frames, other));
  });
}

/** How much nearer frames one of `lags` apart are than any two of one recording, up to 1, less what chance could give. */
export function likeness(recordings: readonly Matrix[], lags: readonly number[]): number {
  const [near, far] = [distances(recordings, lags), distances(recordings)].map((all) => all.map(Math.sqrt));
  const usual = meanOf(far);
  const frames = recordings.reduce((count, { shape }) => count + shape[0], 0);
  const variance = meanOf(far.map((distance) => (distance - usual) ** 2));
  const error = Math.sqrt(variance * (2 / PAIRS + 1 / (frames * lags.length)));
  return (usual - meanOf(near) - 3 * error) / usual || 0;
}

/**
 * The most that noise alone could make it cost to merge two pieces. Between frames of one state that cost is close to
 * a χ² variable, whose scale and degrees of freedom the quartiles give, and whose tail Laurent and Massart bound.
 */
export function noiseBound(recordings: readonly Matrix[], overlap: number): number {
  const near = distances(recordings, [overlap]);
  const [low, middle, high] = [0.25, 0.5, 0.75].map((share) => quantile(near, share) / 2);
  const variance = ((high - low) / 1.35) ** 2;
  const tail = middle + Math.sqrt(2 * SURPRISE * variance) + (middle && (SURPRISE * variance) / middle);
  // The quartiles of switches that seldom flip are 0.
  return overlap * Math.max(tail, meanOf(near));
}

/** Merges neighbours, most alike first (Ward's method), until that costs more than `bound` or only `least` are left. */
export function piecesOf({ data, shape }: Matrix, bound: number, least: number): Piece[] {
  const means = { data: data.slice(), shape };
  let pieces: Piece[] = Array.from({ length: shape[0] }, (_, t) => ({ start: t, end: t + 1, mean: rowOf(means, t) }));
  for (;;) {
    const costs = pieces.slice(1).map((right, i) => {
      const left = pieces[i];
      return squaredDistance(left.mean, right.mean) / (1 / (left.end - left.start) + 1 / (right.end - right.start));
    });
    // Each round merges the pairs that are cheaper than both their neighbours. Parity settles ties.
    const beats = (i: number, j: number): boolean => !(costs[j] < costs[i] || (costs[j] === costs[i] && i % 2));
    const chosen = [...costs.keys()].filter((i) => costs[i] <= bound && beats(i, i - 1) && beats(i, i + 1));
    const merged = chosen.sort((i, j) => costs[i] - costs[j]).slice(0, Math.max(0, pieces.length - least));
    if (merged.length === 0) return pieces.map((piece) => ({ ...piece, mean: piece.mean.slice() }));
    for (const i of merged) {
      const [left, right] = [pieces[i], pieces[i + 1]];
      const share = (right.end - right.start) / (right.end - left.start);
      for (let k = 0; k < left.mean.length; k++) left.mean[k] += share * (right.mean[k] - left.mean[k]);
      left.end = right.end;
    }
    const gone = new Set(merged);
    pieces = pieces.filter((_, i) => !gone.has(i - 1));
  }
}
