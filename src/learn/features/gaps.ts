/** Recordings with gaps in time. No window, step or context reaches across a gap. */
import { type Dense, floats, sizeOf } from "../../arrays.ts";
import { TempogradError } from "../../errors.ts";
import { show } from "../../text.ts";
import type { Framing } from "./framing.ts";

export interface Gaps {
  /** The rising indices, along the first axis, that follow a gap in time. */
  readonly gaps?: readonly number[];
}

/** The frames [start, end) of a stretch between gaps, which has `rows` rows from `firstRow`. */
export interface Unbroken {
  readonly start: number;
  readonly end: number;
  readonly firstRow: number;
  readonly rows: number;
}

/** The stretches of a recording that hold a window or, if none does, its longest. */
export function unbrokenOf(framing: Framing, length: number, gaps: Gaps["gaps"] = []): Unbroken[] {
  if (
    !Array.isArray(gaps) ||
    !gaps.every((row, i) => Number.isInteger(row) && row > (gaps[i - 1] ?? 0) && row < length)
  ) {
    const advice = `Give an array of the rows that follow a gap, rising from 1 to at most ${length - 1}.`;
    throw new TempogradError("bad-value", `gaps is ${show(gaps)}. ${advice}`);
  }
  let end = 0;
  const all = [0, ...gaps].map((firstRow, i) => {
    const [start, rows] = [end, (gaps[i] ?? length) - firstRow];
    end += framing.count(rows);
    return { start, end, firstRow, rows };
  });
  return end > 0 ? all.filter((one) => one.start < one.end) : [all.reduce((a, b) => (b.rows > a.rows ? b : a))];
}

function partOf({ data, shape: [, ...rest] }: Dense, start: number, end: number): Dense {
  return { data: data.subarray(start * sizeOf(rest), end * sizeOf(rest)), shape: [end - start, ...rest] };
}

/** The frames of each stretch, back to back. */
export function framesBetween(framing: Framing, rows: Dense, gaps: Gaps["gaps"], name: string): Dense & Gaps {
  const stretches = unbrokenOf(framing, rows.shape[0], gaps);
  if (!gaps?.length) return framing.frames(rows, name);
  const parts = stretches.map(({ firstRow, rows: count }) =>
    framing.frames(partOf(rows, firstRow, firstRow + count), `${name}[${firstRow}:${firstRow + count}]`),
  );
  const shape = [stretches[stretches.length - 1].end, ...parts[0].shape.slice(1)];
  const data = floats(parts[0].data instanceof Float64Array ? "f64" : "f32", sizeOf(shape));
  for (const [i, part] of parts.entries()) data.set(part.data, stretches[i].start * sizeOf(shape.slice(1)));
  return { data, shape, gaps: stretches.slice(1).map(({ start }) => start) };
}

/** The frames between gaps. Each part begins at a multiple of `pool`, so that steps of so many frames keep their places. */
export function splitAtGaps(frames: Dense & Gaps, pool = 1): Dense[] {
  const { gaps = [], shape } = frames;
  return [0, ...gaps].flatMap((first, i) => {
    const [start, end] = [Math.ceil(first / pool) * pool, gaps[i] ?? shape[0]];
    return start < end || i === 0 ? partOf(frames, start, end) : [];
  });
}
