/** The one interface between the mathematics and the hardware. Arrays are flat and row-major; shapes live above it. */
import type { FloatArray, Precision } from "../arrays.ts";
import type { ChainBatch } from "./program.ts";

/** Numbers on a device. Each back end extends this with where they are. The length may be 0. */
export interface DeviceArray {
  readonly length: number;
}

export type UnaryOp = "neg" | "abs" | "sqrt" | "exp" | "log" | "relu" | "tanh" | "sigmoid" | "softplus";
/** `greater` and `equal` give 1 or 0. `gate` gives a where b > 0, and 0 elsewhere, whatever a is there. */
export type BinaryOp = "add" | "sub" | "mul" | "div" | "max" | "greater" | "equal" | "gate";

/** An array seen as [outer, size, inner], to work along the middle axis. */
export interface Axis {
  readonly outer: number;
  readonly size: number;
  readonly inner: number;
}

/** The result has `shape`, and its entry at index i is the source's at offset + Σ iₖ strides[k]. */
export interface View {
  /** At least one axis. Neighbours that can merge have been merged. */
  readonly shape: readonly number[];
  readonly strides: readonly number[];
  readonly offset: number;
}

/** Two views from offset 0 over one shape. A stride of 0 repeats; the last strides are 0 or 1. */
export interface Broadcast {
  readonly shape: readonly number[];
  readonly aStrides: readonly number[];
  readonly bStrides: readonly number[];
}

/** [batch, m, k] × [batch, k, n]. A transposed operand is stored as [batch, k, m] or [batch, n, k]. */
export interface Product {
  readonly batch: number;
  readonly m: number;
  readonly k: number;
  readonly n: number;
  readonly transposeA: boolean;
  readonly transposeB: boolean;
}

/** Applied to a product as it is written: add `bias` along the last axis, then take max(0, ·). */
export interface Epilogue<A> {
  readonly bias?: A;
  readonly relu?: boolean;
}

/** Output position o covers the input positions from o × stride − padding, `window` of them. Some may lie outside. */
export interface Sweep {
  readonly input: number;
  readonly output: number;
  readonly window: number;
  readonly stride: number;
  readonly padding: number;
}

/** Windows over images [batch, rows.input, columns.input, channels]. A sequence is an image of one row. */
export interface Windows {
  readonly batch: number;
  readonly rows: Sweep;
  readonly columns: Sweep;
  readonly channels: number;
}

/** Weights are [rows.window, columns.window, channels, filters], unflipped. Outside the image lie zeros. */
export interface Convolution extends Windows {
  readonly filters: number;
}

/** start [batch, size] × matrices [batch, steps, size, size] × end [batch, size]. `steps` may be 0. */
export interface MatrixChainShape {
  readonly batch: number;
  readonly steps: number;
  readonly size: number;
  /** Give log |product|. A product of 0 gives −∞ and a zero gradient. In either form, no state may underflow. */
  readonly log: boolean;
}

export interface MatrixChainOperands<A> {
  readonly start: A;
  readonly matrices: A;
  readonly end: A;
}

export interface OperandsWithEmissions<A> extends MatrixChainOperands<A> {
  /** [batch, steps, size], only for `sharedMatrixChain`. */
  readonly emissions?: A;
}

export interface MatrixChainResult<A> {
  /** [batch] */
  readonly value: A;
  /** The gradient of Σ upstream × value. Called at most once, within the same arena. */
  gradient(upstream: A): OperandsWithEmissions<A>;
}

/** velocity ← momentum × velocity + gradient; weights ← shrink × weights − rate × velocity */
export interface SgdStep {
  readonly rate: number;
  readonly momentum: number;
  readonly shrink: number;
}

/**
 * mean ← β₁ mean + (1 − β₁) gradient; square ← β₂ square + (1 − β₂) gradient²;
 * weights ← shrink × weights − rate × mean / (√square + ε). The caller folds the bias correction into `rate` and ε.
 */
export interface AdamStep {
  readonly rate: number;
  readonly beta1: number;
  readonly beta2: number;
  readonly epsilon: number;
  readonly shrink: number;
}

/** Each kernel gives new arrays in the innermost arena. Only the last three change an array, and only a lasting one. */
export interface Kernels<A extends DeviceArray = DeviceArray> {
  fill(length: number, value: number): A;
  unary(op: UnaryOp, x: A): A;
  binary(op: BinaryOp, a: A, b: A, broadcast: Broadcast): A;
  /** [outer, inner]. An empty sum is 0, and an empty maximum −∞. */
  reduce(op: "sum" | "max", x: A, axis: Axis): A;
  /** Over each row of `width`. An entry of −∞ has probability 0. */
  softmax(x: A, width: number, log: boolean): A;

  copy(x: A, view: View): A;
  /** Joins parts, each seen as `outer` rows, side by side. `outer` is at least 1. */
  concat(parts: readonly A[], outer: number): A;
  /** [outer, indices.length, inner] from [outer, size, inner]. The indices are in range, and may repeat. */
  gather(x: A, indices: Int32Array, axis: Axis): A;
  /** The adjoint of `gather`: [outer, size, inner], summing over repeated indices. */
  scatter(x: A, indices: Int32Array, axis: Axis): A;

  matmul(a: A, b: A, product: Product, epilogue?: Epilogue<A>): A;
  /** [batch, rows.output, columns.output, filters] */
  convolve(x: A, weights: A, shape: Convolution, epilogue?: Epilogue<A>): A;
  convolveInputGradient(upstream: A, weights: A, shape: Convolution): A;
  convolveWeightGradient(x: A, upstream: A, shape: Convolution): A;
  /** Every window lies inside the image. */
  pool(op: "max" | "mean", x: A, shape: Windows): A;
  /** For `max`, a window's first largest entry in row-major order takes its whole gradient. */
  poolGradient(op: "max" | "mean", x: A, upstream: A, shape: Windows): A;
  /** x / (1 − rate), or 0 with probability `rate`. Which entries drop depends only on their index and the uint32 seed. */
  dropout(x: A, rate: number, seed: number): A;

  matrixChain(operands: MatrixChainOperands<A>, shape: MatrixChainShape): MatrixChainResult<A>;
  /**
   * As `matrixChain`, where `matrices` is one [size, size] for all steps, whose columns each step's `emissions`
   * multiply. On a back end without it, the op writes out every step's matrix.
   */
  sharedMatrixChain?(operands: OperandsWithEmissions<A>, shape: MatrixChainShape): MatrixChainResult<A>;
  /** log P for each trajectory and, if wanted, d log P / d input, as [rows, width] like the input. */
  chain(input: A, batch: ChainBatch, wantGradient: boolean): { logP: A; gradient?: A };

  assign(target: A, source: A): void;
  sgd(weights: A, gradient: A, velocity: A, step: SgdStep): void;
  adam(weights: A, gradient: A, mean: A, square: A, step: AdamStep): void;
}

export const PRODUCTS = ["exact", "int8", "sampled"] as const;
/** How `matmul` may compute: as the precision allows, on operands rounded to 8 bits, or also on a sample of rows. */
export type Products = (typeof PRODUCTS)[number];

/**
 * Storage of one precision, and the kernels over it. Storage is a stack of arenas, and what is made while none is open
 * is lasting. Every call is queued synchronously and takes effect in order, so `leave` may follow an unfinished `read`.
 */
export interface Device<A extends DeviceArray = DeviceArray> {
  readonly precision: Precision;
  readonly kernels: Kernels<A>;
  /** The same kernels with a faster and less accurate `matmul`, on a device that has one. */
  readonly reduced?: Record<Exclude<Products, "exact">, Kernels<A>>;
  /** Opens an arena. */
  enter(): void;
  /** Frees every array made since the matching `enter`. */
  leave(): void;
  /** Copies `data` at once, so the caller may go on to change it. */
  upload(data: ArrayLike<number>): A;
  /** A copy that belongs to the caller. */
  read(array: A): FloatArray | Promise<FloatArray>;
  /** Frees what the garbage collector would not. */
  dispose(): void;
}

export const DEFAULT_THREADS = 8;

export interface DeviceOptions {
  readonly precision: Precision;
  /** The most threads to use, on a back end that has them. Default: 1. */
  readonly threads?: number;
}

export interface Backend {
  readonly name: string;
  /** For calls that ask for no precision. Default: that of the parameters. */
  readonly defaultPrecision?: Precision;
  /** Refuses a precision that it lacks. */
  open(options: DeviceOptions): Device;
}

/** A back end whose devices' `read` never gives a promise. */
export interface CpuBackend extends Backend {
  readonly synchronous: true;
}
