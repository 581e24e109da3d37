/** From the rows of a stretch without gaps to evenly spaced rows, and back. Files and live input share it. */
import { type Dense, sizeOf } from "../arrays.ts";
import { firstFrom, interpolate } from "./timeline.ts";

/** Two clocks that claim the same rate differ by up to this share. */
const SAME_RATE = 0.01;
/** A share of a step that absorbs rounding. */
const SLACK = 1e-3;

export function isSameRate(a: number, b: number): boolean {
  return Math.abs(a / b - 1) <= SAME_RATE;
}

/** A new array of `length` rows like these. */
export function rowsLike({ data, shape }: Dense, length: number): Dense {
  const Kind = data.constructor as Float64ArrayConstructor;
  return { data: new Kind(length * sizeOf(shape.slice(1))), shape: [length, ...shape.slice(1)] };
}

/** The rows a second that a stretch has and that are wanted, and whether the nearest row is taken rather than filtered. */
export interface Conversion {
  readonly from: number;
  readonly to: number;
  readonly isNearest: boolean;
}

/** The rate of the evenly spaced rows. A filter changes it to the wanted one, where those differ. */
export function gridRateOf({ from, to, isNearest }: Conversion): number {
  return isNearest || isSameRate(from, to) ? to : from;
}

/** The rows [first, end) of a stretch. Unless they are evenly spaced, each has its `seconds`, and row 0 is at `origin`. */
export interface Held {
  readonly first: number;
  readonly end: number;
  readonly seconds?: Float64Array;
  readonly origin: number;
}

export class Grid {
  readonly rate: number;
  readonly #conversion: Conversion;
  readonly #held: Held;

  constructor(conversion: Conversion, held: Held) {
    [this.#conversion, this.#held, this.rate] = [conversion, held, gridRateOf(conversion)];
  }

  /** The number of evenly spaced rows, if the stretch ends here. */
  get count(): number {
    return Math.max(1, Math.round((this.elapsed(this.#held.end - 1) + 1 / this.#conversion.from) * this.rate));
  }

  /** The number of them that no later row can change. */
  get settled(): number {
    const { end, seconds } = this.#held;
    return seconds || this.#conversion.isNearest ? Math.floor(this.elapsed(end - 1) * this.rate) : end;
  }

  elapsed(row: number): number {
    const { first, seconds, origin } = this.#held;
    return seconds ? seconds[row - first] - origin : row / this.#conversion.from;
  }

  /** The first row that is no earlier than this, or the end. */
  rowAfter(elapsed: number): number {
    const [{ first, end, seconds, origin }, { from }] = [this.#held, this.#conversion];
    if (seconds) return first + firstFrom(seconds, origin + elapsed - SLACK / from);
    return Math.min(end, Math.max(0, Math.ceil(elapsed * from - SLACK)));
  }

  /** The first row at the wanted rate that is no earlier than this row. */
  wantedRow(row: number): number {
    return Math.max(0, Math.ceil(this.elapsed(row) * this.#conversion.to - SLACK));
  }

  /** The evenly spaced rows [start, end), from the rows that are held. */
  rows(rows: Dense, start = 0, end: number = this.count): Dense {
    const { first, end: last, seconds, origin } = this.#held;
    const { from, to, isNearest } = this.#conversion;
    const [, ...rowShape] = rows.shape;
    const [width, shape] = [sizeOf(rowShape), [end - start, ...rowShape]];
    if (isNearest) {
      const picked = rowsLike(rows, end - start);
      for (let row = start; row < end; row++) {
        const at = (Math.min(last - 1, this.rowAfter(row / to - 0.5 / from)) - first) * width;
        for (let c = 0; c < width; c++) picked.data[(row - start) * width + c] = rows.data[at + c];
      }
      return picked;
    }
    if (!seconds) return { data: rows.data.subarray((start - first) * width, (end - first) * width), shape };
    const timeOf = (row: number): number => origin + (start + row) / this.rate;
    return { data: interpolate(rows.data, width, seconds, end - start, timeOf), shape };
  }
}
