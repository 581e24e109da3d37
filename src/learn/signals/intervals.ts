/** From frames back to the rows and times of a recording. */
import { type ArrayInput, toDense } from "../../arrays.ts";
import { TempogradError } from "../../errors.ts";
import { type Claim, lowerClaim, whyImpossible } from "../../gltl/claim.ts";
import { logProbabilitiesOf } from "../../kernels/paths.ts";
import { checkInteger, checkKeys, checkNumber } from "../../options.ts";
import type { Design } from "../design.ts";
import { decode, SWITCH_COST } from "./decode.ts";
import type { Framing } from "./framing.ts";

/** Give one of the two to have times beside rows. */
export interface Timing {
  /** Rows a second. The first is at time 0. */
  readonly rate?: number;
  /** Each row's time, in any unit. */
  readonly times?: ArrayInput;
}

export interface SegmentOptions extends Timing {
  /** The log probability that a change of label must gain. 0 follows every frame. Default: 6, or more for a short stride. */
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
  /** The mean probability that the classifier gives to exactly these names. */
  readonly confidence: number;
}

function spanMaker(rows: number, { rate, times }: Timing): (start: number, end: number) => Span {
  if (rate === undefined && times === undefined) return (start, end) => ({ start, end });
  if (times === undefined) {
    const hertz = checkNumber("rate", rate, "a positive number of rows a second", (x) => x > 0);
    return (start, end) => ({ start, end, startTime: start / hertz, endTime: end / hertz });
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
  const timeOf = (row: number): number => data[row] ?? 2 * data[rows - 1] - (data[rows - 2] ?? data[0]);
  return (start, end) => ({ start, end, startTime: timeOf(start), endTime: timeOf(end) });
}

/** The window of each frame in a recording of so many rows. */
export function spansOf({ window, stride, count }: Framing, rows: number, timing: Timing): Span[] {
  checkKeys("spans", timing, ["rate", "times"]);
  const span = spanMaker(checkInteger("The number of rows", rows, 0), timing);
  return Array.from({ length: count(rows) }, (_, frame) => span(frame * stride, frame * stride + window));
}

/** Frames that overlap by more than half repeat their evidence, so a change must gain more. */
export function defaultSwitchCost({ window, stride }: Framing): number {
  return SWITCH_COST * Math.max(1, window / stride / 2);
}

/** Intervals that meet the claim and cover all the `rows` from which `logits` came. */
export function intervalsOf(
  { vocabulary, preprocessor: { framing } }: Design,
  { rows, logits }: { rows: number; logits: Float32Array },
  claim: Claim,
  options: SegmentOptions,
): Interval[] {
  checkKeys("segment or align", options, ["rate", "times", "switchCost"]);
  const cost = checkNumber("switchCost", options.switchCost ?? defaultSwitchCost(framing), "0 or more", (x) => x >= 0);
  const span = spanMaker(rows, options);
  const lowered = lowerClaim(claim, vocabulary);
  const frames = framing.count(rows);
  if (frames === 0) return [];
  const reason = whyImpossible(lowered, frames);
  if (reason) throw new TempogradError("impossible-claim", reason);

  // Each row goes to the frame whose centre is nearest.
  const { window, stride } = framing;
  const rowAt = (frame: number): number =>
    frame === frames ? rows : frame && frame * stride + Math.ceil((window - stride) / 2);
  const logsAt = logProbabilitiesOf(vocabulary.layout, logits, "logits");
  return decode(vocabulary, lowered.program, logits, cost).map(({ start, end, values }) => {
    let total = 0;
    for (let t = start; t < end; t++) total += Math.exp(logsAt(t).reduce((sum, row, v) => sum + row[values[v]], 0));
    return { ...span(rowAt(start), rowAt(end)), names: vocabulary.namesOf(values), confidence: total / (end - start) };
  });
}
