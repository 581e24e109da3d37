/** Counts what the products' kernels read, by running a sample of their threads as JavaScript on arrays that count. */
import type { Kernels } from "../../src/kernels/backend.ts";
import { gpuDevice } from "../../src/kernels/gpu/device.ts";
import { describeHardware } from "../../src/kernels/gpu/hardware.ts";
import { type Launch, noUsage, type Runner } from "../../src/kernels/gpu/runner.ts";
import { HELPERS } from "../../src/kernels/gpu/source.ts";
import { type GpuArray, Storage } from "../../src/kernels/gpu/storage.ts";

const SAMPLED_THREADS = 8;

function readsOf({ kernel, scalars, units }: Launch): number {
  let reads = 0;
  const counting = new Proxy({}, { get: () => ++reads });
  const thread = new Function(`${HELPERS.map(({ source }) => source).join("\n")} return ${kernel.source}`)();
  for (let k = 0; k < SAMPLED_THREADS; k++) {
    const x = Math.floor(((k + 0.5) * units) / SAMPLED_THREADS);
    thread.call({ thread: { x } }, ...kernel.arrays.map(() => counting), 0, units, ...scalars.slice(2));
  }
  return (reads * units) / SAMPLED_THREADS;
}

/** Everything that `work` reads on WebGPU, partial sums included. `any` gives an array of some length. */
function countReads(work: (kernels: Kernels<GpuArray>, any: (length: number) => GpuArray) => unknown): number {
  let reads = 0;
  const hardware = describeHardware("webgpu", "a card");
  const runner: Runner = {
    ...{ mode: "webgpu", hardware, usage: noUsage(), writesBlocks: true },
    upload: ({ length }) => ({ length, references: 0 }),
    launch(launch) {
      reads += readsOf(launch);
      return [{ length: launch.length, references: 0 }];
    },
    read: () => Promise.reject(new Error("Nothing is computed here.")),
    release() {},
    async dispose() {},
  };
  const { kernels, upload } = gpuDevice(new Storage(runner, hardware.limits));
  work(kernels, (length) => upload(new Float32Array(length)));
  return reads;
}

function matmul(m: number, k: number, n: number): number {
  const shape = { batch: 1, m, k, n, transposeA: false, transposeB: false };
  return countReads((kernels, any) => kernels.matmul(any(m * k), any(k * n), shape)) / (m * k * n);
}

/** Of the forward pass and both gradients, each of which has the same multiply-adds. */
function convolution(batch: number, side: number, window: number, channels: number, filters: number): number {
  const sweep = { input: side, output: side - window + 1, window, stride: 1, padding: 0 };
  const shape = { batch, rows: sweep, columns: sweep, channels, filters };
  const [places, weightCount] = [batch * sweep.output ** 2, window ** 2 * channels * filters];
  const reads = countReads((kernels, any) => {
    const [x, weights, upstream] = [batch * side ** 2 * channels, weightCount, places * filters].map(any);
    kernels.convolve(x, weights, shape);
    kernels.convolveInputGradient(upstream, weights, shape);
    kernels.convolveWeightGradient(x, upstream, shape);
  });
  return reads / (3 * places * weightCount);
}

/** A thread that computes one number reads 2. */
export function readsPerMultiplyAdd(): Record<string, number> {
  return {
    "matmul, 80 × 784 × 128": matmul(80, 784, 128),
    "matmul, 2,048³": matmul(2048, 2048, 2048),
    "convolution, 5 × 5 × 8 × 16 on 640 × 12²": convolution(640, 12, 5, 8, 16),
    "convolution, 3 × 3 × 64 × 64 on 64 × 32²": convolution(64, 32, 3, 64, 64),
  };
}
