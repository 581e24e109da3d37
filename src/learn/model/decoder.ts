/** What `segment` and `align` add to the classifier of single frames: context, and a model of runs. */
import type { Dense } from "../../arrays.ts";
import { type Affine, linear, type Operand, softmax, type Tensor } from "../../autodiff/index.ts";
import { range } from "../../statistics.ts";
import { Context, type ContextShape } from "../features/context.ts";
import { type Embedding, embed, pooled } from "../features/embedding.ts";
import type { Matrix } from "../features/matrix.ts";
import type { Classifier } from "./classifier.ts";
import { type Forest, votesOf } from "./forest.ts";
import type { RunModel } from "./runs.ts";
import { symbolScores, type Values } from "./symbols.ts";

export interface Decoder {
  readonly symbols: readonly Values[];
  readonly runs: RunModel;
  /** The weight of the frame classifier's log probabilities in a step's scores. */
  readonly frameWeight: number;
  readonly experts?: Experts;
}

/** Two unlike classifiers of steps: a network that sees a step's neighbours, and a forest that sees the step alone. */
export interface Experts {
  readonly embedding: Embedding;
  readonly context: ContextShape;
  readonly network: ContextNetwork;
  readonly forest?: Forest;
  readonly blend: Blend;
  /** Each symbol's share of the training steps. */
  readonly prior: readonly number[];
}

export interface ContextNetwork {
  readonly hidden: Affine;
  readonly output: Affine;
}

/** A score is the weighted sum of the experts' log probabilities, less `prior` times that sum of weights × log prior. */
export interface Blend {
  readonly network: number;
  readonly forest: number;
  readonly prior: number;
}

/** No expert is trusted to be surer than this, so that one wild step cannot outweigh its neighbours. */
export const DOUBT = { frame: 0.01, network: 0.02, forest: 0.05 };
const CHUNK_STEPS = 512;

/** `hide` is applied to the hidden units. */
export function contextLogits(
  { hidden, output }: ContextNetwork,
  x: Operand,
  hide?: (units: Tensor) => Tensor,
): Tensor {
  const units = linear(x, hidden.weights, hidden.bias, { relu: true });
  return linear(hide?.(units) ?? units, output.weights, output.bias);
}

/** [count, symbols]: the network's probabilities for the inputs that `write` puts in place one by one. */
export function contextProbabilities(
  network: ContextNetwork,
  count: number,
  write: (index: number, out: Float32Array, at: number) => void,
): Float32Array {
  const [[width], [, symbols]] = [network.hidden.weights.shape, network.output.weights.shape];
  const probabilities = new Float32Array(count * symbols);
  const room = new Float32Array(Math.min(count, CHUNK_STEPS) * width);
  for (let start = 0; start < count; start += CHUNK_STEPS) {
    const length = Math.min(CHUNK_STEPS, count - start);
    for (let i = 0; i < length; i++) write(start + i, room, i * width);
    const x = { data: room.subarray(0, length * width), shape: [length, width] };
    probabilities.set(softmax(contextLogits(network, x)).data, start * symbols);
  }
  return probabilities;
}

/** Log scores [steps, symbols] from the experts' probabilities. One whose weight is 0 may be left out. */
export function blended(
  blend: Blend,
  prior: readonly number[],
  opinions: Partial<Record<"network" | "forest", Float32Array>>,
): Float32Array {
  const scores = new Float32Array((opinions.network ?? (opinions.forest as Float32Array)).length);
  const count = prior.length;
  for (const expert of ["network", "forest"] as const) {
    const [probabilities, weight] = [opinions[expert], blend[expert]];
    if (!probabilities || weight === 0) continue;
    const floors = Float64Array.from(prior, (share) => DOUBT[expert] * share);
    const offsets = Float64Array.from(prior, (share) => blend.prior * Math.log(share));
    for (let at = 0; at < scores.length; at += count) {
      for (let k = 0; k < count; k++)
        scores[at + k] += weight * (Math.log(probabilities[at + k] + floors[k]) - offsets[k]);
    }
  }
  return scores;
}

/** Log scores [steps, symbols] for one recording's steps. */
export function expertScores({ context: shape, network, forest, blend, prior }: Experts, steps: Matrix): Float32Array {
  const [count] = steps.shape;
  const context = new Context(steps, shape);
  return blended(blend, prior, {
    network: contextProbabilities(network, count, (t, out, at) => context.write(t, 0, count, out, at)),
    forest: forest && votesOf(forest, steps, range(count), prior.length),
  });
}

/** Log scores [frames, symbols] from the frame classifier's logits. */
export function frameScores({ design }: Classifier, logits: Float32Array, symbols: readonly Values[]): Float32Array {
  return symbolScores(design.vocabulary, logits, symbols, DOUBT.frame);
}

/** The number of frames in one of a decoder's steps. */
export function poolOf({ experts }: Decoder): number {
  return experts?.embedding.pool ?? 1;
}

/** The log scores [steps, symbols] that are decoded, from a recording's frames before scaling. */
export function scoresOf(classifier: Classifier, decoder: Decoder, frames: Dense): Float32Array {
  const { symbols, frameWeight, experts } = decoder;
  const ofFrames = (): Float32Array =>
    pooled(frameScores(classifier, classifier.logits(frames), symbols), symbols.length, poolOf(decoder));
  if (!experts) return ofFrames().map((score) => frameWeight * score);
  const scores = expertScores(experts, embed(experts.embedding, classifier.design.preprocessor.framing, frames));
  if (frameWeight === 0) return scores;
  return ofFrames().map((score, i) => scores[i] + frameWeight * score);
}
