import { type ArrayInput, type Dense, toDense } from "../../arrays.ts";
import type { Group } from "../../automata/vocabulary.ts";
import { TempogradError } from "../../errors.ts";
import { checkInteger, checkKeys } from "../../options.ts";
import { Intake } from "../features/intake.ts";
import { conform } from "../features/preprocessor.ts";
import { type Interval, placeRuns, ratioOf, type SegmentOptions } from "./intervals.ts";
import { type Predictor, type Scheme, schemeOf } from "./scheme.ts";
import { inPieces, poolOf, reachOf } from "./scorer.ts";
import { type LabelledRun, type Patience, Segmenter } from "./segmenter.ts";

export interface StreamOptions extends Pick<SegmentOptions, "rate" | "switchCost"> {
  /** Each interval is given at most so many rows after its end, and may then differ from `segment`'s. Default: no bound. */
  readonly maxDelay?: number;
}

/** Memory stays bounded even if the best paths never agree: this many steps, or scores (16 MiB), may be undecided. */
const MOST_UNDECIDED = { steps: 2 ** 14, scores: 2 ** 22 };

/** Shares a delay, in the stream's rows, between looking ahead and waiting for the paths to agree. */
function patienceFor(
  { classifier }: Predictor,
  scheme: Scheme,
  intake: Intake,
  options: StreamOptions,
): Patience & { least: number } {
  const { framing } = classifier.design.preprocessor;
  const { window, stride } = framing;
  const [pool, context] = [poolOf(scheme), scheme.frameWeight ? classifier.context : 0];
  if (context === Infinity) {
    const message = "This model's network reads whole recordings (its context is Infinity), so it cannot stream.";
    throw new TempogradError("bad-use", `${message} Use segment, or a network with a finite context.`);
  }
  const longest = Math.min(MOST_UNDECIDED.steps, Math.ceil(MOST_UNDECIDED.scores / scheme.symbols.length));
  const ratio = ratioOf(framing, options.rate);
  const firstStep = (pool - 1 + context) * stride + window - Math.ceil((window - stride) / 2);
  const least = Math.ceil(firstStep / ratio) + intake.delay;
  if (options.maxDelay === undefined) return { lookahead: Infinity, lag: longest, least };
  const steps = Math.floor(((checkInteger("maxDelay", options.maxDelay, least) - least) * ratio) / (pool * stride));
  const lookahead = Math.min(reachOf(scheme), Math.ceil(steps / 2));
  return { lookahead, lag: Math.min(longest, steps - lookahead), least };
}

/** One endless recording, cut into intervals as its rows come. Get one from `model.stream()`. */
export class Stream {
  readonly vocabulary: readonly Group[];
  /** Frames a second, if the rate is known. */
  readonly frameRate?: number;
  /** The least `maxDelay` that this model can keep. */
  readonly leastDelay: number;
  readonly #predictor: Predictor;
  readonly #rate?: number;
  readonly #intake: Intake;
  readonly #segmenter: Segmenter;
  readonly #listeners: ((names: string[]) => void)[] = [];
  #hasEnded = false;

  constructor(predictor: Predictor, options: StreamOptions) {
    checkKeys("stream", options, ["rate", "switchCost", "maxDelay"]);
    const { vocabulary, preprocessor } = predictor.classifier.design;
    const { framing } = preprocessor;
    const { rate } = options;
    [this.#predictor, this.#rate, this.vocabulary] = [predictor, rate, vocabulary.groups];
    this.#intake = new Intake(preprocessor, ratioOf(framing, rate) === 1 ? undefined : rate);
    this.frameRate = framing.frameRate ?? (rate && rate / framing.stride);
    const scheme = schemeOf(predictor, options.switchCost);
    const patience = patienceFor(predictor, scheme, this.#intake, options);
    [this.#segmenter, this.leastDelay] = [new Segmenter(predictor, scheme, patience), patience.least];
  }

  /** The number of rows so far. */
  get rows(): number {
    return this.#intake.rows;
  }

  /** Takes the next rows, [any number, ...the model's featureShape], and gives the intervals that have become final. Refused rows change nothing. */
  push(rows: ArrayInput): Interval[] {
    this.#checkOpen();
    const { rowShape, frameShape } = this.#predictor.classifier.design.preprocessor;
    const data = this.#intake.push(conform(toDense(rows, "rows"), rowShape, "rows"), false);
    if (data.length === 0) return [];
    const runs = inPieces({ data, shape: [0, ...frameShape] }, (piece) => this.#segmenter.push(piece, false));
    return this.#place(runs.length === 1 ? runs[0] : runs.flat());
  }

  /** The best guess for the rows after the final intervals: what `end` would give now. The last one is the present. */
  current(): Interval[] {
    return this.#intake.isEnough && !this.#hasEnded ? this.#finish(this.#intake.copy(), this.#segmenter.copy()) : [];
  }

  /** Ends the recording, and gives the rest of its intervals. */
  end(): Interval[] {
    this.#checkOpen();
    this.#hasEnded = true;
    return this.#finish(this.#intake, this.#segmenter);
  }

  /** From now on, calls `listener` for each frame whose label becomes final, which is long before a long interval ends. */
  onFrame(listener: (names: string[]) => void): void {
    const { vocabulary } = this.#predictor.classifier.design;
    this.#listeners.push(listener);
    this.#segmenter.onDecided ??= (values, frames) => {
      for (let i = 0; i < frames; i++) for (const each of this.#listeners) each(vocabulary.namesOf(values));
    };
  }

  #finish(intake: Intake, segmenter: Segmenter): Interval[] {
    const nothing: Dense = { data: new Float64Array(0), shape: [0] };
    return this.#place(segmenter.push(intake.push(nothing, true), true));
  }

  #place(runs: readonly LabelledRun[]): Interval[] {
    return runs.length === 0 ? [] : placeRuns(this.#predictor, runs, this.rows, { rate: this.#rate });
  }

  #checkOpen(): void {
    if (this.#hasEnded)
      throw new TempogradError("bad-use", "This stream has ended. Begin another with model.stream().");
  }
}
