/** Rows of a file as a model needs them, with the way back to the file's own rows. */
import { type Dense, sizeOf } from "../arrays.ts";
import { resample } from "../resample.ts";
import { type StoredArray, toStored } from "./binary.ts";
import { badFile, placeOf } from "./files.ts";
import type { Series } from "./series.ts";
import { firstFrom, interpolate, stretchesOf } from "./timeline.ts";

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
}

/** Two clocks that claim the same rate differ by up to this share. */
const SAME_RATE = 0.01;
/** Rates further apart than this are more likely a mistake of units. */
const GREATEST_FACTOR = 50;
/** A share of a step that absorbs rounding. */
const SLACK = 1e-3;

function isSameRate(a: number, b: number): boolean {
  return Math.abs(a / b - 1) <= SAME_RATE;
}

export function needsResampling({ name, rate: from, clock }: Named, { rate: to, resampling }: Target): boolean {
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

/** A new array of `length` rows like these. */
function rowsLike({ data, shape }: Dense, length: number): Dense {
  const Kind = data.constructor as Float64ArrayConstructor;
  return { data: new Kind(length * sizeOf(shape.slice(1))), shape: [length, ...shape.slice(1)] };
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
    const { start, end, offset, rows } = this.#stretchAt("offset", row);
    if (row - offset >= rows.shape[0]) return end;
    return this.#rowAfter((row - offset) / (this.rate as number), start, end);
  }

  /** The first row of `frames` that is no earlier than this row of the file. */
  frameRow(fileRow: number): number {
    if (!this.#isResampled) return fileRow - this.start;
    const { start, end, offset, rows } = this.#stretchAt("start", fileRow);
    const row = fileRow >= end ? Infinity : Math.ceil(this.#elapsed(start, fileRow) * (this.rate as number) - SLACK);
    return offset + Math.min(rows.shape[0], Math.max(0, row));
  }

  #ranges(): [number, number][] {
    return stretchesOf(this.series.clock?.breaks ?? [], this.start, this.end);
  }

  #stretchAt(key: "start" | "offset", row: number): Stretch {
    return this.#make().stretches.findLast((stretch) => stretch[key] <= row) as Stretch;
  }

  /** The times of the rows, unless those are evenly spaced. */
  get #seconds(): Float64Array | undefined {
    const { clock } = this.series;
    return clock?.spacing === "even" ? undefined : clock?.seconds;
  }

  #elapsed(start: number, row: number): number {
    const seconds = this.#seconds;
    return seconds ? seconds[row] - seconds[start] : (row - start) / (this.series.rate as number);
  }

  #rowAfter(elapsed: number, start: number, end: number): number {
    const [seconds, rate] = [this.#seconds, this.series.rate as number];
    if (seconds) return firstFrom(seconds, seconds[start] + elapsed - SLACK / rate, start, end);
    return Math.min(end, start + Math.max(0, Math.ceil(elapsed * rate - SLACK)));
  }

  #read(start: number, end: number): Dense {
    const { frames, audio } = this.series;
    const { channels } = this.#target;
    const [, ...rowShape] = frames.shape;
    const width = sizeOf(rowShape);
    const rows = { data: frames.data.subarray(start * width, end * width), shape: [end - start, ...rowShape] };
    return audio && channels && channels !== width ? mixed(rows, channels) : rows;
  }

  #resample(start: number, end: number): Dense {
    const rows = this.#read(start, end);
    const [from, to, width] = [this.series.rate as number, this.rate as number, sizeOf(rows.shape.slice(1))];
    const countAt = (rate: number): number =>
      Math.max(1, Math.round((this.#elapsed(start, end - 1) + 1 / from) * rate));
    if (this.#target.resampling === "nearest" && !this.series.audio) {
      const picked = rowsLike(rows, countAt(to));
      for (let row = 0; row < picked.shape[0]; row++) {
        const at = (Math.min(end - 1, this.#rowAfter(row / to - 0.5 / from, start, end)) - start) * width;
        for (let c = 0; c < width; c++) picked.data[row * width + c] = rows.data[at + c];
      }
      return picked;
    }
    const seconds = this.#seconds?.subarray(start, end);
    if (!seconds) return resample(rows, from, to);
    const rate = isSameRate(from, to) ? to : from;
    const data = interpolate(rows.data, width, seconds, countAt(rate), (row) => seconds[0] + row / rate);
    return resample({ data, shape: [countAt(rate), width] }, rate, to);
  }

  #make(): { stretches: Stretch[]; frames: StoredArray } {
    if (!this.#isResampled) this.#made ??= { stretches: [], frames: toStored(this.#read(this.start, this.end)) };
    if (this.#made) return this.#made;
    let length = 0;
    const stretches = this.#ranges().map(([start, end]) => {
      const [offset, rows] = [length, this.#resample(start, end)];
      length += rows.shape[0];
      return { start, end, offset, rows };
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
