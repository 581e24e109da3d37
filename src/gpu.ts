/** `tempograd/gpu`: the back end on gpu.js, which the caller passes in so that nothing else depends on it. */
import { type ArrayOutput, asFloats } from "./arrays.ts";
import type { Backend } from "./kernels/backend.ts";
import { type GpuKernelBackend, openGpuBackend, type RequestedMode } from "./kernels/gpu/backend.ts";
import type { GpuJsClass } from "./kernels/gpu/library.ts";
import { toNdarray } from "./ndarrays.ts";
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

/** Looks at bits, which is several times faster: adding 1 to an exponent of all ones carries into the sign. */
function allFinite(floats: Float32Array): boolean {
  const exponent = 0x7f800000;
  const one = 0x00800000;
  const bits = new Int32Array(floats.buffer, floats.byteOffset, floats.length);
  let carries = 0;
  let i = 0;
  for (const end = bits.length - 3; i < end; i += 4) {
    carries |= ((bits[i] & exponent) + one) | ((bits[i + 1] & exponent) + one);
    carries |= ((bits[i + 2] & exponent) + one) | ((bits[i + 3] & exponent) + one);
  }
  for (; i < bits.length; i++) carries |= (bits[i] & exponent) + one;
  return carries >= 0;
}

async function scoreOn(backend: Backend, options: ScoreOptions): Promise<ScoreResult> {
  const request = { ...readScoreOptions(options), precision: options.precision ?? "f32" };
  const device = backend.open({ precision: request.precision });
  const rows = asFloats(request.rows, "f32") as Float32Array;
  // A shader's compiler may assume that there is no NaN, so the search for one cannot be left to the result.
  if (!allFinite(rows)) checkRows(request);
  try {
    const { logP, gradient } = device.kernels.chain(device.upload(rows), request.batch, request.gradient);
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
