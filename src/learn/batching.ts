import { sizeOf } from "../arrays.ts";
import { Random } from "../random.ts";
import type { Dataset } from "./dataset.ts";

/** Fewer trajectories than this give too poor an estimate of q, and fewer frames too noisy a gradient. */
const LEAST_TRAJECTORIES = 8;
const LEAST_FRAMES = 128;
/** A step's frames take at most about this many numbers, unless two trajectories alone have more. */
const MOST_NUMBERS = 2 ** 24;
/** However small a frame is, its hidden layer takes this many. */
const HIDDEN_NUMBERS = 128;

export function defaultBatchSize({ units, frameCount, preprocessor }: Dataset): number {
  const length = frameCount / units.length;
  const wanted = Math.max(LEAST_TRAJECTORIES, LEAST_FRAMES / length, Math.sqrt(units.length) / 4);
  return Math.ceil(
    Math.max(2, Math.min(wanted, MOST_NUMBERS / (length * Math.max(HIDDEN_NUMBERS, sizeOf(preprocessor.frameShape))))),
  );
}

export function batchCount({ units }: Dataset, batchSize: number): number {
  return Math.max(1, Math.round(units.length / batchSize));
}

/**
 * Shuffles the units' indices into one epoch's batches. A batch's q stands for that of all the data, so the batches are
 * of even size, and each claim's trajectories are spread evenly over them.
 */
export function deal(dataset: Dataset, batchSize: number, seed: number): number[][] {
  const random = new Random(seed);
  const places = new Float64Array(dataset.units.length);
  for (const alike of dataset.byClaim) {
    for (const [rank, index] of random.shuffle([...alike]).entries())
      places[index] = (rank + random.uniform()) / alike.length;
  }
  const order = [...places.keys()].sort((a, b) => places[a] - places[b]);
  const count = batchCount(dataset, batchSize);
  const boundary = (batch: number): number => Math.floor((batch * order.length) / count);
  return Array.from({ length: count }, (_, batch) => order.slice(boundary(batch), boundary(batch + 1)));
}

/** The units that follow batch `index` and make it up to enough for an estimate of q. */
export function companionsOf(dataset: Dataset, batches: readonly number[][], index: number): number[] {
  const needed = Math.max(0, Math.min(LEAST_TRAJECTORIES, defaultBatchSize(dataset)) - batches[index].length);
  const following = Array.from({ length: Math.min(needed, batches.length - 1) }, (_, i) => index + 1 + i);
  return following.flatMap((later) => batches[later % batches.length]).slice(0, needed);
}
