import type { ArrayInput, ArrayOutput } from "../arrays.ts";
import { mapTree, tensor } from "../autodiff/index.ts";
import { TempogradError } from "../errors.ts";
import { type Claim, lowerClaim } from "../gltl/claim.ts";
import { toNdarray } from "../ndarrays.ts";
import { checkInteger, checkKeys } from "../options.ts";
import type { Plan } from "./choices.ts";
import type { Examples } from "./data/examples.ts";
import { type Evaluation, evaluate } from "./evaluate.ts";
import { prepare } from "./features/preprocessor.ts";
import { buildNetwork } from "./model/architecture.ts";
import { isOutOfMemory } from "./model/container.ts";
import { alignedRuns } from "./model/decode.ts";
import { checkNetwork, type Design, type FrameNetwork } from "./model/design.ts";
import { decodeModel } from "./model/file.ts";
import { classifierOf, parametersOf } from "./model/hosts.ts";
import { framesFrom, type Interval, intervalsOf, type SegmentOptions } from "./model/intervals.ts";
import { type FrameOptions, predictorOf, RuntimeModel } from "./model/runtime-model.ts";
import { encodeModel } from "./model/save.ts";
import type { Predictor } from "./model/scheme.ts";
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

/** Every `Model` has its network, since `learn` and `loadModel` make its classifier from a design. */
export function designOf(model: Model): Design {
  return predictorOf(model).classifier.design as Design;
}

/** A trained classifier of single frames. Get one from `learn` or `loadModel`. */
export class Model extends RuntimeModel<ArrayOutput> {
  /** Each choice that `learn` made, with its reason. */
  readonly plan: Plan;
  /** The loss after each epoch of its training. */
  readonly history: readonly Epoch[];
  /** What the diagnosis found before and after its training. */
  readonly report: Report;

  constructor(predictor: Predictor, { history, plan = {}, report, metadata }: Notes) {
    super(predictor, toNdarray, metadata);
    this.plan = plan;
    this.report = { ...report, checks: report.checks ?? [] };
    this.history = history;
  }

  /** The classifier's network, for the autodiff: `network.apply(parameters(), inputs(rows))` is `logits(rows)`. */
  get network(): FrameNetwork {
    return designOf(this).network;
  }

  /** A copy of the network's parameters, as the tree that it takes. */
  parameters(): unknown {
    return mapTree(parametersOf(designOf(this), predictorOf(this).classifier.weights), (leaf) => tensor(leaf));
  }

  /** [N, ...frame shape]: what the network is given for these rows, after windows and scaling. */
  inputs(frames: ArrayInput, options: FrameOptions = {}): ArrayOutput {
    checkKeys("inputs", options, ["rate"]);
    const { preprocessor } = designOf(this);
    const { data, shape } = prepare(preprocessor, framesFrom(preprocessor, frames, options.rate));
    return toNdarray(data, shape);
  }

  /** log P(claim | frames): how well a recording meets a claim, with each frame judged alone. */
  score(frames: ArrayInput, claim: Claim, options: FrameOptions = {}): number {
    const { vocabulary, preprocessor } = designOf(this);
    const { kind, pfsa } = lowerClaim(claim, vocabulary, preprocessor.framing.frameRate);
    const [data, { width }] = [this.logitsFor("score", frames, options), vocabulary.layout];
    if (data.length === 0) throw new TempogradError("empty", "frames has no rows. Give at least one.");
    return logLikelihood(vocabulary, tensor({ data, shape: [data.length / width, width] }), {
      claims: [{ [kind]: pfsa } as Claim],
      lengths: [data.length / width],
    }).item();
  }

  /** A recording as the likeliest labelled intervals that meet a claim. Each run of a `phases` has its own. */
  align(frames: ArrayInput, claim: Claim, options: SegmentOptions = {}): Interval[] {
    const predictor = predictorOf(this);
    return intervalsOf(predictor, frames, options, (framed) =>
      alignedRuns(predictor, framed, claim, options.switchCost),
    );
  }

  /** How well the model fits the examples' claims, and how often it gives their labels. */
  evaluate(examples: Examples): Promise<Evaluation> {
    return evaluate(predictorOf(this), examples);
  }

  /** `count` moments of these examples to label, taking the classes in turn. */
  async questions(examples: Examples, count: number): Promise<Question[]> {
    return (await import("./questions.ts")).chooseQuestions(predictorOf(this), examples, count);
  }

  /** The whole model in the safetensors format, for `loadModel`. */
  save(): Uint8Array {
    const { history, plan, report, metadata } = this;
    return encodeModel(predictorOf(this), { history, plan, report, metadata } satisfies Notes);
  }
}

export interface LoadOptions {
  /** The network that the model was trained with, if it was your own. */
  readonly network?: FrameNetwork;
  /** The most threads that the model uses, where they pay. Default: one for each core, up to 8. */
  readonly threads?: number;
}

/** Opens the bytes from `model.save()`. */
export function loadModel(bytes: Uint8Array | ArrayBuffer, options: LoadOptions = {}): Model {
  checkKeys("loadModel", options, ["network", "threads"]);
  const { network: own, threads } = options;
  if (own !== undefined) checkNetwork("network", own);
  if (threads !== undefined) checkInteger("threads", threads);
  const { notes, ...predictor } = decodeModel<Notes>(bytes, (description, weights) => {
    const open = (network: FrameNetwork) => classifierOf({ ...description, network }, weights, threads);
    if (description.architecture) return open(buildNetwork(description.architecture));
    const advice =
      "This model was trained with a network of your own. Pass the same one: loadModel(bytes, { network }).";
    if (!own) throw new TempogradError("bad-use", advice);
    try {
      return open(own);
    } catch (cause) {
      if (isOutOfMemory(cause) || ["limit", "backend"].includes((cause as TempogradError).code)) throw cause;
      throw new TempogradError("bad-use", `${advice} (${(cause as Error).message})`, { cause });
    }
  });
  return new Model(predictor, notes);
}
