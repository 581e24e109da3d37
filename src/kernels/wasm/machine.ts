/** What the kernels' drivers run on: a heap of one precision, and kernels that are emitted on first use. */
import type { FloatArray, Precision } from "../../arrays.ts";
import type { WasmFunction } from "./assembler.ts";
import { Heap, KernelModule } from "./heap.ts";
import { LANES, type Lanes } from "./instructions.ts";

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
export const LEAST_TASK = 20_000;

/** A machine of one thread. `ThreadedMachine` shares its splits out. */
export class Machine {
  readonly heap: Heap;
  readonly lanes: Lanes;
  readonly threads: number;
  /** The heap's top at each open arena. */
  protected readonly marks: number[] = [];
  /** The end of the highest allocation within a split. */
  protected peak = 0;

  constructor(precision: Precision, threads = 1) {
    this.heap = new Heap(threads > 1);
    this.threads = this.heap.shared ? threads : 1;
    this.lanes = LANES[precision];
  }

  enter(): void {
    this.marks.push(this.heap.top);
  }

  leave(): void {
    this.heap.top = this.marks.pop() ?? this.heap.top;
  }

  /** The address of `length` numbers with arbitrary values. */
  allocate(length: number): number {
    const address = this.heap.allocate(length * this.lanes.bytes);
    this.peak = Math.max(this.peak, this.heap.top);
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
    this.heap.link(family(this.lanes, variant)).run(...args);
  }

  /**
   * Covers `count` independent items, which take so many cycles in all, by one or more calls of `part`, and frees what
   * they allocate. The kernels that `part` runs may be deferred to another thread, so it must not read their results.
   */
  split(count: number, _cycles: number, part: (from: number, to: number) => void): void {
    if (count === 0) return;
    const { top } = this.heap;
    part(0, count);
    this.heap.top = top;
  }

  dispose(): void {
    this.heap.release();
  }
}
