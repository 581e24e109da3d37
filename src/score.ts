import type { ArrayOutput, FloatArray } from "./arrays.ts";
import { TempogradError } from "./errors.ts";
import type { CpuBackend } from "./kernels/backend.ts";
import { wasmChain } from "./kernels/wasm/chain.ts";
import { Heap } from "./kernels/wasm/heap.ts";
import { LANES } from "./kernels/wasm/instructions.ts";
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

/** Held weakly, so that the memory of one large call is given back. */
let lastHeap: WeakRef<Heap> | undefined;

function sharedHeap(): Heap {
  let heap = lastHeap?.deref();
  if (!heap) {
    heap = new Heap();
    lastHeap = new WeakRef(heap);
  }
  return heap;
}

/** The default goes straight to its kernel, so that a program that only scores bundles no other. */
function scoreOnHeap(request: ScoreRequest): ScoreResult {
  const { batch, rows, precision } = request;
  const heap = sharedHeap();
  const { top } = heap;
  const { bytes } = LANES[precision];
  // Unlike `slice`, a constructor does not first fill its copy with zeros.
  const Copy = precision === "f32" ? Float32Array : Float64Array;
  const read = (address: number, length: number): FloatArray => new Copy(heap.floats(precision, address, length));
  try {
    const input = heap.allocate(rows.length * bytes);
    const logP = heap.allocate(batch.lengths.length * bytes);
    const gradient = request.gradient ? heap.allocate(rows.length * bytes) : 0;
    heap.floats(precision, input, rows.length).set(rows);
    if (gradient) heap.floats(precision, gradient, rows.length).fill(0);
    wasmChain(heap, precision, batch, input, logP, gradient);
    return scoreResult(request, read(logP, batch.lengths.length), gradient ? read(gradient, rows.length) : undefined);
  } finally {
    heap.top = top;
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
