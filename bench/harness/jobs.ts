/** The jobs that contestants are given. Each says the same thing twice: in tempograd's terms, and as bare arrays. */
import type { Claim, Vocabulary } from "tempograd";
import type { Shaped } from "./protocol.ts";

type Floats = Shaped<Float32Array | Float64Array>;

/** An automaton without its dead states. State 0 is the start. */
export interface DenseAutomaton {
  /** [symbol, from, to] */
  delta: Floats;
  final: Floats;
}

/** Gives log P for each trajectory, then the gradient with respect to the logits. */
export type ChainJob = {
  kind: "chain";
  precision: "f32" | "f64";
  vocabulary: Vocabulary;
  claims: Claim | Claim[];
  /** [B, T, C] */
  logits: Floats;
  lengths?: number[];
  head: "softmax" | "sigmoid";
  /** The batch again, a part for each formula, with logits as [T, B, C]. */
  parts: (DenseAutomaton & { logits: Floats; lengths: Shaped<Int32Array> })[];
  /** Those of the peers' formulations that could win at this size. */
  formulations: string[];
};

/** Gives log (v ∏ M w) for each of a batch, then the gradient with respect to the matrices. */
export type MatrixChainJob = {
  kind: "matrix-chain";
  v: Shaped;
  matrices: Shaped;
  w: Shaped;
  /** Whether our matrices and their gradient stay on the device, as the peers' always do. */
  resident: boolean;
};

/** Gives each sequence's log P under CTC, then the gradient. Class 0 is the blank. Each call draws new transcripts. */
export type CtcJob = { kind: "ctc"; logits: Shaped; transcripts: Shaped<Int32Array> };

/** Gives the gradients of the sum of a GRU's states. `weights` are the input's and the state's, each with its bias. */
export type GruJob = { kind: "gru"; x: Shaped; weights: Shaped[] };

export interface TrainingBatch extends DenseAutomaton {
  frames: Shaped;
  claims: Claim[];
  /** In ascending order. */
  lengths: number[];
  /** [T, B]: the frame at each step, or −1. `delta` and `final` have a leading axis B. */
  rows: Shaped<Int32Array>;
}

/** One Adam step on the calibrated objective for each batch. Gives their losses. */
export type TrainingJob = {
  kind: "training" | "learning";
  vocabulary: Vocabulary;
  /** Pairs of weight and bias. A weight with four axes is a convolution, followed by 2 × 2 max pooling. */
  weights: Shaped[];
  batches: TrainingBatch[];
  beta: number;
  learningRate: number;
};

/**
 * Trains until `target` of the test frames get their symbol, and gives the lesser of that and the accuracy. The peers
 * pass over the batches, and test after each pass. We give the same trajectories to `learn`, for `epochs`.
 */
export type LearningJob = TrainingJob & {
  network: "mlp" | "conv";
  test: { frames: Shaped; symbols: Shaped<Int32Array> };
  target: number;
  mostPasses: number;
  epochs: number;
};

/** Rows [T, channels], and the class of each, or −1. */
export type LabelledRows = { rows: Shaped<Float32Array>; symbols: Shaped<Int32Array> };

/**
 * As `LearningJob`, from real recordings with every label. We call `learn` with its defaults. The peers train one hidden
 * layer on the statistics of the same windows, and test after each pass.
 */
export type RecordingsJob = {
  kind: "recordings";
  names: readonly string[];
  train: LabelledRows[];
  test: LabelledRows[];
  options: { rate?: number; window: number; stride: number };
  target: number;
  mostPasses: number;
};
