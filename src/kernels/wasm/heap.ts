import type { FloatArray, Precision } from "../../arrays.ts";
import { TempogradError } from "../../errors.ts";
import { assemble, type WasmFunction } from "./assembler.ts";
import { isCommon, type Memory, openMemory, type Stretch } from "./memory.ts";

/** A heap takes memory in multiples of this. */
const GRAIN = 65536;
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
    this.#compiled[+sharedMemory] ??= compile(assemble(this.#emit(), sharedMemory));
    return this.#compiled[+sharedMemory];
  }
}

function compile(bytes: ReturnType<typeof assemble>): WebAssembly.Module {
  try {
    return new WebAssembly.Module(bytes);
  } catch (cause) {
    if (!WebAssembly.validate(bytes)) throw cause;
    const advice = "If a Content-Security-Policy applies, add 'wasm-unsafe-eval' to its script-src.";
    throw new TempogradError("backend", `This runtime refused to compile WebAssembly. ${advice}`, { cause });
  }
}

let forgotten: FinalizationRegistry<() => void> | undefined;

/** Apart from the heap's constructor, so that the callback does not hold the heap. */
function releaser(memory: Memory, stretches: Stretch[]): () => void {
  return () => memory.release(stretches);
}

/**
 * WebAssembly memory that is allocated as a stack: note `top`, allocate, and set `top` back to free it all. Growth
 * detaches views, and heaps may share a memory, so take views after the last `allocate` on any heap.
 */
export class Heap {
  readonly memory: WebAssembly.Memory;
  readonly shared: boolean;
  top = 0;
  readonly #space: Memory;
  /** By address, so that a later allocation always lies above an earlier one. There is one unless the memory is common. */
  readonly #stretches: Stretch[] = [];
  readonly #instances = new WeakMap<KernelModule, Exports<string>>();

  /** `shared` is a wish, which the runtime may refuse. */
  constructor(shared = false) {
    this.#space = openMemory(shared);
    ({ wasm: this.memory, shared: this.shared } = this.#space);
    if (!isCommon(this.#space)) return;
    forgotten ??= new FinalizationRegistry((release) => release());
    forgotten.register(this, releaser(this.#space, this.#stretches));
  }

  /** Views of the whole memory, replaced as it grows. */
  get words(): Int32Array {
    return this.#space.words;
  }

  get numbers(): Record<Precision, FloatArray> {
    return this.#space.numbers;
  }

  /** The address of `bytes` bytes with arbitrary contents. A whole vector may be read or written at the last of them. */
  allocate(bytes: number): number {
    const size = Math.ceil((bytes + 16) / ALIGNMENT) * ALIGNMENT;
    const stretches = this.#stretches;
    let i = 0;
    while (i < stretches.length && Math.max(this.top, stretches[i].start) + size > stretches[i].end) i++;
    const address = Math.max(this.top, (stretches[i] ?? this.#grow(size)).start);
    this.top = address + size;
    return address;
  }

  /** Frees everything now, for other heaps in the same memory. */
  release(): void {
    this.#space.release(this.#stretches);
    this.top = 0;
  }

  floats(precision: Precision, address: number, length: number): FloatArray {
    return new (precision === "f32" ? Float32Array : Float64Array)(this.#space.buffer, address, length);
  }

  ints(address: number, length: number): Int32Array {
    return new Int32Array(this.#space.buffer, address, length);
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

  /** Gives a last stretch that has room for `size` more bytes. */
  #grow(size: number): Stretch {
    const rounded = (bytes: number): number => Math.ceil(bytes / GRAIN) * GRAIN;
    const last = this.#stretches.at(-1);
    if (last && this.#space.extend(last, rounded(Math.max(this.top, last.start) + size))) return last;
    const stretch = this.#space.take(rounded(size), last?.end ?? 0);
    this.#stretches.push(stretch);
    return stretch;
  }
}
