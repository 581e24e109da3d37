/** Weak claims leave most frames open, so a network can meet them by memorising. These settings hold the MLP back. */
import { add, mul, sqrt, square, sum, type Tensor } from "../../autodiff/index.ts";
import { Random } from "../../random.ts";
import { FEW_FEATURES } from "../model/architecture.ts";

export interface Regularisation {
  /** The shares of the inputs and of the hidden units that are hidden in training. */
  readonly inputDropout: number;
  readonly hiddenDropout: number;
  /** The cost of using a feature, before it is divided by the root of the number of trajectories. */
  readonly selection: number;
}

const SELECTION = 0.7;
/** Features are noisy when the share of them that is not 0, over their redundancy, is at least this. */
const LEAST_NOISE = 0.3;

/**
 * Hiding features is safe as far as others repeat what is hidden, so few features get none. Many dense and uncorrelated
 * ones tell each frame from every other, so they are both hidden and selected. Sparse ones show too seldom for either.
 */
export function regularisationOf(sample: readonly Float32Array[]): Regularisation {
  const size = sample[0].length;
  if (size <= FEW_FEATURES) return { inputDropout: 0, hiddenDropout: 0.1, selection: 0 };
  const redundancy = Math.max(1, redundancyOf(sample));
  const noise = densityOf(sample) / redundancy;
  const isNoisy = noise >= LEAST_NOISE;
  const share = isNoisy ? size / 192 : Math.min(Math.max(0.4, (redundancy - 1) / 6), size / 256);
  return {
    inputDropout: Math.floor(Math.min(share, 1) * 5) / 10,
    hiddenDropout: 0.3,
    selection: isNoisy ? SELECTION * noise : 0,
  };
}

/** The group lasso (Yuan and Lin, 2006) on weights [features, units], which turns useless features off altogether. */
export function selectionPenalty(weights: Tensor, strength: number, trajectories: number): Tensor {
  return mul(sum(sqrt(add(sum(square(weights), 1), 1e-6))), strength / Math.sqrt(trajectories));
}

function densityOf(sample: readonly Float32Array[]): number {
  let nonzero = 0;
  for (const frame of sample) for (let i = 0; i < frame.length; i++) if (frame[i] !== 0) nonzero++;
  return nonzero / (sample.length * sample[0].length);
}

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
