import { type ArrayInput, type ArrayOutput, toNdarray } from "../arrays.ts";
import { tensor } from "../autodiff/index.ts";
import type { Group } from "../automata/vocabulary.ts";
import { TempogradError } from "../errors.ts";
import { type Claim, lowerClaim } from "../gltl/claim.ts";
import { checkKeys } from "../options.ts";
import type { Plan } from "./choices.ts";
import type { Examples } from "./data/examples.ts";
import { type Evaluation, evaluate } from "./evaluate.ts";
import type { Framing } from "./features/framing.ts";
import { checkNetwork, type FrameNetwork } from "./model/design.ts";
import { decodeModel, encodeModel } from "./model/file.ts";
import {
  framesFrom,
  type Interval,
  intervalsOf,
  type Predictor,
  type SegmentOptions,
  type Span,
  spansOf,
  type Timing,
} from "./model/intervals.ts";
import { probabilitiesOf, symbolsOf } from "./model/symbols.ts";
import { logLikelihood } from "./objective.ts";
import type { Question } from "./questions.ts";
import type { Report } from "./report.ts";
import type { Epoch } from "./train/schedule.ts";

/** What a model knows that does not affect its results. */
interface Notes {
  readonly history: readonly Epoch[];
  readonly plan?: Plan;
  readonly report: Report;
  readonly metadata?: Record<string, unknown>;
}

export type FrameOptions = Pick<Timing, "rate">;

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
  readonly missing: Framing["missing"];
  /** The rows a second that it was trained on, if known, and whether they are sound. */
  readonly rate?: number;
  readonly audio: boolean;
  /** Each choice that `learn` made, with its reason. */
  readonly plan: Plan;
  /** The loss after each epoch of its training. */
  readonly history: readonly Epoch[];
  /** What the diagnosis found before and after its training. */
  readonly report: Report;
  /** Yours to fill with anything that JSON can hold. `save` keeps it. */
  readonly metadata: Record<string, unknown>;
  readonly #predictor: Predictor;

  constructor(predictor: Predictor, { history, plan = {}, report, metadata }: Notes) {
    const { vocabulary, preprocessor } = predictor.classifier.design;
    this.names = vocabulary.names;
    this.vocabulary = vocabulary.groups;
    this.featureShape = [...preprocessor.rowShape];
    ({ window: this.window, stride: this.stride, missing: this.missing, rate: this.rate } = preprocessor.framing);
    this.audio = preprocessor.framing.settings.audio ?? false;
    this.plan = plan;
    this.report = { ...report, checks: report.checks ?? [] };
    this.history = history;
    this.metadata = { ...metadata };
    this.#predictor = predictor;
  }

  /** [N, names.length]: the probability that each proposition holds in each frame. */
  predict(frames: ArrayInput, options: FrameOptions = {}): ArrayOutput {
    const probabilities = probabilitiesOf(this.#design.vocabulary, this.#logits("predict", frames, options));
    return toNdarray(probabilities, [probabilities.length / this.names.length, this.names.length]);
  }

  /** The names that hold in each frame's most likely symbol. */
  classify(frames: ArrayInput, options: FrameOptions = {}): string[][] {
    return symbolsOf(this.#design.vocabulary, this.#logits("classify", frames, options));
  }

  /** [N, the vocabulary's columns]: the network's output, as the function `score` takes it. */
  logits(frames: ArrayInput, options: FrameOptions = {}): ArrayOutput {
    const logits = this.#logits("logits", frames, options);
    const { width } = this.#design.vocabulary.layout;
    return toNdarray(logits, [logits.length / width, width]);
  }

  /** log P(claim | frames): how well a recording meets a claim, with each frame judged alone. */
  score(frames: ArrayInput, claim: Claim, options: FrameOptions = {}): number {
    const { vocabulary, preprocessor } = this.#design;
    const { kind, pfsa } = lowerClaim(claim, vocabulary, preprocessor.framing.frameRate);
    const logits = tensor(this.logits(frames, options));
    if (logits.shape[0] === 0) throw new TempogradError("empty", "frames has no rows. Give at least one.");
    return logLikelihood(vocabulary, logits, {
      claims: [{ [kind]: pfsa } as Claim],
      lengths: [logits.shape[0]],
    }).item();
  }

  /** The rows, and the times, of each frame in a recording of so many rows. */
  spans(rows: number, timing: Timing = {}): Span[] {
    return spansOf(this.#design.preprocessor.framing, rows, timing);
  }

  /** A recording as labelled intervals, judged in context and by the runs that the model learned. */
  segment(frames: ArrayInput, options: SegmentOptions = {}): Interval[] {
    return this.align(frames, { satisfies: "true" }, options);
  }

  /** A recording as the likeliest labelled intervals that meet a claim. Each run of a `phases` has its own. */
  align(frames: ArrayInput, claim: Claim, options: SegmentOptions = {}): Interval[] {
    return intervalsOf(this.#predictor, frames, claim, options);
  }

  /** How well the model fits the examples' claims, and how often it gives their labels. */
  evaluate(examples: Examples): Promise<Evaluation> {
    return evaluate(this.#predictor, examples);
  }

  /** The `count` moments of these examples that are most worth labelling. */
  async questions(examples: Examples, count: number): Promise<Question[]> {
    return (await import("./questions.ts")).chooseQuestions(this.#predictor, examples, count);
  }

  /** The whole model in the safetensors format, for `loadModel`. */
  save(): Uint8Array {
    const { history, plan, report, metadata } = this;
    return encodeModel(this.#predictor, { history, plan, report, metadata } satisfies Notes);
  }

  get #design(): Predictor["classifier"]["design"] {
    return this.#predictor.classifier.design;
  }

  #logits(caller: string, frames: ArrayInput, options: FrameOptions): Float32Array {
    checkKeys(caller, options, ["rate"]);
    return this.#predictor.classifier.logits(framesFrom(this.#design.preprocessor, frames, options.rate));
  }
}

export interface LoadOptions {
  /** The network that the model was trained with, if it was your own. */
  readonly network?: FrameNetwork;
}

/** Opens the bytes from `model.save()`. */
export function loadModel(bytes: Uint8Array | ArrayBuffer, options: LoadOptions = {}): Model {
  checkKeys("loadModel", options, ["network"]);
  if (options.network !== undefined) checkNetwork("network", options.network);
  const { notes, ...predictor } = decodeModel<Notes>(bytes, options.network);
  return new Model(predictor, notes);
}
