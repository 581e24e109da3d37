import type { Dense } from "../../arrays.ts";
import { standardise } from "../../kernels/wasm/standardise.ts";

/** A feature that rests at one value this often is measured from that value, which keeps sparse data sparse. */
const RESTING_SHARE = 0.1;
/** Outliers lie this many mean distances away. Events that fill a hundredth of the frames or more never do. */
const OUTLYING = 50;
/**
 * Scaled values grow as a logarithm from the knee, and are cut off at the largest. So one wild reading, or a feature
 * barely seen in training, cannot take over, and yet rare events of different sizes stay apart.
 */
export const KNEE = 6;
export const LARGEST = 16;
const MOST_GAIN = 4;

/** Makes the features' units irrelevant: (x − offset) × factor, with the two repeating along each frame. */
export interface Scaling {
  readonly offset: Float64Array;
  readonly factor: Float64Array;
}

interface Spread {
  readonly offset: number;
  /** The mean distance from the offset, of the values that are not at it. 0 for a constant feature. */
  readonly distance: number;
}

/** The least of sign × value, as a value, and how often it occurs. */
function extremeOf(values: Float64Array, sign: number): [extreme: number, count: number] {
  let extreme = values[0];
  let count = 0;
  for (let i = 0; i < values.length; i++) {
    if (sign * values[i] < sign * extreme) {
      extreme = values[i];
      count = 0;
    }
    if (values[i] === extreme) count++;
  }
  return [extreme, count];
}

function spreadFrom(values: Float64Array, offset: number): Spread {
  let total = 0;
  let away = 0;
  for (let i = 0; i < values.length; i++) {
    total += Math.abs(values[i] - offset);
    away += values[i] === offset ? 0 : 1;
  }
  return { offset, distance: away && total / away };
}

/** The mean of the values other than `skipped`, and their mean distance from it. */
function centreOf(values: Float64Array, skipped = Number.NaN): Spread {
  let total = 0;
  let count = 0;
  for (let i = 0; i < values.length; i++) {
    if (values[i] === skipped) continue;
    total += values[i];
    count++;
  }
  const offset = total / count;
  total = 0;
  for (let i = 0; i < values.length; i++) if (values[i] !== skipped) total += Math.abs(values[i] - offset);
  return { offset, distance: total / count };
}

/** Leaves out glitches, and codes such as −9999 or a barometer's 0, beside which all real readings look the same. */
function spreadOf(values: Float64Array, rounds = 4): Spread {
  const ends = [extremeOf(values, 1), extremeOf(values, -1)];
  const [[least, lowest], [most]] = ends;
  if (least === most) return { offset: least, distance: 0 };
  for (const [code, count] of rounds ? ends : []) {
    if (count < 2 || 3 * count > values.length) continue;
    const { offset, distance } = centreOf(values, code);
    // Among a few levels, rather than a continuum, the farthest is just one more.
    if (Math.abs(code - offset) > OUTLYING * distance && new Set(values).size > 8) {
      return spreadOf(
        values.filter((x) => x !== code),
        rounds - 1,
      );
    }
  }
  let zeros = least === 0 ? lowest : 0;
  if (least < 0) for (let i = 0; i < values.length; i++) zeros += values[i] === 0 ? 1 : 0;
  const rests = Math.max(zeros, lowest) >= RESTING_SHARE * values.length;
  const spread = rests ? spreadFrom(values, zeros >= lowest ? 0 : least) : centreOf(values);
  const isUsual = (x: number): boolean => Math.abs(x - spread.offset) <= OUTLYING * spread.distance;
  return rounds && !(isUsual(least) && isUsual(most)) ? spreadOf(values.filter(isUsual), rounds - 1) : spread;
}

/** Fits `width` features to sample frames, each a whole number of rows of that width. Their mean square becomes 1. */
export function fitScaling(sample: readonly ArrayLike<number>[], width: number): Scaling {
  const all = new Float64Array(sample.length * sample[0].length);
  for (const [i, frame] of sample.entries()) all.set(frame, i * frame.length);
  const column = new Float64Array(all.length / width);
  let squares = 0;
  const spreads = Array.from({ length: width }, (_, feature) => {
    for (let i = 0; i < column.length; i++) column[i] = all[i * width + feature];
    const spread = spreadOf(column);
    if (spread.distance) squares += squaresOf(column, spread);
    return spread;
  });
  const gain = Math.min(Math.sqrt(all.length / squares), MOST_GAIN);
  // A feature that is constant in the sample may still vary outside it, most likely as the others do.
  const seen = Float64Array.from(spreads, ({ distance }) => distance).filter(Boolean);
  const usual = seen.sort()[seen.length >> 1] ?? 1;
  return {
    offset: Float64Array.from(spreads, ({ offset }) => offset),
    factor: Float64Array.from(spreads, ({ distance }) => Math.min(gain / (distance || usual), Number.MAX_VALUE)),
  };
}

function squaresOf(values: Float64Array, { offset, distance }: Spread): number {
  let total = 0;
  for (let i = 0; i < values.length; i++) {
    const x = (values[i] - offset) / distance;
    total += Math.min(x * x, 9);
  }
  return total;
}

export function scale(
  data: Dense["data"],
  scaling?: Scaling,
  scaled: Float32Array = new Float32Array(data.length),
): Float32Array {
  if (!scaling) scaled.set(data);
  else standardise(data, { offset: scaling.offset, factor: scaling.factor, knee: KNEE, largest: LARGEST }, scaled);
  return scaled;
}
