/** Fits the Mahalanobis distance by which a frame can be unfamiliar though each of its features is in range. */
import type { Dense } from "../../arrays.ts";
import { Random } from "../../random.ts";
import { range } from "../../statistics.ts";
import { cholesky } from "./cholesky.ts";
import { type Matrix, product, stacked, transposed } from "./matrix.ts";
import { squaredLengths } from "./novelty.ts";
import { type Scaling, scale } from "./scaling.ts";

/** The covariance of wider frames would take too long to factor. */
const WIDEST = 1024;
/** Wider frames are measured along this many random whitened directions, which keep their lengths to about a tenth. */
const DIRECTIONS = 64;
/** Added to each scaled feature's variance, so that a direction in which the frames never moved is not infinitely narrow. */
const RIDGE = 0.1;
/** Every fourth block of frames is left out of the fit, so that the farthest is as far as a new frame may be. */
const HELD = { block: 16, every: 4 };

function scaledRows(sample: readonly Dense["data"][], scaling: Scaling): Matrix {
  return stacked(
    sample.map((frame) => scale(frame, scaling)),
    sample[0].length,
  );
}

/** Gives nothing unless each frame is one row of the scaling's features. */
export function fitWhitening(sample: readonly Dense["data"][], scaling: Scaling): Matrix | undefined {
  const width = sample[0].length;
  if (width !== scaling.offset.length || width > WIDEST) return undefined;
  const fitted = sample.filter((_, i) => Math.floor(i / HELD.block) % HELD.every < HELD.every - 1);
  const rows = scaledRows(fitted, scaling);
  const moments = Float64Array.from(product(transposed(rows), rows).data).map((x) => x / fitted.length);
  for (let i = 0; i < width; i++) moments[i * width + i] += RIDGE;
  const { backSubstitute } = cholesky(moments, width);
  const random = new Random(0);
  const columns = range(Math.min(width, DIRECTIONS)).map((k) => {
    const direction = new Float64Array(width).map((_, i) => (width > DIRECTIONS ? random.normal() : Number(i === k)));
    return Float32Array.from(backSubstitute(direction));
  });
  return shrunkToHold(transposed(stacked(columns, width)), sample, scaling);
}

/** A whitening under which no frame of the sample is longer than 1. Gives nothing if rounding has spoilt it. */
export function shrunkToHold(
  whitening: Matrix,
  sample: readonly Dense["data"][],
  scaling: Scaling,
): Matrix | undefined {
  const lengths = squaredLengths(scaledRows(sample, scaling), whitening);
  const longest = Math.sqrt(lengths.reduce((most, one) => Math.max(most, one), 1));
  return Number.isFinite(longest) ? { ...whitening, data: whitening.data.map((x) => x / longest) } : undefined;
}
