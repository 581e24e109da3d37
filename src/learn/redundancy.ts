import { Random } from "../random.ts";

/** Each sample frame is paired with this many others. */
const PARTNERS = 2;

/**
 * How many times over the frames repeat their information: Σ Cᵢⱼ² / Σ Cᵢᵢ² for the features' covariance C. It is 1 for
 * uncorrelated features, and above 10 for handwritten digits. The numerator is E[(x · y)²] over pairs of frames.
 */
export function redundancyOf(frames: readonly Float32Array[]): number {
  // Neighbours in a trajectory are alike, and the pairs must be independent.
  const sample = new Random(0).shuffle([...frames]);
  const count = sample.length;
  const size = sample[0].length;
  const mean = new Float64Array(size);
  const square = new Float64Array(size);
  for (const frame of sample) {
    for (let i = 0; i < size; i++) {
      mean[i] += frame[i] / count;
      square[i] += (frame[i] * frame[i]) / count;
    }
  }
  const diagonal = square.reduce((total, x, i) => total + (x - mean[i] ** 2) ** 2, 0);
  let all = 0;
  for (let pair = 0; pair < PARTNERS * count; pair++) {
    const x = sample[pair % count];
    const y = sample[(pair + 1 + Math.floor(pair / count)) % count];
    let dot = 0;
    for (let i = 0; i < size; i++) dot += (x[i] - mean[i]) * (y[i] - mean[i]);
    all += (dot * dot) / (PARTNERS * count);
  }
  return all / diagonal || 1;
}
