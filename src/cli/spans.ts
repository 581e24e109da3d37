import type { Recording } from "../io/recordings.ts";
import { NUMBER } from "../io/table.ts";
import type { Span } from "../learn/signals/intervals.ts";
import type { Flags } from "./command.ts";
import { type Cell, rounded } from "./terminal.ts";

export const RATE_FLAG: Flags = { rate: ["HZ", "rows a second, to give times in seconds in place of a file's own"] };

/** Rows [start, end) of a whole file or trajectory, with their times where those are known. */
export interface Placed {
  readonly start: number;
  readonly end: number;
  readonly startTime?: Cell;
  readonly endTime?: Cell;
}

/** A date stays as the file writes it, and so does a number with more digits than a double keeps. */
function timeOf(text: string): Cell {
  const value = NUMBER.test(text) ? Number(text.replace(",", ".")) : Number.NaN;
  return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? value : text;
}

export function placeSpan(span: Span, { start: offset, times }: Recording, rate?: number): Placed {
  const [start, end] = [offset + span.start, offset + span.end];
  if (rate) return { start, end, startTime: rounded(start / rate, 12), endTime: rounded(end / rate, 12) };
  if (!times) return { start, end };
  const last = Math.min(span.end, times.length - 1);
  return { start, end, startTime: timeOf(times[span.start]), endTime: timeOf(times[last]) };
}

/** A table's first columns, under names that no proposition is likely to have. */
export function spanColumns(timed: boolean): { header: string[]; cells(span: Placed): Cell[] } {
  return {
    header: ["start_row", "end_row", ...(timed ? ["start_time", "end_time"] : [])],
    cells: ({ start, end, startTime = "", endTime = "" }) => (timed ? [start, end, startTime, endTime] : [start, end]),
  };
}
