/** The part of a model that needs neither the compiler nor the trainer. */
import type { ArrayInput, FloatArray, Floats } from "../../arrays.ts";
import type { Group } from "../../automata/vocabulary.ts";
import { TempogradError } from "../../errors.ts";
import { checkKeys } from "../../options.ts";
import { show } from "../../text.ts";
import type { Framing } from "../features/framing.ts";
import {
  framesFrom,
  type Interval,
  intervalsOf,
  runsOf,
  type SegmentOptions,
  type Span,
  spansOf,
  type Timing,
} from "./intervals.ts";
import type { Predictor } from "./scheme.ts";
import { Stream, type StreamOptions } from "./stream.ts";
import { probabilitiesOf, symbolsOf } from "./symbols.ts";

export type FrameOptions = Pick<Timing, "rate">;

const predictors = new WeakMap<object, Predictor>();

/** `name` is for the message if this is no model. */
export function predictorOf(model: RuntimeModel, name = "this"): Predictor {
  const predictor = predictors.get(model);
  if (predictor) return predictor;
  throw new TempogradError("bad-use", `${name} must be a model from learn or loadModel, not ${show(model)}.`);
}

/** A trained classifier of single frames, which predicts, segments and streams. */
export class RuntimeModel<Output extends Floats = Floats> {
  /** The propositions, in vocabulary order. */
  readonly names: readonly string[];
  readonly vocabulary: readonly Group[];
  /** The shape of one step of the data that it reads. */
  readonly featureShape: readonly number[];
  /** The rows in a frame, the rows between frames, and what it does about NaN. */
  readonly window: number;
  readonly stride: number;
  readonly missing: Framing["missing"];
  /** The rows a second that it was trained on, if known, and whether they are sound. */
  readonly rate?: number;
  readonly audio: boolean;
  /** Yours to fill with anything that JSON can hold. `save` keeps it. */
  readonly metadata: Record<string, unknown>;

  readonly #output: (data: FloatArray, shape: number[]) => Output;

  constructor(
    predictor: Predictor,
    output: (data: FloatArray, shape: number[]) => Output,
    metadata?: Record<string, unknown>,
  ) {
    const { vocabulary, preprocessor } = predictor.classifier.design;
    this.names = vocabulary.names;
    this.vocabulary = vocabulary.groups;
    this.featureShape = [...preprocessor.rowShape];
    ({ window: this.window, stride: this.stride, missing: this.missing, rate: this.rate } = preprocessor.framing);
    this.audio = preprocessor.framing.settings.audio ?? false;
    this.metadata = { ...metadata };
    this.#output = output;
    predictors.set(this, predictor);
  }

  /** [N, names.length]: the probability that each proposition holds in each frame. */
  predict(frames: ArrayInput, options: FrameOptions = {}): Output {
    const probabilities = probabilitiesOf(this.#design.vocabulary, this.logitsFor("predict", frames, options));
    return this.#output(probabilities, [probabilities.length / this.names.length, this.names.length]);
  }

  /** The names that hold in each frame's most likely symbol. */
  classify(frames: ArrayInput, options: FrameOptions = {}): string[][] {
    return symbolsOf(this.#design.vocabulary, this.logitsFor("classify", frames, options));
  }

  /** [N, the vocabulary's columns]: the network's output, as the function `score` takes it. */
  logits(frames: ArrayInput, options: FrameOptions = {}): Output {
    const logits = this.logitsFor("logits", frames, options);
    const { width } = this.#design.vocabulary.layout;
    return this.#output(logits, [logits.length / width, width]);
  }

  /** The rows, and the times, of each frame in a recording of so many rows. */
  spans(rows: number, timing: Timing = {}): Span[] {
    return spansOf(this.#design.preprocessor.framing, rows, timing);
  }

  /** A recording as labelled intervals, judged in context and by the runs that the model learned. */
  segment(frames: ArrayInput, options: SegmentOptions = {}): Interval[] {
    const predictor = predictorOf(this);
    return intervalsOf(predictor, frames, options, (framed) => runsOf(predictor, framed, options.switchCost));
  }

  /** Segments a recording as its rows come, in constant memory. */
  stream(options: StreamOptions = {}): Stream {
    return new Stream(predictorOf(this), options);
  }

  protected logitsFor(caller: string, frames: ArrayInput, options: FrameOptions): Float32Array {
    checkKeys(caller, options, ["rate"]);
    return predictorOf(this).classifier.logits(framesFrom(this.#design.preprocessor, frames, options.rate));
  }

  get #design(): Predictor["classifier"]["design"] {
    return predictorOf(this).classifier.design;
  }
}
