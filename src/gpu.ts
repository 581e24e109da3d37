/** `tempograd/gpu`: the back end on gpu.js, which the caller passes in so that nothing else depends on it. */
import type { ArrayOutput } from "./arrays.ts";
import type { Backend } from "./kernels/backend.ts";
import { type GpuKernelBackend, openGpuBackend, type RequestedMode } from "./kernels/gpu/backend.ts";
import type { GpuJsClass } from "./kernels/gpu/library.ts";
import { checkKeys } from "./options.ts";
import { checkRows, readScoreOptions, type ScoreOptions, type ScoreResult, scoreResult } from "./score-request.ts";

export type { Mode as GpuMode } from "./kernels/gpu/hardware.ts";
export type { Usage as GpuUsage } from "./kernels/gpu/queue.ts";

export interface GpuOptions {
  /** gpu.js's class: `import { GPU } from "gpu.js"`. */
  readonly GPU: GpuJsClass;
  /** Default: the first of WebGPU and WebGL that runs, and an error if neither does. */
  readonly mode?: RequestedMode;
}

export interface GpuBackend extends GpuKernelBackend {
  /** As `score`, always in f32. */
  score(options: ScoreOptions & { gradient: true }): Promise<ScoreResult & { gradient: ArrayOutput }>;
  score(options: ScoreOptions): Promise<ScoreResult>;
}

const LARGEST_F32 = 3.4028235e38;

function finiteInF32(numbers: ArrayLike<number>): boolean {
  for (let i = 0; i < numbers.length; i++) if (!(Math.abs(numbers[i]) <= LARGEST_F32)) return false;
  return true;
}

async function scoreOn(backend: Backend, options: ScoreOptions): Promise<ScoreResult> {
  const request = { ...readScoreOptions(options), precision: options.precision ?? "f32" };
  const device = backend.open({ precision: request.precision });
  // A shader's compiler may assume that there is no NaN, so the search for one cannot be left to the result.
  if (!finiteInF32(request.rows)) checkRows(request);
  try {
    const { logP, gradient } = device.kernels.chain(device.upload(request.rows), request.batch, request.gradient);
    return scoreResult(request, ...(await Promise.all([device.read(logP), gradient && device.read(gradient)])));
  } finally {
    device.dispose();
  }
}

/** A back end for `learn` and the autodiff, with a `score` of its own. It never falls back to the CPU. */
export async function createGpuBackend(options: GpuOptions): Promise<GpuBackend> {
  checkKeys("createGpuBackend", options, ["GPU", "mode"]);
  const backend = await openGpuBackend(options.GPU, options.mode);
  return { ...backend, score: ((options) => scoreOn(backend, options)) as GpuBackend["score"] };
}
