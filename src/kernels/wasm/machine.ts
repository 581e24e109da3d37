/** What the kernels' drivers run on: a heap of one precision, and kernels that are emitted on first use. */
import type { FloatArray, Precision } from "../../arrays.ts";
import type { WasmFunction } from "./assembler.ts";
import { Governor } from "./governor.ts";
import { Heap, KernelModule } from "./heap.ts";
import { LANES, type Lanes } from "./instructions.ts";
import { MOST_TASKS, Pool } from "./threads.ts";

type Kernel = KernelModule<"run">;
/** A kernel for each precision and each variant, such as a size that it is unrolled for. */
export type KernelFamily = (lanes: Lanes, variant: number) => Kernel;

export function kernelFamily(emit: (lanes: Lanes, variant: number) => WasmFunction): KernelFamily {
  const kernels = new Map<number, Kernel>();
  return (lanes, variant) => {
    const key = 2 * variant + +(lanes.precision === "f64");
    let kernel = kernels.get(key);
    if (!kernel) {
      kernel = new KernelModule(() => ({ run: emit(lanes, variant) }));
      kernels.set(key, kernel);
    }
    return kernel;
  };
}

export const range = (count: number): number[] => Array.from({ length: count }, (_, i) => i);

/** Handing out a task costs a few microseconds, so each must take this many cycles. */
const LEAST_TASK = 20_000;
/** Longer shares are cut again, so that a slow thread does not hold up the rest. */
const LONGEST_TASK = 4_000_000;
/** A worker takes about this many cycles to start, so none starts until as many could have been shared. */
const STARTUP = 100_000_000;

export class Machine {
  readonly heap: Heap;
  readonly lanes: Lanes;
  readonly threads: number;
  #pool: Pool | undefined;
  readonly #governor = new Governor();
  /** Cycles of work to do before the workers start. */
  #untilStart = STARTUP;
  /** The heap's top at each open arena. */
  readonly #marks: number[] = [];
  /** Of the outermost arena: when it was opened, and its cycles that could be shared. */
  #opened = 0;
  #shareable = 0;
  #state: "free" | "sharing" | "recording" = "free";
  /** The end of the highest allocation within a split. */
  #peak = 0;

  constructor(precision: Precision, threads: number) {
    this.heap = new Heap(threads > 1);
    this.threads = this.heap.shared ? threads : 1;
    this.lanes = LANES[precision];
  }

  enter(): void {
    if (this.#marks.push(this.heap.top) > 1 || !this.#pool) return;
    this.#opened = performance.now();
    this.#shareable = 0;
  }

  leave(): void {
    this.heap.top = this.#marks.pop() ?? this.heap.top;
    if (this.#marks.length > 0 || !this.#opened || !this.#shareable) return;
    this.#governor.note(performance.now() - this.#opened, this.#shareable);
    this.#opened = 0;
  }

  /** The address of `length` numbers with arbitrary values. */
  allocate(length: number): number {
    const address = this.heap.allocate(length * this.lanes.bytes);
    this.#peak = Math.max(this.#peak, this.heap.top);
    return address;
  }

  /** The address of a copy of `data`. */
  upload(data: ArrayLike<number>): number {
    const address = this.allocate(data.length);
    this.heap.numbers[this.lanes.precision].set(data, address / this.lanes.bytes);
    return address;
  }

  read(address: number, length: number): FloatArray {
    const { precision } = this.lanes;
    // Unlike `slice`, constructing does not clear the copy first.
    return new (precision === "f32" ? Float32Array : Float64Array)(this.heap.floats(precision, address, length));
  }

  /** Frees what `body` allocates. */
  withScratch(body: () => void): void {
    const { top } = this.heap;
    body();
    this.heap.top = top;
  }

  /** The address of the number `index` places after `address`. */
  at(address: number, index: number): number {
    return address + index * this.lanes.bytes;
  }

  /** `count` rounded up to whole vectors. */
  padded(count: number): number {
    return Math.ceil(count / this.lanes.count) * this.lanes.count;
  }

  run(family: KernelFamily, variant: number, args: readonly number[]): void {
    const kernel = family(this.lanes, variant);
    if (this.#state === "recording") this.#pool?.record(kernel, args);
    else this.heap.link(kernel).run(...args);
  }

  /**
   * Covers `count` independent items, which take about `cycles` in all, by one or more calls of `part`, and frees what
   * they allocate. The kernels that `part` runs may be deferred to another thread, so it must not read their results.
   */
  split(count: number, cycles: number, part: (from: number, to: number) => void): void {
    if (count === 0) return;
    const { top } = this.heap;
    const tasks = cycles < 2 * LEAST_TASK ? 1 : this.#tasksFor(count, cycles);
    if (tasks > 1) this.#share(count, tasks, part);
    else part(0, count);
    this.heap.top = top;
  }

  dispose(): void {
    this.#pool?.dispose();
    this.heap.release();
  }

  #tasksFor(count: number, cycles: number): number {
    const threads = Math.min(this.threads, count, Math.floor(cycles / LEAST_TASK));
    if (threads < 2 || this.#state !== "free") return 1;
    if (this.#pool?.dismissed) {
      this.#pool = undefined;
      this.#untilStart = STARTUP;
    }
    this.#shareable += cycles;
    // Short kernels count for less: while JavaScript takes much of the time, its compiler has better use for a core.
    this.#untilStart -= cycles * Math.min(1, (2 * cycles) / LONGEST_TASK);
    if (this.#untilStart > 0 || (this.#pool && !this.#governor.shares)) return 1;
    return Math.min(count, MOST_TASKS, threads * Math.min(4, Math.ceil(cycles / threads / LONGEST_TASK)));
  }

  /** Records all parts but the last for the workers, and runs that one here. */
  #share(count: number, tasks: number, part: (from: number, to: number) => void): void {
    this.#pool ??= new Pool(this.heap, this.threads - 1);
    const bound = (task: number): number => Math.floor((task * count) / tasks);
    try {
      this.#state = "recording";
      for (let task = 1; task < tasks; task++) {
        this.#peak = this.heap.top;
        part(bound(task - 1), bound(task));
        this.#pool.post();
        // Tasks run at once, so each needs scratch of its own.
        this.heap.top = this.#peak;
      }
      this.#state = "sharing";
      part(bound(tasks - 1), count);
    } finally {
      this.#state = "free";
      this.#pool.finish();
    }
  }
}
