import { type Dense, sizeOf } from "../arrays.ts";
import type { Network } from "../autodiff/layers.ts";
import { resolveVocabulary } from "../automata/vocabulary.ts";
import { createPause, type Pause } from "../event-loop.ts";
import { Random } from "../random.ts";
import { architectureOf, buildNetwork, convolvedShape, type NetworkName } from "./architecture.ts";
import { defaultBatchSize } from "./batching.ts";
import { Dataset } from "./dataset.ts";
import type { Design } from "./design.ts";
import { type Examples, type Reader, readExamples } from "./examples.ts";
import type { LearnOptions } from "./options.ts";
import { priorLogits } from "./prior.ts";
import { regularisationOf } from "./regularisation.ts";
import { fitScaling, scale } from "./scaling.ts";
import { chooseFraming } from "./signals/framing.ts";

/** All that the runs of one call to `learn` share: the checked data, and the options with their defaults settled. */
export interface Course {
  readonly options: LearnOptions;
  readonly design: Design;
  readonly dataset: Dataset;
  readonly validation?: Dataset;
  readonly batchSize: number;
  readonly learningRate: number;
  /** The strength of the penalty that turns an MLP's useless features off, or 0. */
  readonly selection: number;
  /** A weighted sum of some of each example's numbers, by which a checkpoint knows its data. */
  readonly checksum: number;
  readonly pause: Pause;
}

/** Scaling is fitted to about this many numbers, and at least this many frames. */
const SAMPLE_NUMBERS = 2 ** 19;
const SAMPLE_FRAMES = 128;
const CHECKED_NUMBERS = 64;

export async function planCourse(examples: Examples, options: LearnOptions): Promise<Course> {
  const vocabulary = resolveVocabulary(options.vocabulary);
  const framing = chooseFraming(options);
  const pause = createPause(options.signal);
  const sample: Dense["data"][] = [];
  const random = new Random(0);
  let frameShape: readonly number[] = [];
  let checksum = 0;
  const reader: Reader = {
    vocabulary,
    framing,
    visit(frames, { index }, count) {
      checksum += (index + 1) * checksumOf(frames);
      frameShape = frames.shape.slice(1);
      sampleFrames(frames, 1 / count, random, sample);
      return pause();
    },
  };
  const recordings = await readExamples(examples, "example", reader);
  const held =
    options.validation && (await readExamples(options.validation, "validation example", { ...reader, visit: pause }));

  const { network = "mlp", normalize = true } = options;
  const scaling = normalize ? fitScaling(sample, scaledWidth(network, frameShape)) : undefined;
  const regularisation = network === "mlp" ? regularisationOf(sample.map((frame) => scale(frame, scaling))) : undefined;
  const architecture =
    typeof network === "string" ? architectureOf(network, frameShape, vocabulary.layout, regularisation) : undefined;
  const preprocessor = { rowShape: reader.rowShape as number[], framing, frameShape, scaling };
  const dataset = new Dataset(recordings, preprocessor);
  return {
    options,
    design: {
      vocabulary,
      preprocessor,
      architecture,
      network: architecture ? buildNetwork(architecture, priorLogits(vocabulary, dataset)) : (network as Network),
    },
    dataset,
    validation: held && new Dataset(held, preprocessor),
    batchSize: options.batchSize ?? defaultBatchSize(dataset),
    learningRate: options.learningRate ?? defaultLearningRate(network, frameShape),
    selection: regularisation?.selection ?? 0,
    checksum,
    pause,
  };
}

function checksumOf({ data }: Dense): number {
  let total = 0;
  for (let i = 1; i <= CHECKED_NUMBERS; i++) total += i * data[Math.floor(((i * 0.618034) % 1) * data.length)];
  return total;
}

/** Adds copies of evenly spaced frames to `sample`, so as to fill `share` of it. */
function sampleFrames({ data, shape }: Dense, share: number, random: Random, sample: Dense["data"][]): void {
  const [length] = shape;
  const size = data.length / length;
  const spacing = Math.max(1, length / (share * Math.max(SAMPLE_FRAMES, SAMPLE_NUMBERS / size)));
  for (let at = sample.length ? random.uniform() * spacing : 0; at < length; at += spacing) {
    sample.push(data.slice(Math.floor(at) * size, Math.floor(at + 1) * size));
  }
}

/** How many features get a scale of their own. Where weights may be shared between places, it is one a channel. */
function scaledWidth(network: NetworkName | Network, frameShape: readonly number[]): number {
  if (network === "mlp" || network === "linear") return sizeOf(frameShape);
  if (typeof network === "string") return convolvedShape(network, frameShape).at(-1) as number;
  return frameShape.length === 2 ? scaledWidth("conv", frameShape) : (frameShape.at(-1) ?? 1);
}

/** Adam moves every weight alike, so the more inputs a unit has, the smaller each move must be. */
function defaultLearningRate(network: NetworkName | Network, frameShape: readonly number[]): number {
  const rate = 0.04 / Math.sqrt(sizeOf(frameShape));
  if (network === "linear") return 5 * rate;
  if (network === "mlp") return Math.min(0.01, rate);
  // A convolution's units see little of a frame, however large it is, and the user's network may be one.
  if (typeof network !== "string") return Math.min(0.01, Math.max(0.001, rate));
  return convolvedShape(network, frameShape).length === 2 ? 0.006 : 0.003;
}
