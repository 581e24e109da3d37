import type { FloatArray, Precision } from "../../arrays.ts";
import { TempogradError } from "../../errors.ts";
import { assemble, MOST_PAGES, type WasmFunction } from "./assembler.ts";

const PAGE = 65536;
/** A cache line, so that no vector straddles two and no two threads write to one. */
const ALIGNMENT = 64;

export type Exports<Name extends string> = Record<Name, (...args: number[]) => number>;

/** Functions that are emitted and compiled on first use, and can then be linked to any heap. */
export class KernelModule<Name extends string = string> {
  readonly #emit: () => Record<Name, WasmFunction>;
  readonly #compiled: WebAssembly.Module[] = [];

  constructor(emit: () => Record<Name, WasmFunction>) {
    this.#emit = emit;
  }

  compiled(sharedMemory: boolean): WebAssembly.Module {
    this.#compiled[+sharedMemory] ??= new WebAssembly.Module(assemble(this.#emit(), sharedMemory));
    return this.#compiled[+sharedMemory];
  }
}

/**
 * One WebAssembly memory, allocated as a stack: note `top`, allocate, and set `top` back to free it all. The garbage
 * collector takes the memory with its heap. Growth detaches views, so take them after the last `allocate`.
 */
export class Heap {
  readonly memory: WebAssembly.Memory;
  readonly shared: boolean;
  top: number = ALIGNMENT;
  /** Views of the whole memory, replaced as it grows. */
  words!: Int32Array;
  numbers!: Record<Precision, FloatArray>;
  #buffer!: ArrayBuffer;
  /** The collector does not count shared memory, and would let dead heaps pile up. It counts this untouched twin. */
  #ballast: WebAssembly.Memory | undefined;
  readonly #instances = new WeakMap<KernelModule, Exports<string>>();

  constructor(shared = false) {
    this.shared = shared;
    this.memory = new WebAssembly.Memory({ initial: 4, maximum: MOST_PAGES, shared });
    this.#view();
  }

  /** The address of `bytes` bytes with arbitrary contents. A whole vector may be read or written at the last of them. */
  allocate(bytes: number): number {
    const address = this.top;
    const end = address + Math.ceil((bytes + 16) / ALIGNMENT) * ALIGNMENT;
    if (end > 4 * this.words.length) this.#grow(end);
    this.top = end;
    return address;
  }

  floats(precision: Precision, address: number, length: number): FloatArray {
    return new (precision === "f32" ? Float32Array : Float64Array)(this.#buffer, address, length);
  }

  ints(address: number, length: number): Int32Array {
    return new Int32Array(this.#buffer, address, length);
  }

  link<Name extends string>(module: KernelModule<Name>): Exports<Name> {
    let exports = this.#instances.get(module);
    if (!exports) {
      const instance = new WebAssembly.Instance(module.compiled(this.shared), { env: { memory: this.memory } });
      exports = instance.exports as Exports<string>;
      this.#instances.set(module, exports);
    }
    return exports;
  }

  #view(): void {
    const { buffer } = this.memory;
    this.#buffer = buffer;
    this.words = new Int32Array(buffer);
    this.numbers = { f32: new Float32Array(buffer), f64: new Float64Array(buffer) };
  }

  #grow(bytes: number): void {
    const pages = this.#buffer.byteLength / PAGE;
    try {
      // Doubling costs nothing until the pages are touched.
      const more = Math.max(Math.ceil(bytes / PAGE), Math.min(2 * pages, MOST_PAGES)) - pages;
      this.memory.grow(more);
      if (this.shared) this.#ballast ??= new WebAssembly.Memory({ initial: 0 });
      this.#ballast?.grow(more);
    } catch (cause) {
      const message = `This needs ${Math.ceil(bytes / 2 ** 20)} MiB of WebAssembly memory at once, and at most ${(MOST_PAGES * PAGE) / 2 ** 20} MiB can be had. Use smaller batches.`;
      throw new TempogradError("limit", message, { cause });
    }
    this.#view();
  }
}
