/** Parts of a recording as users give them, in rows or seconds, and the frames that they cover. */
import { TempogradError } from "../../errors.ts";
import { show, suggest } from "../../text.ts";
import type { Framing } from "../features/framing.ts";
import type { Unbroken } from "../features/gaps.ts";

/** Rows [start, end), or seconds if those are left out. A side that is not given is the recording's own. */
export interface SpanInput {
  readonly start?: number;
  readonly end?: number;
  readonly startTime?: number;
  readonly endTime?: number;
}

export const SPAN_FIELDS = ["start", "end", "startTime", "endTime"] as const;

/** [start, end) */
export interface Extent {
  readonly start: number;
  readonly end: number;
}

/** A recording's length in rows, and how they are framed. */
export interface Clock {
  readonly rows: number;
  readonly framing: Framing;
  readonly unbroken: readonly Unbroken[];
}

/** Refuses anything but an object of known fields, since a misspelt one would be ignored in silence. */
export function checkFields(what: string, given: unknown, known: readonly string[]): void {
  if (typeof given !== "object" || given === null) {
    throw new TempogradError("bad-value", `${what} must be an object, not ${show(given)}.`);
  }
  for (const [key, value] of Object.entries(given)) {
    if (known.includes(key) || value === undefined) continue;
    throw new TempogradError("bad-value", `${what} has no field ${show(key)}. ${suggest(key, known)}`);
  }
}

export function rowsOf(span: SpanInput, { rows, framing: { rate } }: Clock): Extent {
  const rowAt = (field: "start" | "end", otherwise: number): number => {
    const [row, time] = [span[field], span[`${field}Time`]];
    if (row !== undefined) {
      if (Number.isInteger(row)) return row;
      throw new TempogradError("bad-value", `${field} is ${show(row)}. Give a whole row, or seconds as ${field}Time.`);
    }
    if (time === undefined) return otherwise;
    if (!Number.isFinite(time)) throw new TempogradError("bad-value", `${field}Time is ${show(time)}. Give seconds.`);
    if (rate) return Math.round(time * rate);
    throw new TempogradError("bad-option", `${field}Time is in seconds.`, { advice: "Give the `rate` of the rows." });
  };
  const [start, end] = [rowAt("start", 0), rowAt("end", rows)];
  // A moment in seconds may round to no row at all, and a rough span may reach past either end.
  const isMoment = end === start && span.end === undefined && span.endTime !== undefined;
  if (isMoment && start >= 0 && start <= rows)
    return { start: Math.min(start, rows - 1), end: Math.min(start + 1, rows) };
  if (end <= start)
    throw new TempogradError("bad-value", `It runs from row ${start} to ${end}. The end must come later.`);
  if (end <= 0 || start >= rows) {
    const advice = "Check that it belongs to this recording, and the unit of its times.";
    throw new TempogradError(
      "bad-value",
      `Rows ${start} to ${end} lie outside the ${rows} of the recording. ${advice}`,
    );
  }
  return { start: Math.max(0, start), end: Math.min(rows, end) };
}

/** The stretches between gaps that these rows reach into. One that is shorter than a window has no frames, and is not listed. */
export function stretchesIn({ start, end }: Extent, { unbroken }: Clock): Unbroken[] {
  return unbroken.filter(({ firstRow, rows }) => firstRow < end && start < firstRow + rows);
}

/** The frames whose centres lie in these rows or, if none does, the frame that is nearest. */
export function framesOf(extent: Extent, clock: Clock): Extent {
  const { framing, unbroken } = clock;
  const own = stretchesIn(extent, clock);
  const head = own[0] ?? unbroken.findLast(({ firstRow }) => firstRow < extent.end) ?? unbroken[0];
  const frameAt = (row: number, { start, firstRow }: Unbroken): number =>
    start + (row - firstRow - framing.rowOf(0)) / framing.stride;
  const edgeAt = (row: number, one: Unbroken): number =>
    Math.min(one.end, Math.max(one.start, Math.ceil(frameAt(row, one))));
  const [start, end] = [edgeAt(extent.start, head), edgeAt(extent.end, own.at(-1) ?? head)];
  if (start < end) return { start, end };
  const middle = Math.round(frameAt((extent.start + extent.end - 1) / 2, head));
  const nearest = Math.min(head.end - 1, Math.max(head.start, middle));
  return { start: nearest, end: nearest + 1 };
}

/** The row at a frame's centre. */
export function rowOfFrame(frame: number, { framing, unbroken }: Omit<Clock, "rows">): number {
  const { start, firstRow } = unbroken.find(({ end }) => frame < end) as Unbroken;
  return firstRow + framing.rowOf(frame - start);
}
