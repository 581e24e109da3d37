/** How far a frame lies outside all that was seen in training. */
import type { Dense } from "../../arrays.ts";
import { type Matrix, product } from "./matrix.ts";
import { fitScaling, type Scaling, scale } from "./scaling.ts";

/** The least and the most of each feature in a sample of the training frames, after `scaling`. */
export interface Ranges {
  readonly scaling: Scaling;
  readonly least: Float32Array;
  readonly most: Float32Array;
  /** [features, directions]: it takes each scaled frame of that sample to a length of at most 1. */
  readonly whitening?: Matrix;
}

/** New recordings stray a little beyond any sample. The unit is a feature's usual distance from its centre. */
const MARGIN = 1;

/** `width` features repeat along each frame. `scaling` is fitted here unless the model has one. */
export function fitRanges(
  sample: readonly Dense["data"][],
  width: number,
  scaling = fitScaling(sample, width),
): Ranges {
  const [least, most] = [Infinity, -Infinity].map((bound) => new Float32Array(width).fill(bound));
  const scaled = new Float32Array(sample[0].length);
  for (const frame of sample) {
    scale(frame, scaling, scaled);
    for (let i = 0, feature = 0; i < scaled.length; i++, feature = feature + 1 === width ? 0 : feature + 1) {
      if (scaled[i] < least[feature]) least[feature] = scaled[i];
      if (scaled[i] > most[feature]) most[feature] = scaled[i];
    }
  }
  return { scaling, least, most };
}

export function squaredLengths(rows: Matrix, whitening: Matrix): Float32Array {
  const { data, shape } = product(rows, whitening, true);
  const lengths = new Float32Array(shape[0]);
  for (let t = 0, at = 0; t < shape[0]; t++) for (let k = 0; k < shape[1]; k++) lengths[t] += data[at++] ** 2;
  return lengths;
}

/** 1 for a frame within the ranges, falling to 0 with the mean square of its features' distances beyond them. */
export function familiarity({ scaling, least, most }: Ranges, frame: Dense["data"], room: Float32Array): number {
  const scaled = scale(frame, scaling, room);
  let total = 0;
  for (let i = 0, feature = 0; i < scaled.length; i++, feature = feature + 1 === least.length ? 0 : feature + 1) {
    const beyond = Math.max(least[feature] - scaled[i], scaled[i] - most[feature]) - MARGIN;
    if (beyond > 0) total += beyond * beyond;
  }
  return Math.exp(-total / scaled.length);
}
