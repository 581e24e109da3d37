import type { Tensor } from "../../autodiff/index.ts";
import type { Excerpt } from "./loader.ts";

/** What one step trains on. */
export interface Batch {
  readonly excerpts: readonly Excerpt[];
  /** Its weight in the mean loss of an epoch. */
  readonly size: number;
  /** From the logits of the excerpts' frames, back to back, to the mean loss. */
  loss(logits: Tensor): Tensor;
}

/** What a network learns from: trajectories under claims, or frames under an alignment. */
export interface Supervision {
  /** The number of trajectories, or of frames, that have a loss of their own. */
  readonly count: number;
  readonly batchSize: number;
  readonly stepsPerEpoch: number;
  /** One epoch's batches, by index. The same seed gives the same ones. */
  deal(seed: number): (index: number) => Batch;
}
