/** Rows of a file as a model needs them, with the way back to the file's own rows. */
import { type Dense, sizeOf } from "../arrays.ts";
import { resample } from "../resample.ts";
import { type StoredArray, toStored } from "./binary.ts";
import { badFile, placeOf } from "./files.ts";
import { type Conversion, Grid, isSameRate, rowsLike } from "./grid.ts";
import type { Series } from "./series.ts";
import { type Pace, stretchesOf } from "./timeline.ts";

/** A series, and what it is called: its file, with its trajectory where it has one. */
export interface Named extends Series {
  readonly name: string;
}

export interface Target {
  /** Rows a second. A file of another rate, or with uneven steps, is resampled. One without times is taken to have it. */
  readonly rate?: number;
  /**
   * "filter" suits signals, and "nearest" rows that are each a frame, which sound never is. The default filters too, but like "nearest" it
   * leaves alone a log of events that have no usual step.
   */
  readonly resampling?: "filter" | "nearest";
  /** Sound with another number of channels is mixed down, and copied to each. */
  readonly channels?: number;
}

/** The file's rows [start, end), which have no gap, and where they begin among the excerpt's. */
interface Stretch {
  readonly start: number;
  readonly end: number;
  readonly offset: number;
  readonly rows: Dense;
  readonly grid: Grid;
}

/** Rates further apart than this are more likely a mistake of units. */
const GREATEST_FACTOR = 50;

/** What a series, or live input, shows of its time. */
export type Paced = Pick<Named, "name" | "rate" | "audio"> & { readonly clock?: Pace };

/** For a series that needs resampling. */
export function conversionOf({ rate, audio }: Paced, target: Target): Conversion {
  return { from: rate as number, to: target.rate as number, isNearest: target.resampling === "nearest" && !audio };
}

export function describeResampling({ rate, clock, audio }: Paced, target: Target): string {
  const from = clock && clock.spacing !== "even" ? "uneven steps" : `${Number(rate?.toPrecision(audio ? 6 : 3))} Hz`;
  return `Resampled from ${from} to ${target.rate} Hz.`;
}

export function needsResampling({ name, rate: from, clock }: Paced, { rate: to, resampling }: Target): boolean {
  if (!from || !to || (clock?.spacing === "irregular" && resampling !== "filter")) return false;
  if (Math.max(from / to, to / from) <= GREATEST_FACTOR) {
    return !isSameRate(from, to) || (clock?.spacing ?? "even") !== "even";
  }
  const advice = "If its times are not in seconds, give `timeUnit`. To take its rows as they come, set `time: null`.";
  throw badFile(placeOf(name), `Its rate is ${from} Hz, which is too far from ${to} Hz.`, clock && advice);
}

function mixed({ data, shape: [length, width] }: Dense, channels: number): Dense {
  const out = new Float32Array(length * channels);
  for (let row = 0; row < length; row++) {
    let sum = 0;
    for (let c = 0; c < width; c++) sum += data[row * width + c];
    for (let c = 0; c < channels; c++) out[row * channels + c] = sum / width;
  }
  return { data: out, shape: [length, channels] };
}

/** The rows [start, end) of a series, at the target's rate. The stretches between gaps lie back to back. */
export class Excerpt {
  readonly series: Named;
  readonly start: number;
  readonly end: number;
  /** Of `frames`, where it is known. */
  readonly rate?: number;
  readonly #target: Target;
  readonly #isResampled: boolean;
  #made?: { stretches: Stretch[]; frames: StoredArray };

  constructor(series: Named, target: Target = {}, start = 0, end: number = series.frames.shape[0]) {
    [this.series, this.#target, this.start, this.end] = [series, target, start, end];
    this.#isResampled = needsResampling(series, target);
    this.rate = target.rate ?? series.rate;
  }

  get name(): string {
    const { name, frames } = this.series;
    return this.end - this.start < frames.shape[0] ? `${name}[${this.start}:${this.end}]` : name;
  }

  get frames(): StoredArray {
    return this.#make().frames;
  }

  /** The rows of `frames` that follow a gap. */
  get gaps(): number[] {
    const ranges = this.#ranges().slice(1);
    return ranges.map(([start], i) => this.#make().stretches[i + 1]?.offset ?? start - this.start);
  }

  /** Its parts between gaps. */
  split(): Excerpt[] {
    const ranges = this.#ranges();
    return ranges.length === 1 ? [this] : ranges.map(([start, end]) => this.slice(start, end));
  }

  slice(start: number, end: number): Excerpt {
    return new Excerpt(this.series, this.#target, start, end);
  }

  /** The first of the file's rows that is no earlier than this row of `frames`. */
  fileRow(row: number): number {
    if (!this.#isResampled) return this.start + row;
    const { start, end, offset, rows, grid } = this.#stretchAt("offset", row);
    if (row - offset >= rows.shape[0]) return end;
    return start + grid.rowAfter((row - offset) / (this.rate as number));
  }

  /** The first row of `frames` that is no earlier than this row of the file. */
  frameRow(fileRow: number): number {
    if (!this.#isResampled) return fileRow - this.start;
    const { start, end, offset, rows, grid } = this.#stretchAt("start", fileRow);
    return offset + Math.min(rows.shape[0], fileRow >= end ? Infinity : grid.wantedRow(fileRow - start));
  }

  #ranges(): [number, number][] {
    return stretchesOf(this.series.clock?.breaks ?? [], this.start, this.end);
  }

  #stretchAt(key: "start" | "offset", row: number): Stretch {
    return this.#make().stretches.findLast((stretch) => stretch[key] <= row) as Stretch;
  }

  #gridOf(start: number, end: number): Grid {
    const { clock } = this.series;
    const seconds = clock?.spacing === "even" ? undefined : clock?.seconds.subarray(start, end);
    const held = { first: 0, end: end - start, seconds, origin: seconds?.[0] ?? 0 };
    return new Grid(conversionOf(this.series, this.#target), held);
  }

  #read(start: number, end: number): Dense {
    const { frames, audio } = this.series;
    const { channels } = this.#target;
    const [, ...rowShape] = frames.shape;
    const width = sizeOf(rowShape);
    const rows = { data: frames.data.subarray(start * width, end * width), shape: [end - start, ...rowShape] };
    return audio && channels && channels !== width ? mixed(rows, channels) : rows;
  }

  #make(): { stretches: Stretch[]; frames: StoredArray } {
    if (!this.#isResampled) this.#made ??= { stretches: [], frames: toStored(this.#read(this.start, this.end)) };
    if (this.#made) return this.#made;
    let length = 0;
    const stretches = this.#ranges().map(([start, end]) => {
      const [offset, grid] = [length, this.#gridOf(start, end)];
      const rows = resample(grid.rows(this.#read(start, end)), grid.rate, this.rate as number);
      length += rows.shape[0];
      return { start, end, offset, rows, grid };
    });
    let whole = stretches[0].rows;
    if (stretches.length > 1) {
      whole = rowsLike(whole, length);
      for (const { offset, rows } of stretches) whole.data.set(rows.data, offset * sizeOf(rows.shape.slice(1)));
    }
    this.#made = { stretches, frames: toStored(whole) };
    return this.#made;
  }
}
