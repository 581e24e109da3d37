/** From a model's rows back to a file's own rows and times. */
import { NUMBER } from "../io/cells.ts";
import type { Excerpt } from "../io/excerpt.ts";
import { isBreak, stretchesOf } from "../io/timeline.ts";
import type { Span } from "../learn/public.ts";
import { type Cell, rounded } from "./terminal.ts";

/** Rows [start, end) of a whole file or trajectory, with their times where those are known. */
export interface Placed {
  readonly start: number;
  readonly end: number;
  readonly startTime?: Cell;
  readonly endTime?: Cell;
}

/** A date stays as the file writes it, and so does a number with more digits than a double keeps. */
export function timeOf(text: string): Cell {
  const value = NUMBER.test(text) ? Number(text.replace(",", ".")) : Number.NaN;
  return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? value : text;
}

export function isTimed({ series, rate }: Excerpt): boolean {
  return series.times !== undefined || rate !== undefined;
}

/** A row's time as its file writes it or, failing that, in seconds from the start. */
export function timeAt({ series, rate: assumed }: Excerpt, row: number): Cell | undefined {
  const { times, rate = assumed } = series;
  return times ? timeOf(times.at(row)) : rate && rounded(row / rate, 12);
}

/** A span of an excerpt's frames. It is cut at any gap, and is nothing if it falls between two of the file's rows. */
export function placeSpan(span: Span, excerpt: Excerpt): Placed[] {
  const { times, clock, frames } = excerpt.series;
  const [first, last, breaks] = [excerpt.fileRow(span.start), excerpt.fileRow(span.end), clock?.breaks ?? []];
  if (first === last) return [];
  return stretchesOf(breaks, first, last).map(([start, end]) => {
    const isLast = times && (end === frames.shape[0] || isBreak(breaks, end));
    return { start, end, startTime: timeAt(excerpt, start), endTime: timeAt(excerpt, isLast ? end - 1 : end) };
  });
}

/** A table's first columns, under names that no proposition is likely to have. */
export function spanColumns(timed: boolean): { header: string[]; cells(span: Placed): Cell[] } {
  return {
    header: ["start_row", "end_row", ...(timed ? ["start_time", "end_time"] : [])],
    cells: ({ start, end, startTime = "", endTime = "" }) => (timed ? [start, end, startTime, endTime] : [start, end]),
  };
}
