import type { Dense } from "../../arrays.ts";
import { familiarity, type Ranges } from "../features/novelty.ts";
import type { Decoding } from "./decode.ts";
import type { Run } from "./runs.ts";

/** Platt scaling: a decoded step is right with the probability σ(slope × logit(p) + intercept). */
export interface Calibration {
  readonly slope: number;
  readonly intercept: number;
}

/** What a model knows about when to trust itself. Models of format version 1 have neither. */
export interface Trust {
  readonly calibration?: Calibration;
  readonly ranges?: Ranges;
}

/** Log odds beyond this say nothing more. */
const SUREST = 8;
/** The familiarity of a run is that of at most this many of its frames. */
const SAMPLED_FRAMES = 32;

export function logOdds(probability: number): number {
  return Math.max(-SUREST, Math.min(SUREST, Math.log(probability / Math.max(0, 1 - probability))));
}

export function calibrated({ slope, intercept }: Calibration, probability: number): number {
  return 1 / (1 + Math.exp(-slope * logOdds(probability) - intercept));
}

/** Gives the share of a run's frames that are expected to have its symbol. */
export function confidenceIn({ calibration, ranges }: Trust, decoding: Decoding, frames: Dense): (run: Run) => number {
  const { symbols, pool, probabilities } = decoding;
  const [count] = frames.shape;
  const size = frames.data.length / count;
  const room = new Float32Array(size);
  return ({ start, end, symbol }) => {
    let total = 0;
    for (let step = start; step < end; step++) {
      const probability = probabilities[step * symbols.length + symbol];
      total += calibration ? calibrated(calibration, probability) : probability;
    }
    if (!ranges) return total / (end - start);
    const length = Math.min(count, end * pool) - start * pool;
    const samples = Math.min(length, SAMPLED_FRAMES);
    let familiar = 0;
    for (let i = 0; i < samples; i++) {
      const frame = start * pool + Math.floor(((i + 0.5) * length) / samples);
      familiar += familiarity(ranges, frames.data.subarray(frame * size, (frame + 1) * size), room);
    }
    return (total / (end - start)) * (familiar / samples);
  };
}
