export type { ArrayInput, ArrayOutput, Precision } from "../arrays.ts";
export { TempogradError } from "../errors.ts";
export type { Backend, CpuBackend, Products } from "../kernels/backend.ts";
export { wasm } from "../kernels/wasm/backend.ts";
export { usePlainArrays } from "../ndarrays.ts";
export { Random } from "../random.ts";
export { type GradOptions, grad, type ReadBack, valueAndGrad } from "./grad.ts";
export type { Affine, GruParameters, Layer, Network } from "./layers.ts";
export * as layers from "./layers.ts";
export { broadcastTo } from "./ops/broadcasting.ts";
export { type ChainOptions, chain } from "./ops/chain.ts";
export { defineOp, type OpDefinition } from "./ops/custom.ts";
export { dropout } from "./ops/dropout.ts";
export {
  abs,
  add,
  clip,
  div,
  equal,
  exp,
  greater,
  log,
  logSigmoid,
  maximum,
  minimum,
  mul,
  neg,
  pow,
  relu,
  sigmoid,
  softplus,
  sqrt,
  square,
  stopGradient,
  sub,
  tanh,
  where,
} from "./ops/elementwise.ts";
export { gather, type Indices, scatterAdd, slice, unstack } from "./ops/indexing.ts";
export { crossEntropy } from "./ops/losses.ts";
export { logMatrixChain, type MatrixChainOptions, matrixChain } from "./ops/matrix-chain.ts";
export { concat, pad, reshape, stack, transpose } from "./ops/movement.ts";
export { linear, matmul } from "./ops/products.ts";
export {
  type Axes,
  argmax,
  logSoftmax,
  logsumexp,
  max,
  mean,
  min,
  type ReductionOptions,
  softmax,
  sum,
} from "./ops/reductions.ts";
export { cumsum, type ScanOptions, scan } from "./ops/scans.ts";
export { type ConvolutionOptions, conv1d, conv2d, maxPool, meanPool, type PoolOptions } from "./ops/windows.ts";
export { type AdamOptions, adam, type Optimiser, type OptimiserOptions, type SgdOptions, sgd } from "./optimisers.ts";
export { type Resident, type ResidentOptions, resident } from "./resident.ts";
export { loadTensors, saveTensors } from "./safetensors.ts";
export { full, type Operand, randomNormal, randomUniform, Tensor, tensor, zeros } from "./tensor.ts";
export { flattenTree, mapTree, type Operands, type Tensors, unflattenTree } from "./tree.ts";
