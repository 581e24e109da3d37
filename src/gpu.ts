/** `tempograd/gpu`: the back end on gpu.js, which the caller passes in so that nothing else depends on it. */
import { type ArrayOutput, toNdarray } from "./arrays.ts";
import type { Backend } from "./kernels/backend.ts";
import { type GpuKernelBackend, openGpuBackend, type RequestedMode } from "./kernels/gpu/backend.ts";
import type { GpuJsClass } from "./kernels/gpu/library.ts";
import { checkKeys } from "./options.ts";
import { checkRows, readScoreOptions, type ScoreOptions, type ScoreResult } from "./score-request.ts";

export type { Mode as GpuMode } from "./kernels/gpu/hardware.ts";
export type { Usage as GpuUsage } from "./kernels/gpu/runner.ts";

export interface GpuOptions {
  /** gpu.js's class: `import { GPU } from "gpu.js"`. */
  readonly GPU: GpuJsClass;
  /** Default: the first of WebGPU and WebGL that runs, and an error if neither does. */
  readonly mode?: RequestedMode;
  /** Whether to refuse a device that gets known answers wrong. Default: true. Only benchmarks need false. */
  readonly verify?: boolean;
}

export interface GpuBackend extends GpuKernelBackend {
  /** As `score`, always in f32. */
  score(options: ScoreOptions & { gradient: true }): Promise<ScoreResult & { gradient: ArrayOutput }>;
  score(options: ScoreOptions): Promise<ScoreResult>;
}

const LARGEST_F32 = 3.4028235e38;

/** False may also mean only that the numbers are large. */
function surelyFiniteInF32(numbers: ArrayLike<number>): boolean {
  const { abs } = Math;
  // Four sums at a time keep up with memory. A NaN or a number out of range stays in its sum.
  let [a, b, c, d, i] = [0, 0, 0, 0, 0];
  for (const end = numbers.length - 3; i < end; i += 4) {
    a += abs(numbers[i]);
    b += abs(numbers[i + 1]);
    c += abs(numbers[i + 2]);
    d += abs(numbers[i + 3]);
  }
  for (; i < numbers.length; i++) a += abs(numbers[i]);
  return a + b + c + d <= LARGEST_F32;
}

async function scoreOn(backend: Backend, options: ScoreOptions): Promise<ScoreResult> {
  const request = { ...readScoreOptions(options), precision: options.precision ?? "f32" };
  const device = backend.open({ precision: request.precision });
  // A shader's compiler may assume that there is no NaN, so the search for one cannot be left to the result.
  if (!surelyFiniteInF32(request.rows)) checkRows(request);
  try {
    const { logP, gradient } = device.kernels.chain(device.upload(request.rows), request.batch, request.gradient);
    const [values, slopes] = await Promise.all([device.read(logP), gradient && device.read(gradient)]);
    return slopes ? { logP: values, gradient: toNdarray(slopes, request.shape) } : { logP: values };
  } finally {
    device.dispose();
  }
}

/** A back end for `learn` and the autodiff, with a `score` of its own. It never falls back to the CPU. */
export async function createGpuBackend(options: GpuOptions): Promise<GpuBackend> {
  checkKeys("createGpuBackend", options, ["GPU", "mode", "verify"]);
  const backend = await openGpuBackend(options.GPU, { mode: options.mode, verify: options.verify });
  return { ...backend, score: ((options) => scoreOn(backend, options)) as GpuBackend["score"] };
}
