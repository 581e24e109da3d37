/** A Gaussian for each symbol, over each step's own features. Unlike a classifier, it pins a boundary to where they change. */
import { meanOf, sumOf } from "../../statistics.ts";
import { cholesky, type Factored } from "../features/cholesky.ts";
import { type Matrix, product, transposed } from "../features/matrix.ts";
import type { Affine } from "../model/decoder.ts";
import { pickRows } from "./sequences.ts";

/** "shared": one full covariance for all symbols. "own": a diagonal one for each. */
export type Covariance = "shared" | "own";

/** Added to each variance, as a share of the features' mean variance. */
const RIDGE = 0.03;
/** Smaller posteriors are left out of the sums. */
const NEGLIGIBLE = 1e-3;
/** A symbol's own variances are smoothed by this many imagined steps of the whole data set's. */
const IMAGINED_STEPS = 4;

export class Gaussians {
  readonly #count: number;
  readonly #covered: Int32Array;
  /** The steps, less the mean of the covered ones, and their squares. */
  readonly #steps: Matrix;
  #squares?: Matrix;
  readonly #mean: Float64Array;
  /** [width, width]: the covariance of the covered steps. */
  readonly #covariance: Float32Array;
  readonly #ridge: number;

  /** It is fitted to the `covered` steps, and scores them all. */
  constructor({ data, shape }: Matrix, covered: Int32Array, symbolCount: number) {
    const [, width] = shape;
    [this.#count, this.#covered] = [symbolCount, covered];
    const mean = new Float64Array(width);
    for (const t of covered) for (let i = 0; i < width; i++) mean[i] += data[t * width + i] / covered.length;
    this.#mean = mean;
    const centred = new Float32Array(data.length);
    for (let at = 0; at < data.length; at += width)
      for (let i = 0; i < width; i++) centred[at + i] = data[at + i] - mean[i];
    this.#steps = { data: centred, shape };
    const own = { data: pickRows(centred, width, covered), shape: [covered.length, width] };
    this.#covariance = product(transposed(own), own).data.map((x) => x / covered.length);
    this.#ridge = (RIDGE * sumOf(mean.map((_, i) => this.#covariance[i * width + i]))) / width || 1;
  }

  /** Fits to `posteriors` [steps, symbols], and gives log densities of that shape, up to a constant for each step. */
  scores(posteriors: Float32Array, covariance: Covariance): Float32Array {
    const [count, [, width]] = [this.#count, this.#steps.shape];
    const { sizes, means } = this.#meansOf(this.#steps, posteriors);
    const { linear, constants } =
      covariance === "shared"
        ? this.#shared(sizes, means)
        : { linear: this.#zeros(), constants: new Float64Array(count) };
    let quadratic: Float32Array | undefined;
    if (covariance === "own") {
      this.#squares ??= { data: this.#steps.data.map((x) => x * x), shape: this.#steps.shape };
      const [squares, precisions] = [this.#meansOf(this.#squares, posteriors).means, this.#zeros()];
      for (const [k, mean] of means.entries()) {
        for (let i = 0; i < width; i++) {
          const spread = sizes[k] * (squares[k][i] - mean[i] ** 2) + IMAGINED_STEPS * this.#covariance[i * width + i];
          const variance = spread / (sizes[k] + IMAGINED_STEPS) + this.#ridge;
          linear.data[i * count + k] = mean[i] / variance;
          precisions.data[i * count + k] = -0.5 / variance;
          constants[k] -= 0.5 * (mean[i] ** 2 / variance + Math.log(variance));
        }
      }
      quadratic = product(this.#squares, precisions).data;
    }
    const scores = product(this.#steps, linear).data;
    for (let at = 0; at < scores.length; at += count) for (let k = 0; k < count; k++) scores[at + k] += constants[k];
    if (quadratic) for (let i = 0; i < scores.length; i++) scores[i] += quadratic[i];
    return scores;
  }

  /** Fisher's linear discriminant: the logits of the symbols under the shared covariance, from the steps as they were given. */
  discriminant(posteriors: Float32Array): Affine {
    const { sizes, means } = this.#meansOf(this.#steps, posteriors);
    const { linear, constants } = this.#shared(sizes, means);
    const count = this.#count;
    const bias = Float32Array.from(
      constants,
      (constant, k) =>
        constant + Math.log(sizes[k] + 1) - sumOf(this.#mean.map((x, i) => x * linear.data[i * count + k])),
    );
    return { weights: linear, bias: { data: bias, shape: [count] } };
  }

  /** Each step's squared distance from the mean of all, in deviations above the usual one. */
  surprises(): Float64Array {
    const {
      data,
      shape: [count, width],
    } = this.#steps;
    const distances = new Float64Array(count);
    for (let i = 0; i < width; i++) {
      const precision = 1 / (this.#covariance[i * width + i] + this.#ridge);
      for (let t = 0; t < count; t++) distances[t] += precision * data[t * width + i] ** 2;
    }
    const mean = meanOf(distances);
    const deviation = Math.sqrt(meanOf(distances.map((distance) => (distance - mean) ** 2))) || 1;
    return distances.map((distance) => (distance - mean) / deviation);
  }

  /** The mean log density of a step under the shared covariance, up to a constant, if each had the given symbol. */
  fit(symbols: Int32Array): number {
    const posteriors = new Float32Array(symbols.length * this.#count);
    for (const t of this.#covered) posteriors[t * this.#count + symbols[t]] = 1;
    const { sizes, means } = this.#meansOf(this.#steps, posteriors);
    return -0.5 * this.#within(sizes, means).logDeterminant;
  }

  #zeros(): Matrix {
    const shape = [this.#steps.shape[1], this.#count];
    return { data: new Float32Array(shape[0] * shape[1]), shape };
  }

  /** Under the shared covariance, the log densities differ only by a linear function of the step. */
  #shared(sizes: Float64Array, means: readonly Float64Array[]): { linear: Matrix; constants: Float64Array } {
    const [count, linear, constants] = [this.#count, this.#zeros(), new Float64Array(this.#count)];
    const { solve } = this.#within(sizes, means);
    for (const [k, mean] of means.entries()) {
      for (const [i, slope] of solve(mean.slice()).entries()) {
        linear.data[i * count + k] = slope;
        constants[k] -= 0.5 * slope * mean[i];
      }
    }
    return { linear, constants };
  }

  /** One imagined step at the mean of all keeps a symbol without steps defined. */
  #meansOf(
    { data, shape: [, width] }: Matrix,
    posteriors: Float32Array,
  ): { sizes: Float64Array; means: Float64Array[] } {
    const count = this.#count;
    const [sizes, sums] = [new Float64Array(count), new Float64Array(count * width)];
    for (const t of this.#covered) {
      for (let k = 0; k < count; k++) {
        const weight = posteriors[t * count + k];
        if (weight < NEGLIGIBLE) continue;
        sizes[k] += weight;
        for (let i = 0; i < width; i++) sums[k * width + i] += weight * data[t * width + i];
      }
    }
    const means = Array.from(sizes, (size, k) => sums.slice(k * width, (k + 1) * width).map((sum) => sum / (size + 1)));
    return { sizes, means };
  }

  /** The covariance within the symbols is the whole one, less that between their means. */
  #within(sizes: Float64Array, means: readonly Float64Array[]): Factored {
    const [, width] = this.#steps.shape;
    const within = Float64Array.from(this.#covariance);
    for (const [k, mean] of means.entries()) {
      for (let i = 0; i < width; i++) {
        const weighted = (sizes[k] * mean[i]) / this.#covered.length;
        for (let j = 0; j <= i; j++) within[i * width + j] -= weighted * mean[j];
      }
    }
    for (let i = 0; i < width; i++) within[i * width + i] += this.#ridge;
    return cholesky(within, width);
  }
}
