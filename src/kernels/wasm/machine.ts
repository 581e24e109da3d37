/** What the kernels' drivers run on: a heap of one precision, and kernels that are emitted on first use. */
import type { Precision } from "../../arrays.ts";
import type { WasmFunction } from "./assembler.ts";
import { Heap, KernelModule } from "./heap.ts";
import { LANES, type Lanes } from "./instructions.ts";

export type Kernel = KernelModule<"run">;
/** A kernel for each precision and each variant, such as a size that it is unrolled for. */
export type KernelFamily = (lanes: Lanes, variant?: number) => Kernel;

export function kernelFamily(emit: (lanes: Lanes, variant: number) => WasmFunction): KernelFamily {
  const kernels = new Map<number, Kernel>();
  return (lanes, variant = 0) => {
    const key = 2 * variant + +(lanes.precision === "f64");
    const kernel = kernels.get(key) ?? new KernelModule(() => ({ run: emit(lanes, variant) }));
    kernels.set(key, kernel);
    return kernel;
  };
}

export const range = (count: number): number[] => Array.from({ length: count }, (_, i) => i);

export class Machine {
  readonly heap: Heap;
  readonly lanes: Lanes;

  constructor(precision: Precision, _threads: number) {
    this.heap = new Heap();
    this.lanes = LANES[precision];
  }

  /** The address of `length` numbers with arbitrary values. */
  allocate(length: number): number {
    return this.heap.allocate(length * this.lanes.bytes);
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

  /** Covers `count` independent items, which take about `cycles` in all, by one or more calls of `part`. */
  split(count: number, _cycles: number, part: (from: number, to: number) => void): void {
    if (count > 0) this.withScratch(() => part(0, count));
  }

  dispose(): void {}
}
