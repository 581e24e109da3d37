/** A recording's rows, reduced to what a plot of so many pixels can show. */
import { type Dense, sizeOf } from "../../arrays.ts";
import { windowSpectra } from "../../learn/features/spectra.ts";
import { argmax, quantile, range } from "../../statistics.ts";
import { cutFrame, pictureLayout, pictureUrl, thumbnailOf } from "../frames.ts";
import { LANE_LEVELS, type SignalDrawing } from "./data.ts";

export interface SignalOptions {
  readonly rate?: number;
  readonly audio?: boolean;
  /** The names of the channels. */
  readonly features?: readonly string[];
}

type Range = readonly [low: number, high: number];

/** The least and the greatest value of each band in each of some columns. Where all are missing, the least is infinite. */
interface Extremes {
  readonly least: Float64Array;
  readonly most: Float64Array;
}

/** Rows with more channels are drawn as a spectrogram. Past the second number, neighbouring channels share a band. */
const [MOST_LANES, MOST_BANDS] = [12, 128];
/** The extremes of each block of so many rows are kept, so that a view of hours reads few numbers. */
const BLOCK = 64;
/** A scale leaves out this share of the values at each end, so that one glitch does not flatten the rest. */
const CLIPPED = 0.001;
const SAMPLED_ROWS = 20_000;
const SOUND_WINDOW_SECONDS = 0.02;
/** 60 dB, in the natural logarithm of power. */
const SOUND_RANGE = 13.8;
const THUMBNAIL_SPACING = 80;
/** Lightness rises steadily along it, so it reads the same under colour blindness. */
const RAMP = [
  [8, 6, 24],
  [80, 20, 120],
  [180, 55, 120],
  [250, 135, 95],
  [252, 250, 190],
];

/** A power of two, so that columns hold the same rows as a view pans. */
export function rowsPerColumn(rows: number, columns: number): number {
  return 2 ** Math.max(0, Math.ceil(Math.log2(rows / columns)));
}

function shareOf(value: number, [low, high]: Range): number {
  return high > low ? Math.min(1, Math.max(0, (value - low) / (high - low))) : 0.5;
}

/** The extremes of each `step` rows in [start, end), from rows of `width` lower and upper bounds. */
function reduce(
  from: Record<keyof Extremes, ArrayLike<number>>,
  width: number,
  start: number,
  end: number,
  step: number,
): Extremes {
  const bands = Math.min(width, MOST_BANDS);
  const bandOf = Int32Array.from(range(width), (channel) => Math.floor((channel * bands) / width));
  const size = Math.ceil((end - start) / step) * bands;
  const [least, most] = [new Float64Array(size).fill(Infinity), new Float64Array(size).fill(-Infinity)];
  for (let row = start; row < end; row++) {
    const column = Math.floor((row - start) / step) * bands;
    for (let channel = 0, at = row * width; channel < width; channel++, at++) {
      const to = column + bandOf[channel];
      if (from.least[at] < least[to]) least[to] = from.least[at];
      if (from.most[at] > most[to]) most[to] = from.most[at];
    }
  }
  return { least, most };
}

/** `levels` is [columns, bands], and the first band is drawn lowest. */
function heatMap(levels: ArrayLike<number>, ranges: readonly Range[]): string {
  const [bands, columns] = [ranges.length, levels.length / ranges.length];
  const pixels = new Uint8Array(3 * levels.length);
  for (let i = 0; i < levels.length; i++) {
    const position = (shareOf(levels[i], ranges[i % bands]) || 0) * (RAMP.length - 1);
    const stop = Math.min(RAMP.length - 2, Math.floor(position));
    const at = 3 * ((bands - 1 - (i % bands)) * columns + Math.floor(i / bands));
    for (let c = 0; c < 3; c++)
      pixels[at + c] = RAMP[stop][c] + (position - stop) * (RAMP[stop + 1][c] - RAMP[stop][c]);
  }
  return pictureUrl(pixels, [bands, columns, 3]);
}

export class Signal {
  readonly #rows: Dense;
  readonly #options: SignalOptions;
  readonly #length: number;
  readonly #width: number;
  readonly #bands: number;
  #blocks?: Extremes;
  #ranges?: readonly Range[];

  constructor(rows: Dense, options: SignalOptions = {}) {
    [this.#rows, this.#options] = [rows, options];
    [this.#length, this.#width] = [rows.shape[0], sizeOf(rows.shape.slice(1))];
    this.#bands = Math.min(this.#width, MOST_BANDS);
  }

  /** Rows [from, to) in at most about `columns` columns. Each keeps its extremes, so no spike is lost. */
  draw(from: number, to: number, columns: number): SignalDrawing {
    const { audio, rate, features } = this.#options;
    const layout = pictureLayout(this.#rows.shape.slice(1));
    const step = rowsPerColumn(to - from, layout ? columns / THUMBNAIL_SPACING : columns);
    const [start, end] = [Math.floor(from / step) * step, Math.min(this.#length, Math.ceil(to / step) * step)];
    const firsts = range(Math.ceil((end - start) / step)).map((column) => start + column * step);
    if (layout) {
      const frames = firsts
        .map((first) => first + (step >> 1))
        .filter((row) => row < end)
        .map((row) => ({ row, picture: thumbnailOf(cutFrame(this.#rows, row, row + 1).data, layout) }));
      return { kind: "thumbnails", aspect: layout.extents[1] / layout.extents[0], frames };
    }
    const span = { kind: "spectrogram", start, end: start + firsts.length * step } as const;
    if (audio && rate) {
      const picture = heatMap(this.#spectra(firsts, step, rate), this.#soundRanges(rate));
      return { ...span, picture, bands: ["0 Hz", `${+(rate / 2000).toPrecision(3)} kHz, mel`] };
    }
    const { least, most } = this.#extremes(start, end, step);
    const ranges = this.#channelRanges();
    const nameOf = (channel: number): string => features?.[channel] ?? `channel ${channel + 1}`;
    if (this.#width > MOST_LANES) {
      return { ...span, picture: heatMap(most, ranges), bands: [nameOf(0), nameOf(this.#width - 1)] };
    }
    const lanes = ranges.map((own, channel) => {
      const edges = [least, most].map((side) =>
        firsts.map((_, column) => {
          const value = side[column * this.#width + channel];
          return Number.isFinite(value) ? Math.round(LANE_LEVELS * shareOf(value, own)) : null;
        }),
      );
      return { name: nameOf(channel), low: own[0], high: own[1], edges };
    });
    const rows = firsts.map((first) => (first + Math.min(end, first + step)) / 2);
    return { kind: "lines", rows, lanes };
  }

  /** Rows [start, end) of sound in one channel, scaled so that the whole recording peaks at 1. */
  samples(start: number, end: number): Float32Array {
    const [{ data }, width] = [this.#rows, this.#width];
    const { least, most } = this.#extremes(0, this.#length, BLOCK * this.#length);
    const peak = Math.max(...most, ...least.map((value) => -value)) || 1;
    const samples = new Float32Array(end - start);
    for (let i = 0; i < samples.length * width; i++)
      samples[Math.floor(i / width)] += (data[start * width + i] || 0) / peak / width;
    return samples;
  }

  #extremes(start: number, end: number, step: number): Extremes {
    const rows = { least: this.#rows.data, most: this.#rows.data };
    if (step < BLOCK) return reduce(rows, this.#width, start, end, step);
    this.#blocks ??= reduce(rows, this.#width, 0, this.#length, BLOCK);
    return reduce(this.#blocks, this.#bands, start / BLOCK, Math.ceil(end / BLOCK), step / BLOCK);
  }

  /** A scale holds for the whole recording, so that a still stretch looks still however near the view is. */
  #channelRanges(): readonly Range[] {
    if (this.#ranges) return this.#ranges;
    const [bands, count] = [this.#bands, Math.min(this.#length, SAMPLED_ROWS)];
    const step = rowsPerColumn(this.#length, count);
    const { least, most } = this.#extremes(0, this.#length, step);
    const ranges = range(bands).map((band): Range => {
      const [lows, highs] = [least, most].map((side) =>
        side.filter((x, i) => i % bands === band && Number.isFinite(x)),
      );
      if (lows.length === 0) return [0, 0];
      const [low, high] = [quantile(lows, CLIPPED), quantile(highs, 1 - CLIPPED)];
      // A channel that is still but for a rare event needs its whole range.
      return low < high ? [low, high] : [quantile(lows, 0), highs[argmax(highs)]];
    });
    // The bands of a spectrum belong on one scale, and sensors with different units do not.
    const whole: Range = [Math.min(...ranges.map(([low]) => low)), Math.max(...ranges.map(([, high]) => high))];
    const areAlike = ranges.every(([low, high]) => low === high || 8 * (high - low) >= whole[1] - whole[0]);
    this.#ranges = this.#width > MOST_LANES && areAlike ? ranges.map(() => whole) : ranges;
    return this.#ranges;
  }

  /** A spectrum for each column. One that is longer than a window shows its loudest part, so no brief sound is lost. */
  #spectra(firsts: readonly number[], step: number, rate: number): Float32Array {
    const window = Math.min(this.#length, Math.ceil(SOUND_WINDOW_SECONDS * rate));
    const centreOf = (first: number): number => {
      if (step <= Math.max(window, BLOCK)) return first + step / 2;
      const { least, most } = this.#extremes(first, Math.min(this.#length, first + step), BLOCK);
      return first + BLOCK * (Math.floor(argmax(most.map((value, i) => value - least[i])) / this.#bands) + 0.5);
    };
    const [size, { data }] = [window * this.#width, this.#rows];
    const windows = new Float32Array(firsts.length * size);
    for (const [column, first] of firsts.entries()) {
      const at = this.#width * Math.max(0, Math.min(this.#length - window, Math.round(centreOf(first) - window / 2)));
      windows.set(data.subarray(at, at + size), column * size);
    }
    const rows = { data: windows, shape: [firsts.length * window, this.#width] };
    return windowSpectra(rows, window, window, firsts.length, rate).data as Float32Array;
  }

  #soundRanges(rate: number): readonly Range[] {
    if (this.#ranges) return this.#ranges;
    const step = rowsPerColumn(this.#length, 512);
    const firsts = range(Math.ceil(this.#length / step)).map((column) => column * step);
    const levels = this.#spectra(firsts, step, rate);
    const high = levels.filter(Number.isFinite).reduce((a, b) => Math.max(a, b), -Infinity);
    this.#ranges = range(levels.length / firsts.length).map(() => [high - SOUND_RANGE, high]);
    return this.#ranges;
  }
}
