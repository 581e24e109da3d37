import type { ArrayOutput, FloatArray } from "./arrays.ts";
import { TempogradError } from "./errors.ts";
import type { CpuBackend } from "./kernels/backend.ts";
import { wasmChain } from "./kernels/wasm/chain.ts";
import { Heap } from "./kernels/wasm/heap.ts";
import {
  readScoreOptions,
  SCORE_OPTIONS,
  type ScoreOptions,
  type ScoreRequest,
  type ScoreResult,
  scoreResult,
} from "./score-request.ts";
import { show } from "./text.ts";

export type { ScoreOptions, ScoreResult };

export interface CpuScoreOptions extends ScoreOptions {
  /** Default: WebAssembly. For a GPU, call that back end's own `score`. */
  readonly backend?: CpuBackend;
}

const OPTIONS = [...SCORE_OPTIONS, "backend"];

let heap: Heap | undefined;

function scoreOnHeap(request: ScoreRequest): ScoreResult {
  const { batch, rows, precision } = request;
  heap ??= new Heap();
  const mark = heap.top;
  try {
    const bytes = precision === "f32" ? 4 : 8;
    const count = batch.lengths.length;
    const input = heap.allocate(rows.length * bytes);
    const logP = heap.allocate(count * bytes);
    const gradient = request.gradient ? heap.allocate(rows.length * bytes) : 0;
    heap.floats(precision, input, rows.length).set(rows);
    if (gradient) heap.floats(precision, gradient, rows.length).fill(0);
    wasmChain(heap, precision, batch, input, logP, gradient);
    const slopes = gradient ? heap.floats(precision, gradient, rows.length).slice() : undefined;
    return scoreResult(request, heap.floats(precision, logP, count).slice(), slopes);
  } finally {
    heap.top = mark;
  }
}

function scoreOnBackend(request: ScoreRequest, backend: CpuBackend): ScoreResult {
  if (backend?.synchronous !== true) {
    const message = `backend must be a CPU back end, not ${show(backend)}. For a GPU, await its own score method.`;
    throw new TempogradError("bad-option", message);
  }
  const device = backend.open({ precision: request.precision });
  try {
    const { logP, gradient } = device.kernels.chain(device.upload(request.rows), request.batch, request.gradient);
    return scoreResult(request, device.read(logP) as FloatArray, gradient && (device.read(gradient) as FloatArray));
  } finally {
    device.dispose();
  }
}

/** The log-probability that each trajectory meets its claim and, on request, its gradient. */
export function score(options: CpuScoreOptions & { gradient: true }): ScoreResult & { gradient: ArrayOutput };
export function score(options: CpuScoreOptions): ScoreResult;
export function score(options: CpuScoreOptions): ScoreResult {
  const request = readScoreOptions(options, OPTIONS);
  return options.backend === undefined ? scoreOnHeap(request) : scoreOnBackend(request, options.backend);
}
