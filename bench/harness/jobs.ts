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
export type MatrixChainJob = { kind: "matrix-chain"; v: Shaped; matrices: Shaped; w: Shaped };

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
  kind: "training" | "convergence";
  vocabulary: Vocabulary;
  /** Pairs of weight and bias. A weight with four axes is a convolution, followed by 2 × 2 max pooling. */
  weights: Shaped[];
  batches: TrainingBatch[];
  beta: number;
  learningRate: number;
};

/** Passes over the batches until `target` of the test frames get their symbol. Gives that accuracy. */
export type ConvergenceJob = TrainingJob & {
  test: { frames: Shaped; symbols: Shaped<Int32Array> };
  target: number;
  mostPasses: number;
};
