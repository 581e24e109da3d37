/** What `segment` and `align` add to the classifier of single frames: context, and a model of runs. */
import type { Floats } from "../../arrays.ts";
import { forward, type TrainedLayer } from "../../kernels/wasm/forward.ts";
import { softmaxRows } from "../../statistics.ts";
import { Context, type ContextShape } from "../features/context.ts";
import type { Embedding } from "../features/embedding.ts";
import type { Matrix } from "../features/matrix.ts";
import type { Classifier } from "./classifier.ts";
import { type Forest, votesOf } from "./forest.ts";
import { denseLayer } from "./layers.ts";
import type { RunModel } from "./runs.ts";
import { symbolScores, type Values } from "./symbols.ts";

export interface Decoder {
  readonly symbols: readonly Values[];
  readonly runs: RunModel;
  /** The weight of the frame classifier's log probabilities in a step's scores. */
  readonly frameWeight: number;
  readonly experts?: Experts;
}

/** Unlike classifiers of steps: a network that sees a step's neighbours, and a forest and a linear one that do not. */
export interface Experts {
  readonly embedding: Embedding;
  readonly context: ContextShape;
  readonly network: ContextNetwork;
  readonly forest?: Forest;
  readonly linear: Affine;
  readonly blend: Blend;
  /** Each symbol's share of the training steps. */
  readonly prior: readonly number[];
}

export type Affine = Record<"weights" | "bias", Floats>;

export interface ContextNetwork {
  readonly hidden: Affine;
  readonly output: Affine;
}

export const EXPERTS = ["network", "forest", "linear"] as const;
export type Expert = (typeof EXPERTS)[number];

/** A score is the weighted sum of the experts' log probabilities, less `prior` times that sum of weights × log prior. */
export type Blend = Readonly<Record<Expert | "prior", number>>;

export function weightOf({ network, forest, linear }: Blend): number {
  return network + forest + linear;
}

/** No expert is trusted to be surer than this, so that one wild step cannot outweigh its neighbours. */
export const DOUBT = { frame: 0.01, network: 0.02, forest: 0.05, linear: 0.02 };
const CHUNK_STEPS = 512;

/** For the context network's inputs. A stream would otherwise spend a third of its time allocating them. */
let room = new Float32Array(0);

export function contextLayers({ hidden, output }: ContextNetwork): TrainedLayer[] {
  return [denseLayer(hidden, true), denseLayer(output, false)];
}

/** [count, symbols]: the network's probabilities for the inputs that `write` puts in place one by one. */
export function contextProbabilities(
  network: ContextNetwork,
  count: number,
  write: (index: number, out: Float32Array, at: number) => void,
): Float32Array {
  const [[width], [, symbols]] = [network.hidden.weights.shape, network.output.weights.shape];
  const probabilities = new Float32Array(count * symbols);
  const needed = Math.min(count, CHUNK_STEPS) * width;
  if (room.length < needed) room = new Float32Array(needed);
  for (let start = 0; start < count; start += CHUNK_STEPS) {
    const length = Math.min(CHUNK_STEPS, count - start);
    for (let i = 0; i < length; i++) write(start + i, room, i * width);
    const logits = forward(contextLayers(network), room.subarray(0, length * width));
    probabilities.set(softmaxRows(logits, symbols), start * symbols);
  }
  return probabilities;
}

export function linearProbabilities(linear: Affine, steps: Float32Array): Float32Array {
  return softmaxRows(forward([denseLayer(linear, false)], steps), linear.bias.data.length);
}

/** Log scores [steps, symbols] from the experts' probabilities. One whose weight is 0 may be left out. */
export function blended(
  blend: Blend,
  prior: readonly number[],
  opinions: Partial<Record<Expert, Float32Array>>,
): Float32Array {
  const scores = new Float32Array((opinions.network ?? (opinions.forest as Float32Array)).length);
  const count = prior.length;
  for (const expert of EXPERTS) {
    const [probabilities, weight] = [opinions[expert], blend[expert]];
    if (!probabilities || weight === 0) continue;
    for (let k = 0; k < count; k++) {
      const floor = DOUBT[expert] * prior[k];
      const offset = blend.prior * Math.log(prior[k]);
      for (let at = k; at < scores.length; at += count)
        scores[at] += weight * (Math.log(probabilities[at] + floor) - offset);
    }
  }
  return scores;
}

/** The steps [start, end) of a recording, each of which may look so many ahead. */
interface Part {
  readonly context: Context;
  readonly start: number;
  readonly end: number;
  readonly lookahead: number;
}

/** Log scores [steps, symbols] for one recording's steps, or for a `part` of them. */
export function expertScores(experts: Experts, steps: Matrix, part?: Part): Float32Array {
  const { network, forest, linear, blend, prior } = experts;
  const [count, width] = steps.shape;
  const { context = new Context(steps, experts.context), start = 0, end = count, lookahead = count } = part ?? {};
  const chosen = new Int32Array(end - start);
  for (let i = 0; i < chosen.length; i++) chosen[i] = start + i;
  const write = (i: number, out: Float32Array, at: number): void =>
    context.write(start + i, 0, Math.min(count, start + i + lookahead + 1), out, at);
  return blended(blend, prior, {
    network: blend.network || !forest ? contextProbabilities(network, chosen.length, write) : undefined,
    forest: forest && votesOf(forest, steps, chosen, prior.length),
    linear: linearProbabilities(linear, steps.data.subarray(start * width, end * width)),
  });
}

/** Log scores [frames, symbols] from the frame classifier's logits. */
export function frameScores({ design }: Classifier, logits: Float32Array, symbols: readonly Values[]): Float32Array {
  return symbolScores(design.vocabulary, logits, symbols, DOUBT.frame);
}
