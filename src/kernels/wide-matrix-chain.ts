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

function narrow(mantissa: number, level: number): number {
  const half = HALF_POWERS[Math.max(-FARTHEST, Math.min(FARTHEST, level)) + FARTHEST];
  return mantissa * half * half;
}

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

/** The entries of a matrix that are not 0. Chains that need wide numbers mostly have sparse matrices. */
class SparseMatrix {
  readonly #rows: Int32Array;
  readonly #columns: Int32Array;
  readonly #entries: WideArray;
  readonly #sums: WideArray;
  #count = 0;

  constructor(size: number) {
    this.#rows = new Int32Array(size * size);
    this.#columns = new Int32Array(size * size);
    this.#entries = new WideArray(size * size);
    this.#sums = new WideArray(size);
  }

  load(matrix: FloatArray, width: number): this {
    let count = 0;
    for (let row = 0, at = 0; at < matrix.length; row++) {
      for (let column = 0; column < width; column++, at++) {
        if (matrix[at] === 0) continue;
        this.#rows[count] = row;
        this.#columns[count] = column;
        this.#entries.set(count++, matrix[at]);
      }
    }
    this.#count = count;
    return this;
  }

  /** x M for a row vector, or M x for a column, where the vector begins at `at`. The next call overwrites the result. */
  times(x: WideArray, at: number, vector: "row" | "column"): WideArray {
    const [from, to] = vector === "row" ? [this.#rows, this.#columns] : [this.#columns, this.#rows];
    const { mantissas, levels } = this.#entries;
    const sums = this.#sums.mantissas.fill(0);
    const highest = this.#sums.levels.fill(2 * LEVEL_OF_ZERO);
    for (let e = 0; e < this.#count; e++) highest[to[e]] = Math.max(highest[to[e]], x.levels[at + from[e]] + levels[e]);
    for (let e = 0; e < this.#count; e++) {
      const below = highest[to[e]] - x.levels[at + from[e]] - levels[e];
      sums[to[e]] += x.mantissas[at + from[e]] * mantissas[e] * ALIGNMENTS[Math.min(below, 3)];
    }
    for (let i = 0; i < sums.length; i++) this.#sums.set(i, sums[i], highest[i]);
    return this.#sums;
  }
}

export function mapOperands<A, B>(operands: Operands<A>, change: (x: A) => B): Operands<B> {
  const { start, matrices, end, emissions } = operands;
  const changed = { start: change(start), matrices: change(matrices), end: change(end) };
  return emissions === undefined ? changed : { ...changed, emissions: change(emissions) };
}

/** Chain `b`'s part of each operand, as views. A transition matrix that all chains share is given whole. */
export function operandsOfChain(
  { start, matrices, end, emissions }: Operands<FloatArray>,
  { steps, size }: MatrixChainShape,
  b: number,
): Operands<FloatArray> {
  const part = (x: FloatArray, length: number): FloatArray => x.subarray(b * length, (b + 1) * length);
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
  addGradient(operands: Operands<FloatArray>, upstream: number, gradient: Operands<FloatArray>): void {
    const { steps, size, log } = this.#shape;
    const [mantissa, level] = this.#forward(operands);
    if (log && mantissa === 0) return;
    const seed = new WideArray(1);
    seed.set(0, upstream);
    if (log) seed.set(0, seed.mantissas[0] / mantissa, seed.levels[0] - level);
    const [alphas, beta] = [this.#alphas, this.#beta];
    // A product at a lower level than this rounds to 0.
    const least = operands.start instanceof Float32Array ? -1 : -5;
    /** Adds x[at + i] × y[yAt + i × stride] to each entry of a row. */
    const addProducts = (
      row: FloatArray,
      x: WideArray,
      at: number,
      y: WideArray,
      yAt: number,
      stride: number,
    ): void => {
      for (let i = 0, j = yAt; i < size; i++, j += stride) {
        const level = x.levels[at + i] + y.levels[j];
        if (level >= least) row[i] += narrow(x.mantissas[at + i] * y.mantissas[j], level);
      }
    };

    addProducts(gradient.end, alphas, steps * size, seed, 0, 0);
    for (let i = 0; i < size; i++) beta.set(i, seed.mantissas[0], seed.levels[0]);
    beta.setProducts(0, beta, 0, operands.end);
    for (let t = steps - 1; t >= 0; t--) {
      const factors = this.#loadStep(operands, t, t === steps - 1);
      if (gradient.emissions) addProducts(gradient.emissions.subarray(t * size), this.#predicted, t * size, beta, 0, 1);
      beta.setProducts(0, beta, 0, factors);
      const first = operands.emissions ? 0 : t * size;
      for (let i = 0; i < size; i++) {
        addProducts(gradient.matrices.subarray((first + i) * size), beta, 0, alphas, t * size + i, 0);
      }
      beta.setProducts(0, this.#matrix.times(beta, 0, "column"), 0, this.#ones);
    }
    for (let i = 0; i < size; i++) gradient.start[i] += narrow(beta.mantissas[i], beta.levels[i]);
  }

  /** Loads step t's matrix, unless it is the one loaded already, and gives the factors for its columns. */
  #loadStep({ matrices, emissions }: Operands<FloatArray>, t: number, isFirst: boolean): FloatArray {
    const { size } = this.#shape;
    if (!emissions) this.#matrix.load(matrices.subarray(t * size * size, (t + 1) * size * size), size);
    else if (isFirst) this.#matrix.load(matrices, size);
    return emissions?.subarray(t * size, (t + 1) * size) ?? this.#ones;
  }

  #forward(operands: Operands<FloatArray>): [mantissa: number, level: number] {
    const { steps, size } = this.#shape;
    const alphas = this.#alphas;
    for (let i = 0; i < size; i++) alphas.set(i, operands.start[i]);
    for (let t = 0; t < steps; t++) {
      const factors = this.#loadStep(operands, t, t === 0);
      const predicted = this.#matrix.times(alphas, t * size, "row");
      this.#predicted.mantissas.set(predicted.mantissas, t * size);
      this.#predicted.levels.set(predicted.levels, t * size);
      alphas.setProducts((t + 1) * size, predicted, 0, factors);
    }
    const { mantissas, levels } = this.#matrix.load(operands.end, 1).times(alphas, steps * size, "row");
    return [mantissas[0], levels[0]];
  }
}

/**
 * The gradient of a logarithm at an entry of 0 has no bound. Cutting it off keeps it finite when it is summed, so that
 * the exp or softmax that made the 0 does not meet 0 × ∞.
 */
export function boundGradient(gradient: Operands<FloatArray>, at: Operands<FloatArray>): void {
  const [atZero, elsewhere] = at.start instanceof Float32Array ? [2 ** 100, 3.4e38] : [2 ** 900, Number.MAX_VALUE];
  for (const name of ["start", "matrices", "end", "emissions"] as const) {
    const [slopes, entries] = [gradient[name], at[name]];
    if (!slopes || !entries) continue;
    for (let i = 0; i < slopes.length; i++) {
      if (Math.abs(slopes[i]) > atZero) {
        slopes[i] = Math.sign(slopes[i]) * (entries[i] === 0 ? atZero : Math.min(Math.abs(slopes[i]), elsewhere));
      }
    }
  }
}
