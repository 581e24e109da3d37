import type { ArrayOutput, FloatArray } from "./arrays.ts";
import { sharedDevice } from "./autodiff/scope.ts";
import { TempogradError } from "./errors.ts";
import type { CpuBackend } from "./kernels/backend.ts";
import { wasm } from "./kernels/wasm/backend.ts";
import { readScoreOptions, SCORE_OPTIONS, type ScoreOptions, type ScoreResult, scoreResult } from "./score-request.ts";
import { show } from "./text.ts";

export type { ScoreOptions, ScoreResult };

export interface CpuScoreOptions extends ScoreOptions {
  /** Default: WebAssembly. For a GPU, call that back end's own `score`. */
  readonly backend?: CpuBackend;
}

const OPTIONS = [...SCORE_OPTIONS, "backend"];

/** The log-probability that each trajectory meets its claim and, on request, its gradient. */
export function score(options: CpuScoreOptions & { gradient: true }): ScoreResult & { gradient: ArrayOutput };
export function score(options: CpuScoreOptions): ScoreResult;
export function score(options: CpuScoreOptions): ScoreResult {
  const request = readScoreOptions(options, OPTIONS);
  const { backend = wasm } = options;
  if (backend?.synchronous !== true) {
    const message = `backend must be a CPU back end, not ${show(backend)}. For a GPU, await its own score method.`;
    throw new TempogradError("bad-option", message);
  }
  const device = sharedDevice(backend, request.precision);
  device.enter();
  try {
    const { logP, gradient } = device.kernels.chain(device.upload(request.rows), request.batch, request.gradient);
    return scoreResult(request, device.read(logP) as FloatArray, gradient && (device.read(gradient) as FloatArray));
  } finally {
    device.leave();
  }
}
