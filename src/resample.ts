import { type Dense, floats, sizeOf } from "./arrays.ts";
import { TempogradError } from "./errors.ts";
import { checkNumber } from "./options.ts";

/** The filter's reach on each side, in periods of the lower rate. With the next two, it stops 80 dB at that rate's Nyquist frequency. */
const REACH = 32;
const KAISER_BETA = 8;
/** The middle of the filter's slope, as a share of the Nyquist frequency. It is flat up to 0.84. */
const CUTOFF = 0.92;
/** An output's position between two inputs is rounded to one part in this many of the lower rate's period. */
const FINEST_PHASE = 8192;
const MOST_NUMBERS = 2 ** 29;

/** The modified Bessel function I₀, by its power series. */
function bessel(x: number): number {
  let sum = 1;
  for (let k = 1, term = 1; term > 1e-10 * sum; k++) {
    term *= (x / (2 * k)) ** 2;
    sum += term;
  }
  return sum;
}

/** The weights of inputs 1 − reach to reach, for an output at `phase` past input 0. They sum to 1. */
function filterAt(phase: number, reach: number, scale: number): Float64Array {
  const weights = new Float64Array(2 * reach).map((_, k) => {
    const distance = (k + 1 - reach - phase) * scale;
    const angle = Math.PI * CUTOFF * distance;
    if (Math.abs(distance) >= REACH) return 0;
    return (angle === 0 ? 1 : Math.sin(angle) / angle) * bessel(KAISER_BETA * Math.sqrt(1 - (distance / REACH) ** 2));
  });
  const total = weights.reduce((sum, weight) => sum + weight);
  return weights.map((weight) => weight / total);
}

/** Replaces each run of NaN by a straight line, or at an end by the nearest value. */
function bridge(signal: Float64Array): void {
  for (let start = 0; start < signal.length; start++) {
    if (!Number.isNaN(signal[start])) continue;
    let end = start;
    while (Number.isNaN(signal[end])) end++;
    const [before, after] = [signal[start - 1] ?? signal[end], signal[end] ?? signal[start - 1]];
    for (let i = start; i < end; i++) signal[i] = before + ((after - before) * (i - start + 1)) / (end - start + 1);
    start = end;
  }
}

/** The filter is a Kaiser-windowed sinc, so a sharp step rings a little. Both series start at time 0. */
export class Resampler {
  readonly from: number;
  readonly to: number;
  /** An output depends on this many inputs on each side. */
  readonly reach: number;
  readonly #scale: number;
  readonly #filters: (Float64Array | undefined)[];

  constructor(from: number, to: number) {
    for (const rate of [from, to]) checkNumber("rate", rate, "a positive number of rows a second", (x) => x > 0);
    [this.from, this.to, this.#scale] = [from, to, Math.min(1, to / from)];
    this.reach = Math.ceil(REACH / this.#scale);
    this.#filters = new Array(Math.ceil(FINEST_PHASE * this.#scale) + 1);
  }

  /** The number of outputs for so many inputs. */
  count(length: number): number {
    return length && Math.max(1, Math.round((length * this.to) / this.from));
  }

  /** The outputs [start, end), from the inputs that begin with number `offset`. */
  part(rows: Dense, offset: number, start: number, end: number): Dense {
    const { from, to, reach } = this;
    const [length, ...rowShape] = rows.shape;
    const [width, count] = [sizeOf(rowShape), end - start];
    if (Math.max(count * width, 8 * reach) > MOST_NUMBERS) {
      const cause = `Resampling ${length} rows from ${from} Hz to ${to} Hz needs over ${MOST_NUMBERS} numbers`;
      throw new TempogradError("limit", `${cause}. Check both rates, or split the recording.`);
    }
    const filters = this.#filters;
    const phases = filters.length - 1;
    const data = floats(rows.data instanceof Float64Array ? "f64" : "f32", count * width);
    const signal = new Float64Array(length + 2 * reach);
    for (let channel = 0; channel < width; channel++) {
      for (let i = 0; i < length; i++) signal[reach + i] = rows.data[i * width + channel];
      signal.fill(signal[reach], 0, reach).fill(signal[reach + length - 1], reach + length);
      bridge(signal);
      for (let j = 0; j < count; j++) {
        const position = ((start + j) * from) / to - offset;
        const before = Math.floor(position);
        const phase = Math.round((position - before) * phases);
        filters[phase] ??= filterAt(phase / phases, reach, this.#scale);
        const nearest = rows.data[Math.min(length - 1, Math.round(position)) * width + channel];
        data[j * width + channel] = Number.isNaN(nearest) ? nearest : dot(filters[phase], signal, before + 1);
      }
    }
    return { data, shape: [count, ...rowShape] };
  }
}

/**
 * Rows at `from` a second, as round(rows × to / from) rows at `to` a second. The ends are held, and an output is NaN
 * where its nearest input is.
 */
export function resample(rows: Dense, from: number, to: number): Dense {
  const resampler = new Resampler(from, to);
  const [length] = rows.shape;
  return from === to || length === 0 ? rows : resampler.part(rows, 0, 0, resampler.count(length));
}

/** Two sums, since a filter's length is even and one chain of additions would wait on itself. */
function dot(weights: Float64Array, signal: Float64Array, start: number): number {
  let even = 0;
  let odd = 0;
  for (let k = 0; k < weights.length; k += 2) {
    even += weights[k] * signal[start + k];
    odd += weights[k + 1] * signal[start + k + 1];
  }
  return even + odd;
}
