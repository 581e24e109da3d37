/**
 * Worker threads over one shared heap. The drivers stay on the calling thread: they record kernel calls, cut into
 * independent tasks, and then every thread claims tasks until none is left. The caller claims them too, so a job ends
 * with the same bits whether the workers are running, still starting, or missing.
 */
import { TempogradError } from "../../errors.ts";
import { usableCores } from "./cores.ts";
import type { Heap, KernelModule } from "./heap.ts";

/** Indices into the shared Int32Array. The first three count tasks since the start, and have a cache line each. */
const [POSTED, CLAIMED, FINISHED, MODULES, PAGES, FAILED, MESSAGE, BOUNDS] = [0, 16, 32, 48, 49, 50, 64, 256];
/** The most tasks of one job. Each has a pair of bounds on its calls, in a ring. */
export const MOST_TASKS = 64;
/** Where the calls lie, in doubles. A call is its kernel's number, its count of arguments, and the arguments. */
const [CALLS, CAPACITY] = [256, 2 ** 17];
/** A pool keeps every kernel that it has run, and formulas bring new ones without end. Past this many, it is replaced. */
const MOST_KERNELS = 1024;
/** How often an idle worker looks for a task before it sleeps: about the gap between the kernels of a training step. */
const SPINS = 50_000;

/**
 * The worker's whole program. It is text because bundlers would rewrite a function, and need configuring for a file.
 * It returns to its event loop only to receive a module that the next task needs.
 */
const WORKER = `
const port = globalThis.process?.getBuiltinModule?.("node:worker_threads").parentPort ?? self;
const kernels = [], args = [];
let control, calls, memory, pages;
function work(task) {
  if (pages !== control[${PAGES}]) pages = memory.grow(0);
  const bounds = ${BOUNDS} + 2 * (task & ${MOST_TASKS - 1});
  for (let at = control[bounds]; at < control[bounds + 1]; at += 2 + args.length) {
    args.length = calls[at + 1];
    for (let i = 0; i < args.length; i++) args[i] = calls[at + 2 + i];
    kernels[calls[at]](...args);
  }
}
function isPostedSoon(task) {
  for (let spin = 0; spin < ${SPINS}; spin++) if (Atomics.load(control, ${POSTED}) !== task) return true;
  return false;
}
port.onmessage = ({ data }) => {
  if (data.memory) ({ control, calls, memory } = data);
  else kernels.push(new WebAssembly.Instance(data, { env: { memory } }).exports.run);
  for (;;) {
    const task = Atomics.load(control, ${CLAIMED});
    if (Atomics.load(control, ${POSTED}) === task) isPostedSoon(task) || Atomics.wait(control, ${POSTED}, task);
    else if (control[${MODULES}] > kernels.length) return;
    else if (Atomics.compareExchange(control, ${CLAIMED}, task, task + 1) === task) {
      try {
        work(task);
      } catch (error) {
        const text = [...String(error).slice(0, ${BOUNDS - MESSAGE})].map((c) => c.charCodeAt(0));
        control.set(text, ${MESSAGE});
        control[${FAILED}] = text.length;
      }
      Atomics.add(control, ${FINISHED}, 1);
      Atomics.notify(control, ${FINISHED});
    }
  }
};`;

interface Thread {
  postMessage(message: unknown): void;
  terminate(): unknown;
}

/** `getBuiltinModule` is synchronous, and invisible to bundlers. It came with Node 20.16. */
const nodeThreads = (): typeof import("node:worker_threads") | undefined =>
  globalThis.process?.getBuiltinModule?.("node:worker_threads");

/** How many threads, up to `most`, this runtime can run at once over shared memory. */
export function availableThreads(most: number): number {
  if (most > 1 && nodeThreads()) return Math.min(most, usableCores());
  return globalThis.crossOriginIsolated && globalThis.Worker ? Math.min(most, navigator.hardwareConcurrency) : 1;
}

function spawn(onError: (message: string) => void): Thread {
  const node = nodeThreads();
  if (node) {
    const worker = new node.Worker(WORKER, { eval: true, execArgv: [] });
    worker.on("error", ({ message }) => onError(message)).unref();
    return worker;
  }
  const url = URL.createObjectURL(new Blob([WORKER], { type: "text/javascript" }));
  const worker = new Worker(url);
  URL.revokeObjectURL(url);
  // A page whose policy forbids such workers reports an error without a message, and simply runs on one thread.
  worker.onerror = ({ message }): unknown => message && onError(message);
  return worker;
}

/** What the threads' handlers may hold. It does not lead back to the pool, so a forgotten pool is collected. */
interface Crew {
  readonly threads: Thread[];
  failure?: string;
}

/** Finalizers do not run inside a synchronous loop, so only this many of the newest pools keep their workers. */
const MOST_CREWS = 4;
const crews = new Set<Crew>();

function hire(count: number): Crew {
  for (const oldest of crews) if (crews.size >= MOST_CREWS) dismiss(oldest);
  const crew: Crew = { threads: [] };
  const fail = (message: string): void => {
    crew.failure = message;
  };
  try {
    while (crew.threads.length < count) crew.threads.push(spawn(fail));
  } catch {
    // Where a policy forbids workers, the caller does all the work.
  }
  crews.add(crew);
  return crew;
}

function dismiss(crew: Crew): void {
  crews.delete(crew);
  for (const thread of crew.threads.splice(0)) thread.terminate();
}

const boundsOf = (task: number): number => BOUNDS + 2 * (task & (MOST_TASKS - 1));

let forgotten: FinalizationRegistry<Crew> | undefined;

export class Pool {
  readonly #heap: Heap;
  readonly #crew: Crew;
  readonly #control: Int32Array;
  readonly #calls: Float64Array;
  readonly #numbers = new Map<KernelModule, number>();
  readonly #kernels: ((...args: number[]) => unknown)[] = [];
  /** The calls of the task that is being recorded. */
  #start = CALLS;
  #end = CALLS;

  constructor(heap: Heap, workers: number) {
    const shared = new SharedArrayBuffer(8 * CAPACITY);
    this.#heap = heap;
    this.#control = new Int32Array(shared);
    this.#calls = new Float64Array(shared);
    this.#crew = hire(workers);
    this.#send({ control: this.#control, calls: this.#calls, memory: heap.memory });
    forgotten ??= new FinalizationRegistry(dismiss);
    forgotten.register(this, this.#crew);
  }

  get dismissed(): boolean {
    return !crews.has(this.#crew);
  }

  /** Appends a call to the next task. */
  record(kernel: KernelModule<"run">, args: readonly number[]): void {
    if (this.#end + 2 + args.length > CAPACITY) {
      // The task so far runs now, and its rest becomes a new one.
      this.post();
      this.finish();
    }
    let number = this.#numbers.get(kernel);
    if (number === undefined) {
      number = this.#kernels.push(this.#heap.link(kernel).run) - 1;
      this.#numbers.set(kernel, number);
      this.#send(kernel.compiled(true));
    }
    const calls = this.#calls;
    calls[this.#end++] = number;
    calls[this.#end++] = args.length;
    for (const value of args) calls[this.#end++] = value;
  }

  /** Offers the recorded task to the workers. */
  post(): void {
    const control = this.#control;
    const bounds = boundsOf(control[POSTED]);
    control[bounds] = this.#start;
    control[bounds + 1] = this.#start = this.#end;
    control[PAGES] = this.#heap.memory.buffer.byteLength / 65536;
    control[MODULES] = this.#kernels.length;
    Atomics.add(control, POSTED, 1);
    Atomics.notify(control, POSTED);
  }

  /** Runs the tasks that no worker has claimed, and waits for the rest. */
  finish(): void {
    const [control, calls] = [this.#control, this.#calls];
    let failure: unknown = this.#crew.failure;
    const posted = control[POSTED];
    for (let task = Atomics.load(control, CLAIMED); task !== posted; task = Atomics.load(control, CLAIMED)) {
      if (Atomics.compareExchange(control, CLAIMED, task, task + 1) !== task) continue;
      try {
        for (let at = control[boundsOf(task)]; at < control[boundsOf(task) + 1]; at += 2 + calls[at + 1]) {
          this.#kernels[calls[at]](...calls.subarray(at + 2, at + 2 + calls[at + 1]));
        }
      } catch (error) {
        failure = error;
      }
      Atomics.add(control, FINISHED, 1);
    }
    for (
      let spin = 0, done = Atomics.load(control, FINISHED);
      done !== posted;
      done = Atomics.load(control, FINISHED)
    ) {
      // A late worker may be waiting for this very core. A page's main thread is not allowed to sleep.
      if (++spin > SPINS / 4 && !globalThis.document) Atomics.wait(control, FINISHED, done, 100);
    }
    this.#start = this.#end = CALLS;
    if (this.#kernels.length > MOST_KERNELS) this.dispose();
    const length = Atomics.exchange(control, FAILED, 0);
    if (length) failure = `in a worker, ${String.fromCharCode(...control.subarray(MESSAGE, MESSAGE + length))}`;
    if (failure) throw new TempogradError("backend", `A task failed: ${failure}. Try threads: 1.`);
  }

  dispose(): void {
    dismiss(this.#crew);
  }

  #send(message: unknown): void {
    for (const thread of this.#crew.threads) thread.postMessage(message);
  }
}
