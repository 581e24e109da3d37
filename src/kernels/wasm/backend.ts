/** The default back end: WebAssembly SIMD, emitted at run time. */
import { rowMajorStrides, sizeOf } from "../../arrays.ts";
import type { CpuBackend, Device, DeviceArray, DeviceOptions, Kernels, Windows } from "../backend.ts";
import { mapOperands } from "../wide-matrix-chain.ts";
import { COPY } from "./accumulate.ts";
import { wasmChain } from "./chain.ts";
import { convolve, convolveInputGradient, inputLength } from "./convolution.ts";
import { convolveWeightGradient } from "./convolution-weights.ts";
import { BINARY, dropout, UNARY } from "./elementwise.ts";
import { moveIndexed } from "./indexing.ts";
import { matmul } from "./matmul.ts";
import { matrixChain } from "./matrix-chain.ts";
import { copy, copyRows } from "./movement.ts";
import { ADAM, SGD } from "./optimisers.ts";
import { pool } from "./pooling.ts";
import { poolGradient } from "./pooling-gradient.ts";
import { int8Matmul, sampledMatmul } from "./reduced-matmul.ts";
import { reduce, softmax } from "./reductions.ts";
import { filled, sweep, sweepFlat } from "./sweep.ts";
import { ThreadedMachine } from "./threaded-machine.ts";
import { availableThreads } from "./threads.ts";

interface HeapArray extends DeviceArray {
  readonly address: number;
}

const FLAT = [1];
const positionsOf = ({ batch, rows, columns }: Windows): number => batch * rows.output * columns.output;

function kernelsOf(machine: ThreadedMachine, multiply = matmul): Kernels<HeapArray> {
  const blank = (length: number): HeapArray => ({ length, address: machine.allocate(length) });
  const fill = (length: number, value: number): HeapArray => ({ length, address: filled(machine, length, value) });
  /** Has `write` fill in a new array, unless it is empty, and frees the scratch that it takes. */
  const written = (array: HeapArray, write: (address: number) => void): HeapArray => {
    const { top } = machine.heap;
    if (array.length > 0) write(array.address);
    machine.heap.top = top;
    return array;
  };
  const addresses = (...arrays: HeapArray[]): number[] => arrays.map(({ address }) => address);
  const anyMatrixChain: Kernels<HeapArray>["matrixChain"] = (operands, shape) => {
    const value = blank(shape.batch);
    const addressOf = ({ address }: HeapArray): number => address;
    const backward = matrixChain(machine, value.address, mapOperands(operands, addressOf), shape);
    return {
      value,
      gradient(upstream) {
        const gradient = mapOperands(operands, ({ length }) => blank(length));
        machine.withScratch(() => backward(mapOperands(gradient, addressOf), upstream.address));
        return gradient;
      },
    };
  };

  return {
    fill,
    unary: (op, x) => written(blank(x.length), (y) => sweepFlat(machine, UNARY[op], x.length, [y, x.address])),
    binary(op, a, b, { shape, aStrides, bStrides }): HeapArray {
      const y = blank(sizeOf(shape));
      const strides = shape.length === 1 ? FLAT : rowMajorStrides(shape);
      sweep(machine, BINARY[op], shape, [y.address, strides], [a.address, aStrides], [b.address, bStrides]);
      return y;
    },
    reduce: (op, x, axis) => written(blank(axis.outer * axis.inner), (y) => reduce(machine, op, y, x.address, axis)),
    softmax: (x, width, log) =>
      written(blank(x.length), (y) => softmax(machine, y, x.address, x.length / width, width, log)),

    copy: (x, view) => written(blank(sizeOf(view.shape)), (y) => copy(machine, y, x.address, view)),
    concat(parts, outer): HeapArray {
      const total = parts.reduce((sum, { length }) => sum + length, 0);
      return written(blank(total), (y) => {
        let column = 0;
        for (const { address, length } of parts) {
          copyRows(machine, [machine.at(y, column), total / outer], [address, length / outer], outer, length / outer);
          column += length / outer;
        }
      });
    },
    gather: (x, indices, axis) =>
      written(blank(axis.outer * indices.length * axis.inner), (y) =>
        moveIndexed(machine, "gather", y, x.address, indices, axis),
      ),
    scatter: (x, indices, axis) =>
      written(fill(axis.outer * axis.size * axis.inner, 0), (y) =>
        moveIndexed(machine, "scatter", x.address, y, indices, axis),
      ),

    matmul: (a, b, product, { bias, relu = false } = {}) =>
      written(blank(product.batch * product.m * product.n), (y) =>
        multiply(machine, { y, a: a.address, b: b.address, bias: bias?.address ?? 0, relu }, product),
      ),
    convolve: (x, weights, shape, { bias, relu = false } = {}) =>
      written(blank(positionsOf(shape) * shape.filters), (y) =>
        convolve(machine, { y, a: x.address, b: weights.address, bias: bias?.address ?? 0, relu }, shape),
      ),
    convolveInputGradient: (upstream, weights, shape) =>
      written(fill(inputLength(shape), 0), (y) =>
        convolveInputGradient(machine, y, upstream.address, weights.address, shape),
      ),
    convolveWeightGradient: (x, upstream, shape) =>
      written(fill(shape.rows.window * shape.columns.window * shape.channels * shape.filters, 0), (y) => {
        if (shape.batch > 0) convolveWeightGradient(machine, y, x.address, upstream.address, shape);
      }),
    pool: (op, x, shape) =>
      written(blank(positionsOf(shape) * shape.channels), (y) => pool(machine, op, y, x.address, shape)),
    poolGradient: (op, x, upstream, shape) =>
      written(blank(x.length), (y) => poolGradient(machine, op, y, x.address, upstream.address, shape)),
    dropout: (x, rate, seed) => written(blank(x.length), (y) => dropout(machine, y, x.address, x.length, rate, seed)),

    matrixChain: anyMatrixChain,
    sharedMatrixChain: anyMatrixChain,
    chain(input, batch, wantGradient) {
      const logP = blank(batch.programs.length);
      const gradient = wantGradient ? blank(input.length) : undefined;
      wasmChain(machine, batch, input, logP.address, gradient?.address ?? 0);
      return { logP, gradient };
    },

    assign: (target, source) => sweepFlat(machine, COPY, target.length, addresses(target, source)),
    sgd: (weights, gradient, velocity, { rate, momentum, shrink }) =>
      sweepFlat(machine, SGD, weights.length, addresses(weights, gradient, velocity), rate, momentum, shrink),
    adam(weights, gradient, mean, square, { rate, beta1, beta2, epsilon, shrink }): void {
      const constants = [rate, beta1, 1 - beta1, beta2, 1 - beta2, epsilon, shrink];
      sweepFlat(machine, ADAM, weights.length, addresses(weights, gradient, mean, square), ...constants);
    },
  };
}

function open({ precision, threads = 1 }: DeviceOptions): Device<HeapArray> {
  const machine = new ThreadedMachine(precision, availableThreads(threads));
  return {
    precision,
    kernels: kernelsOf(machine),
    reduced:
      precision === "f32"
        ? { int8: kernelsOf(machine, int8Matmul), sampled: kernelsOf(machine, sampledMatmul) }
        : undefined,
    enter: () => machine.enter(),
    leave: () => machine.leave(),
    upload: (data) => ({ length: data.length, address: machine.upload(data) }),
    read: ({ address, length }) => machine.read(address, length),
    dispose: () => machine.dispose(),
  };
}

export const wasm: CpuBackend = { name: "wasm", synchronous: true, open };
