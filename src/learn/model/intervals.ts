/** From a recording's rows to frames, and from frames back to its rows and times. */
import { type ArrayInput, asFloats, type Dense, toDense } from "../../arrays.ts";
import { TempogradError } from "../../errors.ts";
import { checkInteger, checkKeys } from "../../options.ts";
import { resample } from "../../resample.ts";
import { checkRate, type Framing } from "../features/framing.ts";
import { framesBetween, type Gaps, splitAtGaps, type Unbroken, unbrokenOf } from "../features/gaps.ts";
import { interpolate } from "../features/missing.ts";
import { conform, type Preprocessor } from "../features/preprocessor.ts";
import { type Predictor, schemeOf } from "./scheme.ts";
import { inPieces } from "./scorer.ts";
import { type LabelledRun, Segmenter } from "./segmenter.ts";

export interface Timing {
  /** Rows a second, of which the first is at time 0. Default: the model's. Rows of another rate are resampled to that. */
  readonly rate?: number;
  /** In place of a rate: each row's time, in any unit. */
  readonly times?: ArrayInput;
}

export interface SegmentOptions extends Timing, Gaps {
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

/** Rates that differ by less than this share are one clock's error. */
const RATE_TOLERANCE = 0.01;

/** The number of the model's rows in one of a recording's. */
export function ratioOf(framing: Framing, rate?: number): number {
  const ratio = rate === undefined ? 1 : (framing.rate ?? rate) / checkRate(rate);
  return Math.abs(ratio - 1) < RATE_TOLERANCE ? 1 : ratio;
}

/** A recording's frames before scaling, from rows at `rate` a second. */
export function framesFrom(
  { framing, rowShape }: Preprocessor,
  input: ArrayInput,
  rate?: number,
  gaps?: Gaps["gaps"],
): Dense & Gaps {
  const rows = conform(toDense(input, "frames"), rowShape, "frames");
  const isOwnRate = ratioOf(framing, rate) === 1 || rows.shape[0] === 0;
  if (isOwnRate) return framesBetween(framing, rows, gaps, "frames");
  if (gaps?.length)
    throw new TempogradError("bad-option", "Rows with gaps must have the model's rate.", { option: "gaps" });
  const filled = framing.missing === "interpolate" ? interpolate(rows, "frames") : rows;
  return framing.frames(
    resample({ ...filled, data: asFloats(filled.data, "f64") }, rate as number, framing.rate as number),
    "frames",
  );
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

/** The likeliest runs of a whole recording, from its frames before scaling. */
export function runsOf(predictor: Predictor, frames: Dense & Gaps, switchCost?: number): LabelledRun[] {
  const scheme = schemeOf(predictor, switchCost);
  return splitAtGaps(frames).flatMap((part, i) => {
    const [segmenter, first, [count]] = [new Segmenter(predictor, scheme), frames.gaps?.[i - 1] ?? 0, part.shape];
    const runs = count === 0 ? [] : inPieces(part, (piece, isLast) => segmenter.push(piece, isLast)).flat();
    return runs.map((run) => ({ ...run, start: first + run.start, end: first + Math.min(count, run.end) }));
  });
}

/** Runs of frames as intervals of a recording that has so many rows. They are cut at its gaps. */
export function placeRuns(
  { classifier }: Predictor,
  runs: readonly LabelledRun[],
  rows: number,
  timing: Timing & Gaps,
  stretches?: readonly Unbroken[],
): Interval[] {
  const { vocabulary, preprocessor } = classifier.design;
  const { framing } = preprocessor;
  const span = spanMaker(framing, rows, timing);
  const ownRows = Math.round(rows * ratioOf(framing, timing.rate));
  const unbroken = stretches ?? unbrokenOf(framing, ownRows, timing.gaps);
  return runs
    .flatMap(({ start, end, values, confidence }) =>
      unbroken
        .filter((one) => one.start < end && start < one.end)
        .map((one) => {
          const rowOf = (frame: number): number =>
            one.firstRow + framing.firstRowOf(Math.max(0, frame - one.start), one.rows);
          return { ...span(rowOf(start), rowOf(end)), names: vocabulary.namesOf(values), confidence };
        }),
    )
    .filter(({ start, end }) => start < end);
}

/** Intervals that cover every row, from the runs that `decode` finds in the frames. */
export function intervalsOf(
  predictor: Predictor,
  input: ArrayInput,
  options: SegmentOptions,
  decode: (frames: Dense) => LabelledRun[],
): Interval[] {
  checkKeys("segment or align", options, ["rate", "times", "gaps", "switchCost"]);
  const rows = toDense(input, "frames");
  const runs = decode(framesFrom(predictor.classifier.design.preprocessor, rows, options.rate, options.gaps));
  return placeRuns(predictor, runs, rows.shape[0], options);
}
