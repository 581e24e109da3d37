/**
 * One matrix chain with an exponent for each state, so that nothing underflows or overflows before the result does. It
 * is the reference's matrix chain, and WebAssembly's for the chains that plain floats cannot carry.
 */
import type { FloatArray } from "../arrays.ts";
import type { MatrixChainShape, OperandsWithEmissions as Operands } from "./backend.ts";

/** A wide number is mantissa × BASE^level, where the mantissa is 0 or lies between 1 / √BASE and √BASE. */
const BASE = 2 ** 256;
const ROOT = 2 ** 128;
const LEVEL_OF_ZERO = -(2 ** 29);
/** The weight of a term by how many levels it lies below the highest in its sum. */
const ALIGNMENTS = Float64Array.of(1, 1 / BASE, 1 / BASE ** 2, 0);
/** BASE^(level / 2), for the levels from −FARTHEST to FARTHEST. Beyond them, any float is 0 or infinite. */
const FARTHEST = 7;
const HALF_POWERS = Float64Array.from({ length: 2 * FARTHEST + 1 }, (_, i) => ROOT ** (i - FARTHEST));

const halfPower = (level: number): number => HALF_POWERS[Math.max(-FARTHEST, Math.min(FARTHEST, level)) + FARTHEST];
const narrow = (mantissa: number, level: number): number => mantissa * halfPower(level) * halfPower(level);

class WideArray {
  readonly mantissas: Float64Array;
  readonly levels: Int32Array;

  constructor(length: number) {
    this.mantissas = new Float64Array(length);
    this.levels = new Int32Array(length);
  }

  set(index: number, value: number, shift = 0): void {
    let mantissa = value;
    let level = value === 0 ? LEVEL_OF_ZERO : shift;
    if (value !== 0 && Number.isFinite(value)) {
      for (; Math.abs(mantissa) > ROOT; level++) mantissa /= BASE;
      for (; Math.abs(mantissa) < 1 / ROOT; level--) mantissa *= BASE;
    }
    this.mantissas[index] = mantissa;
    this.levels[index] = level;
  }

  /** Sets the entries from `at` to those of `x` from `xAt`, each times its own of `factors`. */
  setProducts(at: number, x: WideArray, xAt: number, factors: FloatArray): void {
    for (let i = 0; i < factors.length; i++) {
      const mantissa = x.mantissas[xAt + i];
      const level = x.levels[xAt + i];
      this.set(at + i, factors[i]);
      this.set(at + i, mantissa * this.mantissas[at + i], level + this.levels[at + i]);
    }
  }
}

/** The entries of a matrix that are not 0, line by line. Chains that need wide numbers mostly have sparse matrices. */
class SparseMatrix {
  /** Where each line's entries end, and the place of each entry in its line. */
  readonly #ends: Int32Array;
  readonly #places: Int32Array;
  readonly #entries: WideArray;
  readonly #sums: WideArray;

  constructor(size: number) {
    this.#ends = new Int32Array(size);
    this.#places = new Int32Array(size * size);
    this.#entries = new WideArray(size * size);
    this.#sums = new WideArray(size);
  }

  /** Loads a square matrix, or a single row. */
  load(matrix: FloatArray, lines: "rows" | "columns"): this {
    const size = this.#ends.length;
    const [down, across] = lines === "rows" ? [size, 1] : [1, size];
    for (let line = 0, count = 0; line < size; line++) {
      for (let place = 0; place < size && line * size < matrix.length; place++) {
        const entry = matrix[line * down + place * across];
        if (entry === 0) continue;
        this.#places[count] = place;
        this.#entries.set(count++, entry);
      }
      this.#ends[line] = count;
    }
    return this;
  }

  /** Each line's dot product with the vector that begins at `at`. The next call overwrites the result. */
  times(x: WideArray, at: number): WideArray {
    const [ends, places, { mantissas, levels }] = [this.#ends, this.#places, this.#entries];
    for (let line = 0, e = 0; line < ends.length; line++) {
      let sum = 0;
      let highest = 2 * LEVEL_OF_ZERO;
      for (const end = ends[line]; e < end; e++) {
        const term = x.mantissas[at + places[e]] * mantissas[e];
        const level = x.levels[at + places[e]] + levels[e];
        if (level > highest) {
          sum = sum * ALIGNMENTS[Math.min(level - highest, 3)] + term;
          highest = level;
        } else sum += term * ALIGNMENTS[Math.min(highest - level, 3)];
      }
      this.#sums.set(line, sum, highest);
    }
    return this.#sums;
  }
}

/** Adds the outer product of the vector at `at` in `x` with `y` to the matrix that begins at `first` in `sums`. */
function addOuterProduct(sums: Float64Array, first: number, x: WideArray, at: number, y: WideArray): void {
  const { mantissas, levels } = y;
  const size = mantissas.length;
  for (let i = 0; i < size; i++) {
    const mantissa = x.mantissas[at + i];
    const level = x.levels[at + i];
    for (let j = 0, to = first + i * size; j < size && mantissa !== 0; j++, to++) {
      const half = halfPower(level + levels[j]);
      sums[to] += mantissa * mantissas[j] * half * half;
    }
  }
}

export const OPERANDS = ["start", "matrices", "end", "emissions"] as const;

export function mapOperands<A, B>(operands: Operands<A>, change: (x: A) => B): Operands<B> {
  const { start, matrices, end, emissions } = operands;
  const changed = { start: change(start), matrices: change(matrices), end: change(end) };
  return emissions === undefined ? changed : { ...changed, emissions: change(emissions) };
}

/** Chain `b`'s part of each operand, as views. A transition matrix that all chains share is given whole. */
export function operandsOfChain<A extends FloatArray>(
  { start, matrices, end, emissions }: Operands<A>,
  { steps, size }: MatrixChainShape,
  b: number,
): Operands<A> {
  const part = (x: A, length: number): A => x.subarray(b * length, (b + 1) * length) as A;
  return {
    start: part(start, size),
    matrices: emissions ? matrices : part(matrices, steps * size * size),
    end: part(end, size),
    emissions: emissions && part(emissions, steps * size),
  };
}

/** The sweeps over one chain at a time, in storage that is made once. */
export class WideMatrixChain {
  readonly #shape: MatrixChainShape;
  readonly #matrix: SparseMatrix;
  readonly #ones: Float64Array;
  /** The vector after each step, from step 0, and the same before the step's emissions. */
  readonly #alphas: WideArray;
  readonly #predicted: WideArray;
  readonly #beta: WideArray;

  constructor(shape: MatrixChainShape) {
    const { steps, size } = shape;
    this.#shape = shape;
    this.#matrix = new SparseMatrix(size);
    this.#ones = new Float64Array(size).fill(1);
    this.#alphas = new WideArray((steps + 1) * size);
    this.#predicted = new WideArray(steps * size);
    this.#beta = new WideArray(size);
  }

  value(operands: Operands<FloatArray>): number {
    const [mantissa, level] = this.#forward(operands);
    return this.#shape.log ? Math.log(Math.abs(mantissa)) + level * Math.log(BASE) : narrow(mantissa, level);
  }

  /** Adds upstream × the value's gradient to `gradient`. */
  addGradient(operands: Operands<FloatArray>, upstream: number, gradient: Operands<Float64Array>): void {
    const { steps, size, log } = this.#shape;
    const [mantissa, level] = this.#forward(operands);
    if (log && mantissa === 0) return;
    const [alphas, beta] = [this.#alphas, this.#beta];
    /** Adds β, times the vector of step t in `x`, entry by entry. */
    const addProducts = (sums: Float64Array, first: number, x: WideArray, t: number): void => {
      for (let i = 0, at = t * size; i < size; i++, at++) {
        sums[first + i] += narrow(x.mantissas[at] * beta.mantissas[i], x.levels[at] + beta.levels[i]);
      }
    };

    for (let i = 0; i < size; i++) {
      beta.set(i, upstream);
      if (log) beta.set(i, beta.mantissas[i] / mantissa, beta.levels[i] - level);
    }
    addProducts(gradient.end, 0, alphas, steps);
    beta.setProducts(0, beta, 0, operands.end);
    for (let t = steps - 1; t >= 0; t--) {
      const factors = this.#loadStep(operands, t, "rows", t === steps - 1);
      if (gradient.emissions) addProducts(gradient.emissions, t * size, this.#predicted, t);
      beta.setProducts(0, beta, 0, factors);
      addOuterProduct(gradient.matrices, operands.emissions ? 0 : t * size * size, alphas, t * size, beta);
      beta.setProducts(0, this.#matrix.times(beta, 0), 0, this.#ones);
    }
    for (let i = 0; i < size; i++) gradient.start[i] += narrow(beta.mantissas[i], beta.levels[i]);
  }

  /** Loads step t's matrix, unless it is the one loaded already, and gives the factors for its columns. */
  #loadStep(
    { matrices, emissions }: Operands<FloatArray>,
    t: number,
    lines: "rows" | "columns",
    isFirst: boolean,
  ): FloatArray {
    const { size } = this.#shape;
    if (!emissions) this.#matrix.load(matrices.subarray(t * size * size, (t + 1) * size * size), lines);
    else if (isFirst) this.#matrix.load(matrices, lines);
    return emissions?.subarray(t * size, (t + 1) * size) ?? this.#ones;
  }

  #forward(operands: Operands<FloatArray>): [mantissa: number, level: number] {
    const { steps, size } = this.#shape;
    const alphas = this.#alphas;
    for (let i = 0; i < size; i++) alphas.set(i, operands.start[i]);
    for (let t = 0; t < steps; t++) {
      const factors = this.#loadStep(operands, t, "columns", t === 0);
      const predicted = this.#matrix.times(alphas, t * size);
      this.#predicted.mantissas.set(predicted.mantissas, t * size);
      this.#predicted.levels.set(predicted.levels, t * size);
      alphas.setProducts((t + 1) * size, predicted, 0, factors);
    }
    const { mantissas, levels } = this.#matrix.load(operands.end, "rows").times(alphas, steps * size);
    return [mantissas[0], levels[0]];
  }
}

/**
 * The gradient of a logarithm at an entry of 0 has no bound. Cutting it off keeps it finite when it is summed, so that
 * the exp or softmax that made the 0 does not meet 0 × ∞.
 */
export function boundGradient(gradient: Operands<FloatArray>, at: Operands<FloatArray>): void {
  const [atZero, elsewhere] = at.start instanceof Float32Array ? [2 ** 100, 3.4e38] : [2 ** 900, Number.MAX_VALUE];
  for (const name of OPERANDS) {
    const [slopes, entries] = [gradient[name], at[name]];
    if (!slopes || !entries) continue;
    for (let i = 0; i < slopes.length; i++) {
      if (Math.abs(slopes[i]) > atZero) {
        slopes[i] = Math.sign(slopes[i]) * (entries[i] === 0 ? atZero : Math.min(Math.abs(slopes[i]), elsewhere));
      }
    }
  }
}
