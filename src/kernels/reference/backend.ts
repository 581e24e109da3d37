/** The plain back end that the others are checked against. It computes in float64, and rounds each kernel's result. */
import ndarray, { type NdArray } from "ndarray";
import ops from "ndarray-ops";
import { asFloats, type FloatArray, type Precision, sizeOf } from "../../arrays.ts";
import { Random } from "../../random.ts";
import type { Axis, BinaryOp, CpuBackend, Device, DeviceOptions, Kernels, UnaryOp } from "../backend.ts";
import { boundGradient, mapOperands, operandsOfChain, WideMatrixChain } from "../wide-matrix-chain.ts";
import { referenceChain } from "./chain.ts";
import { convolutionTerms, poolTerms, productTerms, sumOfProducts } from "./products.ts";

const UNARY: Record<UnaryOp, (x: number) => number> = {
  neg: (x) => -x,
  abs: Math.abs,
  sqrt: Math.sqrt,
  exp: Math.exp,
  log: Math.log,
  relu: (x) => Math.max(x, 0),
  tanh: Math.tanh,
  sigmoid: (x) => 1 / (1 + Math.exp(-x)),
  softplus: (x) => Math.max(x, 0) + Math.log1p(Math.exp(-Math.abs(x))),
};

const BINARY: Record<BinaryOp, (a: number, b: number) => number> = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  div: (a, b) => a / b,
  max: Math.max,
  greater: (a, b) => +(a > b),
  equal: (a, b) => +(a === b),
  gate: (a, b) => (b > 0 ? a : 0),
};

/** The numbers of a strided view, in row-major order. */
function viewed(x: FloatArray, shape: readonly number[], strides: readonly number[], offset = 0): Float64Array {
  const y = new Float64Array(sizeOf(shape));
  ops.assign(ndarray(y, [...shape]), ndarray(x, [...shape], [...strides], offset));
  return y;
}

/** The [outer, inner] slice at one index of the middle axis. */
function sliceOf(x: FloatArray, { outer, size, inner }: Axis, index: number): NdArray {
  return ndarray(x, [outer, size, inner]).pick(null, index, null);
}

function reduce(op: "sum" | "max", x: FloatArray, axis: Axis): Float64Array {
  const y = new Float64Array(axis.outer * axis.inner).fill(op === "sum" ? 0 : -Infinity);
  const totals = ndarray(y, [axis.outer, axis.inner]);
  for (let i = 0; i < axis.size; i++) (op === "sum" ? ops.addeq : ops.maxeq)(totals, sliceOf(x, axis, i));
  return y;
}

function softmax(x: FloatArray, width: number, log: boolean): Float64Array {
  const rows = { outer: x.length / width, size: width, inner: 1 };
  const largest = reduce("max", x, rows);
  const shifted = Float64Array.from(x, (value, i) => value - largest[Math.floor(i / width)]);
  const totals = reduce("sum", shifted.map(Math.exp), rows);
  const logs = shifted.map((value, i) => value - Math.log(totals[Math.floor(i / width)]));
  return log ? logs : logs.map(Math.exp);
}

function kernelsOf(precision: Precision): Kernels<FloatArray> {
  const round = (x: FloatArray): FloatArray => asFloats(x, precision);
  const finish = (y: Float64Array, bias: FloatArray | undefined, relu: boolean | undefined): FloatArray =>
    round(y.map((value, i) => Math.max(value + (bias?.[i % bias.length] ?? 0), relu ? 0 : -Infinity)));
  const matrixChain: Kernels<FloatArray>["matrixChain"] = (operands, shape) => {
    const sweeps = new WideMatrixChain(shape);
    const chains = Array.from({ length: shape.batch }, (_, b) => operandsOfChain(operands, shape, b));
    return {
      value: round(Float64Array.from(chains, (chain) => sweeps.value(chain))),
      gradient(upstream) {
        const sums = mapOperands(operands, ({ length }) => new Float64Array(length));
        for (const [b, chain] of chains.entries())
          sweeps.addGradient(chain, upstream[b], operandsOfChain(sums, shape, b));
        const gradient = mapOperands(sums, round);
        if (shape.log) boundGradient(gradient, operands);
        return gradient;
      },
    };
  };

  return {
    fill: (length, value) => round(new Float64Array(length).fill(value)),
    unary: (op, x) => x.map((value) => UNARY[op](value)),
    binary(op, a, b, { shape, aStrides, bStrides }): FloatArray {
      const right = viewed(b, shape, bStrides);
      return round(viewed(a, shape, aStrides).map((left, i) => BINARY[op](left, right[i])));
    },
    reduce: (op, x, axis) => round(reduce(op, x, axis)),
    softmax: (x, width, log) => round(softmax(x, width, log)),

    copy: (x, { shape, strides, offset }) => round(viewed(x, shape, strides, offset)),
    concat(parts, outer): FloatArray {
      const y = new Float64Array(parts.reduce((sum, { length }) => sum + length, 0));
      let rest = ndarray(y, [outer, y.length / outer]);
      for (const part of parts) {
        const width = part.length / outer;
        ops.assign(rest.hi(outer, width), ndarray(part, [outer, width]));
        rest = rest.lo(0, width);
      }
      return round(y);
    },
    gather(x, indices, axis): FloatArray {
      const y = new Float64Array(axis.outer * indices.length * axis.inner);
      const picked = { ...axis, size: indices.length };
      for (const [i, index] of indices.entries()) ops.assign(sliceOf(y, picked, i), sliceOf(x, axis, index));
      return round(y);
    },
    scatter(x, indices, axis): FloatArray {
      const y = new Float64Array(axis.outer * axis.size * axis.inner);
      const picked = { ...axis, size: indices.length };
      for (const [i, index] of indices.entries()) ops.addeq(sliceOf(y, axis, index), sliceOf(x, picked, i));
      return round(y);
    },

    matmul: (a, b, product, { bias, relu } = {}) => finish(sumOfProducts(productTerms(product), 0, a, b), bias, relu),
    convolve: (x, weights, shape, { bias, relu } = {}) =>
      finish(sumOfProducts(convolutionTerms(shape), 0, x, weights), bias, relu),
    convolveInputGradient: (upstream, weights, shape) =>
      round(sumOfProducts(convolutionTerms(shape), 1, upstream, weights)),
    convolveWeightGradient: (x, upstream, shape) => round(sumOfProducts(convolutionTerms(shape), 2, upstream, x)),
    pool(op, x, shape): FloatArray {
      const values = poolTerms(shape).map((window) => window.map((i) => x[i]));
      const summary = (window: number[]): number =>
        op === "max" ? window.reduce((a, b) => Math.max(a, b)) : window.reduce(BINARY.add) / window.length;
      return round(Float64Array.from(values, summary));
    },
    poolGradient(op, x, upstream, shape): FloatArray {
      const dx = new Float64Array(x.length);
      for (const [output, window] of poolTerms(shape).entries()) {
        if (op === "max") dx[window.reduce((best, i) => (x[i] > x[best] ? i : best))] += upstream[output];
        else for (const i of window) dx[i] += upstream[output] / window.length;
      }
      return round(dx);
    },
    dropout(x, rate, seed): FloatArray {
      const random = new Random(seed);
      return x.map((value) => (random.uniform() < rate ? 0 : value / (1 - rate)));
    },

    matrixChain,
    sharedMatrixChain: matrixChain,
    chain(input, batch, wantGradient) {
      const logP = round(new Float64Array(batch.programs.length));
      const gradient = wantGradient ? input.map(() => 0) : undefined;
      referenceChain(batch, input, logP, gradient);
      return { logP, gradient };
    },

    assign: (target, source) => target.set(source),
    sgd(weights, gradient, velocity, { rate, momentum, shrink }): void {
      for (const [i, g] of gradient.entries()) {
        velocity[i] = momentum * velocity[i] + g;
        weights[i] = shrink * weights[i] - rate * velocity[i];
      }
    },
    adam(weights, gradient, mean, square, { rate, beta1, beta2, epsilon, shrink }): void {
      for (const [i, g] of gradient.entries()) {
        mean[i] = beta1 * mean[i] + (1 - beta1) * g;
        square[i] = beta2 * square[i] + (1 - beta2) * g * g;
        weights[i] = shrink * weights[i] - (rate * mean[i]) / (Math.sqrt(square[i]) + epsilon);
      }
    },
  };
}

/** Its arrays are ordinary ones, so arenas and disposal are the garbage collector's work. */
function open({ precision }: DeviceOptions): Device<FloatArray> {
  const nothing = (): void => {};
  return {
    precision,
    kernels: kernelsOf(precision),
    enter: nothing,
    leave: nothing,
    upload: (data) => asFloats(Float64Array.from(data), precision),
    read: (array) => array.slice(),
    dispose: nothing,
  };
}

export const reference: CpuBackend = { name: "reference", synchronous: true, open };
