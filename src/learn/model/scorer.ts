/** The log scores that are decoded, for frames that may come a few at a time. */
import { type Dense, sizeOf } from "../../arrays.ts";
import { softmaxRows } from "../../statistics.ts";
import { accumulate, Context } from "../features/context.ts";
import { embed, pooled, widthOf } from "../features/embedding.ts";
import { type Gaps, splitAtGaps } from "../features/gaps.ts";
import { stacked } from "../features/matrix.ts";
import { forked, Queue } from "../features/queue.ts";
import type { Classifier } from "./classifier.ts";
import { type Decoder, type Experts, expertScores, frameScores, weightOf } from "./decoder.ts";
import { symbolScores } from "./symbols.ts";

/** Without a model of runs, a step is a frame and its scores are the classifier's. */
export type Scoring = Pick<Decoder, "symbols" | "frameWeight" | "experts"> & Partial<Pick<Decoder, "runs">>;

/** Both are [steps, symbols]. */
export interface Scored {
  readonly scores: Float32Array;
  /** Before any claim, and the runs, are taken into account. */
  readonly probabilities: Float32Array;
}

const NOTHING = new Float32Array(0);

/** The number of frames in a step. */
export function poolOf({ experts }: Scoring): number {
  return experts?.embedding.pool ?? 1;
}

/** The number of steps on each side that a step's scores depend on. */
export function reachOf({ experts }: Scoring): number {
  return experts ? 2 ** experts.context.scales - 1 : 0;
}

/** Its fields are not #private, since `forked` copies them. */
export class Scorer {
  private readonly classifier: Classifier;
  private readonly scoring: Scoring;
  private readonly lookahead: number;
  private readonly frames: Queue<Float64Array>;
  /** For each step: its embedding, the sums of those before it, and the classifier's share of its scores. */
  private readonly steps: Queue<Float32Array>;
  private readonly sums: Queue<Float64Array>;
  private readonly ofFrames: Queue<Float32Array>;
  /** The numbers of frames that have been made into steps, and of steps that have been scored. */
  private taken = 0;
  private scored = 0;

  /** With a `lookahead` in steps, each is scored as if the recording ended so many later. */
  constructor(classifier: Classifier, scoring: Scoring, lookahead = Infinity) {
    const { experts, symbols } = scoring;
    [this.classifier, this.scoring, this.lookahead] = [classifier, scoring, Math.min(lookahead, reachOf(scoring))];
    this.frames = new Queue(Float64Array, sizeOf(classifier.design.preprocessor.frameShape));
    this.steps = new Queue(Float32Array, experts ? widthOf(experts.embedding) : 1);
    this.sums = new Queue(Float64Array, experts?.context.features ?? 1);
    this.sums.extend(1).fill(0);
    this.ofFrames = new Queue(Float32Array, symbols.length);
  }

  /** The steps whose scores these frames, before scaling, settle. */
  push(numbers: Dense["data"], isLast: boolean): Scored {
    const { classifier, scoring, frames, taken } = this;
    const { symbols, frameWeight, experts, runs } = scoring;
    const { vocabulary } = classifier.design;
    const [pool, context] = [poolOf(scoring), frameWeight ? classifier.context : 0];
    frames.append(numbers);
    this.taken = isLast ? frames.end : Math.max(taken, Math.floor((frames.end - context) / pool) * pool);
    if (this.taken === taken && !isLast) return { scores: NOTHING, probabilities: NOTHING };

    let logits: Float32Array = NOTHING;
    if (frameWeight) {
      const [low, high] = [Math.max(0, taken - context), Math.min(frames.end, this.taken + context)];
      const { width } = vocabulary.layout;
      logits = classifier.logits(this.framesOf(low, high)).subarray((taken - low) * width, (this.taken - low) * width);
    }
    let scores = logits.length ? pooled(frameScores(classifier, logits, symbols), symbols.length, pool) : NOTHING;
    if (experts) scores = this.addExperts(experts, this.framesOf(taken, this.taken), scores, isLast);
    else for (let i = 0; i < scores.length; i++) scores[i] *= frameWeight;
    frames.dropBefore(this.taken - context);
    if (!runs) return { scores, probabilities: symbolScores(vocabulary, logits, symbols).map(Math.exp) };
    // Dividing by the weights' sum undoes the scale that suits decoding.
    const weights = frameWeight + (experts ? weightOf(experts.blend) : 0);
    return { scores, probabilities: softmaxRows(scores.slice(), symbols.length, 1 / weights) };
  }

  copy(): Scorer {
    return forked(this);
  }

  private framesOf(from: number, to: number): Dense {
    return { data: this.frames.rows(from, to), shape: [to - from, this.frames.width] };
  }

  private addExperts(experts: Experts, frames: Dense, ofFrames: Float32Array, isLast: boolean): Float32Array {
    const { steps, sums, scored, lookahead, scoring } = this;
    const embedded = embed(experts.embedding, this.classifier.design.preprocessor.framing, frames);
    steps.append(embedded.data);
    sums.extend(embedded.shape[0]);
    accumulate(embedded, sums.rows(sums.end - embedded.shape[0] - 1), sums.width);
    this.ofFrames.append(ofFrames);
    this.scored = isLast ? steps.end : Math.max(scored, steps.end - lookahead);
    if (this.scored === scored) return NOTHING;

    const held = { data: steps.rows(), shape: [steps.end - steps.start, steps.width] };
    const context = new Context(held, experts.context, sums.rows());
    const [start, end] = [scored - steps.start, this.scored - steps.start];
    const scores = expertScores(experts, held, { context, start, end, lookahead });
    const own = scoring.frameWeight ? this.ofFrames.rows(scored, this.scored) : NOTHING;
    for (let i = 0; i < own.length; i++) scores[i] += scoring.frameWeight * own[i];
    for (const queue of [steps, sums, this.ofFrames]) queue.dropBefore(this.scored - reachOf(scoring));
    return scores;
  }
}

/** Frames are taken about this many numbers at a time, which bounds what is held beside them. */
const PIECE_NUMBERS = 2 ** 16;

/** Calls `push` on consecutive pieces of [count, ...], and says which is the last. There is at least one. */
export function inPieces<T>({ data, shape }: Dense, push: (piece: Dense["data"], isLast: boolean) => T): T[] {
  const size = sizeOf(shape.slice(1));
  const length = size * Math.max(32, Math.floor(PIECE_NUMBERS / size));
  const results: T[] = [];
  for (let at = 0; at === 0 || at < data.length; at += length) {
    results.push(push(data.subarray(at, at + length), at + length >= data.length));
  }
  return results;
}

/** The scores of a whole recording, from its frames before scaling. */
export function scoredOf(classifier: Classifier, scoring: Scoring, frames: Dense & Gaps): Scored {
  const pieces = splitAtGaps(frames, poolOf(scoring)).flatMap((part) => {
    const scorer = new Scorer(classifier, scoring);
    return inPieces(part, (piece, isLast) => scorer.push(piece, isLast));
  });
  const joined = (part: keyof Scored): Float32Array =>
    stacked(
      pieces.map((piece) => piece[part]),
      1,
    ).data;
  return { scores: joined("scores"), probabilities: joined("probabilities") };
}
