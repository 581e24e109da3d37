import type { ArrayOutput, FloatArray, Precision } from "./arrays.ts";
import { TempogradError } from "./errors.ts";
import { type CpuBackend, DEFAULT_THREADS } from "./kernels/backend.ts";
import { wasmChain } from "./kernels/wasm/chain.ts";
import { ThreadedMachine } from "./kernels/wasm/threaded-machine.ts";
import { availableThreads } from "./kernels/wasm/threads.ts";
import { checkInteger } from "./options.ts";
import { programOrStandIn, scoreStandIns } from "./score-large.ts";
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
  /** The most threads to use, where they pay. They never change a result. Default: one for each core, up to 8. */
  readonly threads?: number;
}

const OPTIONS = [...SCORE_OPTIONS, "backend", "threads"];

/** Held weakly, so that the memory and the workers of one large call are given back. */
const machines: Record<Precision, WeakRef<ThreadedMachine>[]> = { f32: [], f64: [] };

/** Threads need shared memory, which is slower to copy to and from. It takes this much work, in edges, to repay that. */
const LEAST_SHARED = { work: 70_000, ofNumber: 2 };

function repaysThreads({ batch: { programs, lengths }, rows }: ScoreRequest): boolean {
  let edges = 0;
  for (let b = 0; b < programs.length; b++) edges += programs[b].graph.edgeFrom.length * lengths[b];
  return programs.length > 2 && edges + LEAST_SHARED.ofNumber * rows.length > LEAST_SHARED.work;
}

/** The default goes straight to its kernel, so that a program that only scores bundles no other. */
function scoreOnMachine(request: ScoreRequest, threads: number): ScoreResult {
  const { batch, rows, precision } = request;
  const { length } = rows;
  let machine = machines[precision][threads]?.deref();
  if (!machine) {
    machine = new ThreadedMachine(precision, availableThreads(threads));
    machines[precision][threads] = new WeakRef(machine);
  }
  machine.enter();
  try {
    const address = machine.upload(rows);
    const logP = machine.allocate(batch.lengths.length);
    const gradient = request.gradient ? machine.allocate(length) : 0;
    wasmChain(machine, batch, { address, length }, logP, gradient);
    const slopes = gradient ? machine.read(gradient, length) : undefined;
    return scoreResult(request, machine.read(logP, batch.lengths.length), slopes);
  } finally {
    machine.leave();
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
  const request = readScoreOptions(options, OPTIONS, programOrStandIn);
  const threads = checkInteger("threads", options.threads ?? DEFAULT_THREADS);
  const result =
    options.backend === undefined
      ? scoreOnMachine(request, repaysThreads(request) ? threads : 1)
      : scoreOnBackend(request, options.backend);
  scoreStandIns(request, result);
  return result;
}
