import { type ArrayInput, type ArrayOutput, toDense, toNdarray } from "../arrays.ts";
import type { Network } from "../autodiff/layers.ts";
import type { Group } from "../automata/vocabulary.ts";
import type { Claim } from "../gltl/claim.ts";
import { checkKeys } from "../options.ts";
import type { Classifier } from "./classifier.ts";
import type { Report } from "./diagnosis/report.ts";
import { type Evaluation, evaluate } from "./evaluate.ts";
import type { Examples } from "./examples.ts";
import { decodeModel, encodeModel, type Notes } from "./model-file.ts";
import { checkNetwork } from "./options.ts";
import { conform } from "./preprocessor.ts";
import type { Epoch } from "./schedule.ts";
import type { SignalOptions } from "./signals/framing.ts";
import {
  type Interval,
  intervalsOf,
  type SegmentOptions,
  type Span,
  spansOf,
  type Timing,
} from "./signals/intervals.ts";
import { probabilitiesOf, symbolsOf } from "./symbols.ts";

/** A trained classifier of single frames. Get one from `learn` or `loadModel`. */
export class Model {
  /** The propositions, in vocabulary order. */
  readonly names: readonly string[];
  readonly vocabulary: readonly Group[];
  /** The shape of one step of the data that it reads. */
  readonly featureShape: readonly number[];
  /** The rows in a frame, the rows between frames, and what it does about NaN. */
  readonly window: number;
  readonly stride: number;
  readonly missing: Required<SignalOptions>["missing"];
  /** The loss after each epoch of its training. */
  readonly history: readonly Epoch[];
  /** What the diagnosis found before and after its training. */
  readonly report: Report;
  /** Yours to fill with anything that JSON can hold. `save` keeps it. */
  readonly metadata: Record<string, unknown>;
  readonly #classifier: Classifier;

  constructor(classifier: Classifier, { history, report, metadata }: Notes) {
    const { vocabulary, preprocessor } = classifier.design;
    this.names = vocabulary.names;
    this.vocabulary = vocabulary.groups;
    this.featureShape = [...preprocessor.rowShape];
    ({ window: this.window, stride: this.stride, missing: this.missing } = preprocessor.framing);
    this.report = report;
    this.history = history;
    this.metadata = { ...metadata };
    this.#classifier = classifier;
  }

  /** [N, names.length]: the probability that each proposition holds in each frame. */
  predict(frames: ArrayInput): ArrayOutput {
    const probabilities = probabilitiesOf(this.#classifier.design.vocabulary, this.#logits(frames));
    return toNdarray(probabilities, [probabilities.length / this.names.length, this.names.length]);
  }

  /** The names that hold in each frame's most likely symbol. */
  classify(frames: ArrayInput): string[][] {
    return symbolsOf(this.#classifier.design.vocabulary, this.#logits(frames));
  }

  /** [N, the vocabulary's columns]: the network's output, as `score` takes it. */
  logits(frames: ArrayInput): ArrayOutput {
    const logits = this.#logits(frames);
    const { width } = this.#classifier.design.vocabulary.layout;
    return toNdarray(logits, [logits.length / width, width]);
  }

  /** The rows, and the times, of each frame in a recording of so many rows. */
  spans(rows: number, timing: Timing = {}): Span[] {
    return spansOf(this.#classifier.design.preprocessor.framing, rows, timing);
  }

  /** A recording as labelled intervals, without flicker. */
  segment(frames: ArrayInput, options: SegmentOptions = {}): Interval[] {
    return this.align(frames, { satisfies: "true" }, options);
  }

  /** A recording as the likeliest labelled intervals that meet a claim. */
  align(frames: ArrayInput, claim: Claim, options: SegmentOptions = {}): Interval[] {
    const rows = toDense(frames, "frames");
    return intervalsOf(this.#classifier.design, { rows: rows.shape[0], logits: this.#logits(rows) }, claim, options);
  }

  /** How well the model fits the examples' claims, and how often it gives their labels. */
  evaluate(examples: Examples): Promise<Evaluation> {
    return evaluate(this.#classifier, examples);
  }

  /** The whole model in the safetensors format, for `loadModel`. */
  save(): Uint8Array {
    return encodeModel(this.#classifier, { history: this.history, report: this.report, metadata: this.metadata });
  }

  #logits(frames: ArrayInput): Float32Array {
    const { framing, rowShape } = this.#classifier.design.preprocessor;
    return this.#classifier.logits(framing.frames(conform(toDense(frames, "frames"), rowShape, "frames"), "frames"));
  }
}

export interface LoadOptions {
  /** The network that the model was trained with, if it was your own. */
  readonly network?: Network;
}

/** Opens the bytes from `model.save()`. */
export function loadModel(bytes: Uint8Array | ArrayBuffer, options: LoadOptions = {}): Model {
  checkKeys("loadModel", options, ["network"]);
  if (options.network !== undefined) checkNetwork("network", options.network);
  const { classifier, notes } = decodeModel(bytes, options.network);
  return new Model(classifier, notes);
}
