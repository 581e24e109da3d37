import type { Device, Kernels } from "../backend.ts";
import { chain } from "./chain.ts";
import { adam, binary, dropout, sgd, unary } from "./elementwise.ts";
import { gather, scatter } from "./indexing.ts";
import { concat, copy, fill } from "./layout.ts";
import { matrixChain } from "./matrix-chain.ts";
import { matmul } from "./products.ts";
import { reduce, softmax } from "./reductions.ts";
import type { GpuArray, Storage } from "./storage.ts";
import { convolve, convolveInputGradient, convolveWeightGradient, pool, poolGradient } from "./windows.ts";

export function gpuDevice(storage: Storage): Device<GpuArray> {
  /** Frees a kernel's temporaries as soon as it ends. */
  const scoped =
    <Values extends unknown[], Result>(kernel: (storage: Storage, ...values: Values) => Result) =>
    (...values: Values): Result =>
      storage.scope(() => kernel(storage, ...values));
  const kernels: Kernels<GpuArray> = {
    fill: scoped(fill),
    unary: scoped(unary),
    binary: scoped(binary),
    reduce: scoped(reduce),
    softmax: scoped(softmax),
    copy: scoped(copy),
    concat: scoped(concat),
    gather: scoped(gather),
    scatter: scoped(scatter),
    matmul: scoped(matmul),
    convolve: scoped(convolve),
    convolveInputGradient: scoped(convolveInputGradient),
    convolveWeightGradient: scoped(convolveWeightGradient),
    pool: scoped(pool),
    poolGradient: scoped(poolGradient),
    dropout: scoped(dropout),
    // Their gradients need their temporaries.
    matrixChain: (operands, shape) => matrixChain(storage, operands, shape),
    sharedMatrixChain: (operands, shape) => matrixChain(storage, operands, shape),
    chain: scoped(chain),
    assign: (target, source) => storage.assign(target, source),
    sgd: scoped(sgd),
    adam: scoped(adam),
  };
  return {
    precision: "f32",
    kernels,
    enter: () => storage.enter(),
    leave: () => storage.leave(),
    upload: (data) => storage.upload(data),
    read: (array) => storage.read(array),
    dispose: () => storage.dispose(),
  };
}
