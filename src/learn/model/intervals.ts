/** From a recording's rows to frames, and from frames back to its rows and times. */
import { type ArrayInput, type Dense, toDense } from "../../arrays.ts";
import { TempogradError } from "../../errors.ts";
import { type Claim, lowerClaim, whyImpossible } from "../../gltl/claim.ts";
import { checkInteger, checkKeys, checkNumber } from "../../options.ts";
import { resample } from "../../resample.ts";
import { checkRate, type Framing } from "../features/framing.ts";
import { conform, type Preprocessor } from "../features/preprocessor.ts";
import type { Classifier } from "./classifier.ts";
import { confidenceIn, type Trust } from "./confidence.ts";
import { decodeFixed, decodeLearned } from "./decode.ts";
import type { Decoder } from "./decoder.ts";

/** Everything that a model's results depend on. */
export interface Predictor extends Trust {
  readonly classifier: Classifier;
  /** Absent when the training data showed nothing about runs. */
  readonly decoder?: Decoder;
}

export interface Timing {
  /** Rows a second, of which the first is at time 0. Default: the model's. Rows of another rate are resampled to that. */
  readonly rate?: number;
  /** In place of a rate: each row's time, in any unit. */
  readonly times?: ArrayInput;
}

export interface SegmentOptions extends Timing {
  /** In place of the learned context and runs, follow single frames, with this cost in nats for each change of label. */
  readonly switchCost?: number;
}

/** The rows [start, end), and the times of those two. */
export interface Span {
  readonly start: number;
  readonly end: number;
  readonly startTime?: number;
  readonly endTime?: number;
}

export interface Interval extends Span {
  /** The propositions that hold throughout. */
  readonly names: string[];
  /** The share of it in which exactly these names are expected to hold. */
  readonly confidence: number;
}

/** It takes three confident frames to interrupt a run at this cost. */
const SWITCH_COST = 6;
/** Rates that differ by less than this share are one clock's error. */
const RATE_TOLERANCE = 0.01;

/** Frames that overlap by more than half repeat their evidence, so a change must gain more. */
export function defaultSwitchCost({ window, stride }: Framing): number {
  return SWITCH_COST * Math.max(1, window / stride / 2);
}

/** The number of the model's rows in one of a recording's. */
function ratioOf(framing: Framing, rate?: number): number {
  const ratio = rate === undefined ? 1 : (framing.rate ?? rate) / checkRate(rate);
  return Math.abs(ratio - 1) < RATE_TOLERANCE ? 1 : ratio;
}

/** A recording's frames before scaling, from rows at `rate` a second. */
export function framesFrom({ framing, rowShape }: Preprocessor, input: ArrayInput, rate?: number): Dense {
  const rows = conform(toDense(input, "frames"), rowShape, "frames");
  const isOwnRate = ratioOf(framing, rate) === 1 || rows.shape[0] === 0;
  return framing.frames(isOwnRate ? rows : resample(rows, rate as number, framing.rate as number), "frames");
}

/** Gives a function from the model's rows to a span of a recording that has so many rows of its own. */
function spanMaker(framing: Framing, rows: number, timing: Timing): (start: number, end: number) => Span {
  const ratio = ratioOf(framing, timing.rate);
  const timeOf = clockOf(rows, timing, framing.rate);
  const rowAt = (row: number): number => (row >= Math.round(rows * ratio) ? rows : Math.round(row / ratio));
  return (from, to) => {
    const [start, end] = [rowAt(from), rowAt(to)];
    return timeOf ? { start, end, startTime: timeOf(start), endTime: timeOf(end) } : { start, end };
  };
}

function clockOf(rows: number, { rate, times }: Timing, ownRate?: number): ((row: number) => number) | undefined {
  if (times === undefined) {
    const hertz = rate ?? ownRate;
    return hertz === undefined ? undefined : (row) => row / hertz;
  }
  if (rate !== undefined) throw new TempogradError("bad-option", "Give either rate or times, not both.");
  const { data } = toDense(times, "times");
  if (data.length !== rows) {
    throw new TempogradError("bad-shape", `times has ${data.length} entries. Give one for each of the ${rows} rows.`);
  }
  const wrong = data.findIndex((time, row) => !Number.isFinite(time) || time < data[row - 1]);
  if (wrong >= 0) {
    throw new TempogradError("bad-value", `times[${wrong}] is ${data[wrong]}. Give finite times that never decrease.`);
  }
  // The last row lasts as long as the one before it.
  return (row) => data[row] ?? 2 * data[rows - 1] - (data[rows - 2] ?? data[0]);
}

/** The window of each frame in a recording of so many rows. */
export function spansOf(framing: Framing, rows: number, timing: Timing): Span[] {
  checkKeys("spans", timing, ["rate", "times"]);
  const { window, stride, count } = framing;
  const span = spanMaker(framing, checkInteger("The number of rows", rows, 0), timing);
  const length = count(Math.round(rows * ratioOf(framing, timing.rate)));
  return Array.from({ length }, (_, frame) => span(frame * stride, frame * stride + window));
}

/** Intervals that meet the claim and cover every row. */
export function intervalsOf(
  predictor: Predictor,
  input: ArrayInput,
  claim: Claim,
  options: SegmentOptions,
): Interval[] {
  checkKeys("segment or align", options, ["rate", "times", "switchCost"]);
  const { preprocessor } = predictor.classifier.design;
  const rows = toDense(input, "frames");
  const frames = framesFrom(preprocessor, rows, options.rate);
  const span = spanMaker(preprocessor.framing, rows.shape[0], options);
  const ownRows = Math.round(rows.shape[0] * ratioOf(preprocessor.framing, options.rate));
  return intervalsIn(predictor, frames, ownRows, claim, options.switchCost)
    .map(({ start, end, ...rest }) => ({ ...span(start, end), ...rest }))
    .filter(({ start, end }) => start < end);
}

/** The same, from the frames of a recording of so many `rows` at the model's rate. */
export function intervalsIn(
  predictor: Predictor,
  frames: Dense,
  rows: number,
  claim: Claim,
  switchCost?: number,
): Interval[] {
  const { classifier, decoder } = predictor;
  const { vocabulary, preprocessor } = classifier.design;
  const { framing } = preprocessor;
  const cost = checkNumber("switchCost", switchCost ?? defaultSwitchCost(framing), "0 or more", (x) => x >= 0);
  const lowered = lowerClaim(claim, vocabulary, framing.frameRate);
  if (frames.shape[0] === 0) return [];
  const reason = whyImpossible(lowered, frames.shape[0]);
  if (reason) throw new TempogradError("impossible-claim", reason);

  const decoding =
    (decoder && switchCost === undefined && decodeLearned(classifier, decoder, frames, lowered)) ||
    decodeFixed(classifier, frames, lowered, cost);
  const confidenceOf = confidenceIn(predictor, decoding, frames);
  return decoding.runs.map((run) => ({
    start: framing.firstRowOf(run.start * decoding.pool, rows),
    end: framing.firstRowOf(run.end * decoding.pool, rows),
    names: vocabulary.namesOf(decoding.symbols[run.symbol]),
    confidence: confidenceOf(run),
  }));
}
