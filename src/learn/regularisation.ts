/** Weak claims leave most frames open, so a network can meet them by memorising. These settings hold the MLP back. */
import { add, mul, sqrt, square, sum, type Tensor } from "../autodiff/index.ts";
import { Random } from "../random.ts";

export interface Regularisation {
  /** The shares of the inputs and of the hidden units that are hidden in training. */
  readonly inputDropout: number;
  readonly hiddenDropout: number;
  /** The cost of using a feature, before it is divided by the root of the number of trajectories. */
  readonly selection: number;
}

/** Up to this many features leave little to memorise, and their classes need finer boundaries. */
export const FEW_FEATURES = 8;
const SELECTION = 0.4;
/** Features so correlated or so sparse that the penalty would be weaker than this do better without it. */
const LEAST_SELECTION = 0.12;

/**
 * Hiding features is safe only as far as others repeat what is hidden, so uncorrelated features get less and few features
 * none. Those are selected instead, unless they are sparse, when each shows too seldom to pay its way.
 */
export function regularisationOf(sample: readonly Float32Array[]): Regularisation {
  const size = sample[0].length;
  const redundancy = Math.max(1, redundancyOf(sample));
  const share = Math.min(1, Math.max(0.4, (redundancy - 1) / 6), size / 256);
  const selection = size > FEW_FEATURES ? (SELECTION * densityOf(sample)) / redundancy : 0;
  return {
    inputDropout: Math.floor(share * 5) / 10,
    hiddenDropout: size > FEW_FEATURES ? 0.3 : 0.1,
    selection: selection >= LEAST_SELECTION ? selection : 0,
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
