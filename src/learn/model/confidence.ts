import type { Dense } from "../../arrays.ts";
import { familiarity, type Ranges, squaredLengths } from "../features/novelty.ts";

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

export function logOdds(probability: number): number {
  return Math.max(-SUREST, Math.min(SUREST, Math.log(probability / Math.max(0, 1 - probability))));
}

export function calibrated({ slope, intercept }: Calibration, probability: number): number {
  return 1 / (1 + Math.exp(-slope * logOdds(probability) - intercept));
}

/** The familiarity of each step that begins among these frames, judged by its first. `before` frames came earlier. */
export function familiaritiesOf(
  { ranges }: Trust,
  frames: Dense["data"],
  size: number,
  pool: number,
  before = 0,
): Float32Array {
  const first = (pool - (before % pool)) % pool;
  const all = new Float32Array(Math.max(0, Math.ceil((frames.length / size - first) / pool))).fill(1);
  if (!ranges || all.length === 0) return all;
  const { whitening } = ranges;
  const data = new Float32Array((whitening ? all.length : 1) * size);
  for (let i = 0, at = first * size; i < all.length; i++, at += pool * size) {
    const room = whitening ? data.subarray(i * size, (i + 1) * size) : data;
    all[i] = familiarity(ranges, frames.subarray(at, at + size), room);
  }
  if (!whitening) return all;
  const lengths = squaredLengths({ data, shape: [all.length, size] }, whitening);
  return all.map((within, i) => Math.min(within, Math.exp(1 - lengths[i])));
}

/** Adds up a run's steps, to give the share of them that are expected to have its symbol. */
export class Tally {
  readonly #calibration?: Calibration;
  #steps = 0;
  #right = 0;
  #familiar = 0;

  constructor(calibration?: Calibration) {
    this.#calibration = calibration;
  }

  get confidence(): number {
    return (this.#right / this.#steps) * (this.#familiar / this.#steps);
  }

  add(probability: number, familiarity: number): void {
    this.#steps++;
    this.#right += this.#calibration ? calibrated(this.#calibration, probability) : probability;
    this.#familiar += familiarity;
  }

  copy(): Tally {
    const copy = new Tally(this.#calibration);
    [copy.#steps, copy.#right, copy.#familiar] = [this.#steps, this.#right, this.#familiar];
    return copy;
  }
}
