import type { Dense } from "../arrays.ts";

/** A feature that rests at one value this often is measured from that value, which keeps sparse data sparse. */
const RESTING_SHARE = 0.1;
/** Scaled values are cut off here, so that one wild reading, or a feature barely seen in training, cannot take over. */
const LARGEST = 16;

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

function spreadOf(values: Float64Array): Spread {
  let [least, total, zeros, lowest] = [Infinity, 0, 0, 0];
  for (let i = 0; i < values.length; i++) {
    const x = values[i];
    total += x / values.length;
    if (x === 0) zeros++;
    if (x < least) {
      least = x;
      lowest = 0;
    }
    if (x === least) lowest++;
  }
  const rests = Math.max(zeros, lowest) >= RESTING_SHARE * values.length;
  const offset = rests ? (zeros >= lowest ? 0 : least) : total;
  let [distance, away] = [0, 0];
  for (let i = 0; i < values.length; i++) {
    distance += Math.abs(values[i] - offset);
    if (values[i] !== offset) away++;
  }
  return { offset, distance: away && distance / away };
}

/** Fits `width` features to sample frames, each a whole number of rows of that width. Their mean square becomes 1. */
export function fitScaling(sample: readonly ArrayLike<number>[], width: number): Scaling {
  const column = new Float64Array((sample.length * sample[0].length) / width);
  const read = (feature: number): Float64Array => {
    let filled = 0;
    for (const frame of sample) for (let i = feature; i < frame.length; i += width) column[filled++] = frame[i];
    return column;
  };
  let squares = 0;
  const spreads = Array.from({ length: width }, (_, feature) => {
    const { offset, distance } = spreadOf(read(feature));
    if (distance)
      for (let i = 0; i < column.length; i++) squares += Math.min(((column[i] - offset) / distance) ** 2, 9);
    return { offset, distance };
  });
  const gain = Math.min(Math.sqrt((column.length * width) / squares), LARGEST / 4);
  // A feature that is constant in the sample may still vary outside it, most likely as the others do.
  const seen = Float64Array.from(spreads, ({ distance }) => distance).filter(Boolean);
  const usual = seen.sort()[seen.length >> 1] ?? 1;
  return {
    offset: Float64Array.from(spreads, ({ offset }) => offset),
    factor: Float64Array.from(spreads, ({ distance }) => gain / (distance || usual)),
  };
}

export function scale(data: Dense["data"], scaling?: Scaling): Float32Array {
  if (!scaling) return new Float32Array(data);
  const { offset, factor } = scaling;
  const scaled = new Float32Array(data.length);
  const width = offset.length;
  for (let row = 0; row < data.length; row += width) {
    for (let i = 0; i < width; i++) {
      const x = (data[row + i] - offset[i]) * factor[i];
      scaled[row + i] = x;
      if (x * x > LARGEST ** 2) scaled[row + i] = Math.sign(x) * LARGEST;
    }
  }
  return scaled;
}
