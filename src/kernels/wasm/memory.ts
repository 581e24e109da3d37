/**
 * WebAssembly memories. Each reserves up to 10 GB of addresses, so a runtime may refuse one more: Chromium past about
 * 120, and Node under `ulimit -v`. A heap has a memory of its own while it can, which the garbage collector takes with
 * it, and otherwise takes stretches of a common one.
 */
import type { FloatArray, Precision } from "../../arrays.ts";
import { TempogradError } from "../../errors.ts";
import { MOST_PAGES } from "./assembler.ts";

const PAGE = 65536;
/** Address 0 stands for "none" in the kernels, so the first cache line is never given out. */
const FIRST_ADDRESS = 64;
/** The maximum sizes to ask for, in turn. Phones refuse a large one even if it will never be reached. */
const MAXIMA = [MOST_PAGES, MOST_PAGES / 4, MOST_PAGES / 16];
/** A refusal is slow, as the runtime collects its garbage first, so it is not asked again for this long. */
const RETRY_MS = 10_000;

/** The addresses [start, end). */
export interface Stretch {
  readonly start: number;
  end: number;
}

export class Memory {
  readonly wasm: WebAssembly.Memory;
  readonly shared: boolean;
  /** Views of the whole memory, replaced as it grows. */
  buffer!: ArrayBuffer;
  words!: Int32Array;
  numbers!: Record<Precision, FloatArray>;
  /** When the runtime last refused a memory beside this one. */
  refusedAt = -Infinity;
  readonly #mostPages: number;
  /** The stretches in use, by address. */
  #taken: Stretch[] = [];
  /** The collector does not count shared memory, and would let dead ones pile up. It counts these untouched twins. */
  readonly #ballast: ArrayBuffer[] = [];

  constructor(shared: boolean, mostPages: number) {
    this.wasm = new WebAssembly.Memory({ initial: 4, maximum: mostPages, shared });
    [this.shared, this.#mostPages] = [shared, mostPages];
    this.#view();
  }

  get isHalfFull(): boolean {
    return 2 * this.#taken.reduce((bytes, { start, end }) => bytes + end - start, 0) > this.#mostPages * PAGE;
  }

  /** The lowest free stretch of so many bytes that begins at `least` or later. */
  take(bytes: number, least: number): Stretch {
    let start = Math.max(least, FIRST_ADDRESS);
    let index = 0;
    for (; index < this.#taken.length && this.#taken[index].start < start + bytes; index++) {
      start = Math.max(start, this.#taken[index].end);
    }
    const stretch = { start, end: start + bytes };
    this.#reach(stretch.end);
    this.#taken.splice(index, 0, stretch);
    return stretch;
  }

  /** Moves a stretch's end, unless another is in the way. */
  extend(stretch: Stretch, end: number): boolean {
    if (this.#taken[this.#taken.indexOf(stretch) + 1]?.start < end) return false;
    this.#reach(end);
    stretch.end = end;
    return true;
  }

  /** Frees these stretches, and empties the list. */
  release(stretches: Stretch[]): void {
    const freed = new Set(stretches.splice(0));
    this.#taken = this.#taken.filter((stretch) => !freed.has(stretch));
  }

  #view(): void {
    const { buffer } = this.wasm;
    this.buffer = buffer;
    this.words = new Int32Array(buffer);
    this.numbers = { f32: new Float32Array(buffer), f64: new Float64Array(buffer) };
  }

  #reach(bytes: number): void {
    const [pages, needed] = [this.buffer.byteLength / PAGE, Math.ceil(bytes / PAGE)];
    if (needed <= pages) return;
    let cause: unknown;
    // Doubling costs nothing until the pages are touched, but a small device may grant only what is needed.
    for (const wanted of [Math.max(needed, Math.min(2 * pages, this.#mostPages)), needed]) {
      try {
        const ballast = this.shared && wanted <= this.#mostPages && new ArrayBuffer((wanted - pages) * PAGE);
        this.wasm.grow(wanted - pages);
        if (ballast) this.#ballast.push(ballast);
        this.#view();
        return;
      } catch (error) {
        cause = error;
      }
    }
    const most = (needed > this.#mostPages ? this.#mostPages : pages) / 16;
    const message = `This needs ${Math.ceil(needed / 16)} MiB of WebAssembly memory at once, and at most ${Math.floor(most)} MiB can be had. Use smaller batches.`;
    throw new TempogradError("limit", message, { cause });
  }
}

/** The oldest memory that is still in use. Only this one is known here, since a weak reference keeps its target alive through a synchronous loop. */
let common: WeakRef<Memory> | undefined;

export function isCommon(memory: Memory): boolean {
  return common?.deref() === memory;
}

/** A memory for a new heap. It may be smaller than usual, in use by others, or not `shared` as was asked. */
export function openMemory(shared: boolean): Memory {
  if (!globalThis.WebAssembly) {
    throw new TempogradError("backend", "This runtime has no WebAssembly, which scores and models need. Enable it.");
  }
  const oldest = common?.deref();
  if (oldest && performance.now() < oldest.refusedAt + RETRY_MS && !oldest.isHalfFull) return oldest;
  let cause: unknown;
  // Threads only save time, so room comes before them.
  const kinds = [...(shared ? [[true, MOST_PAGES] as const] : []), ...MAXIMA.map((pages) => [false, pages] as const)];
  for (const [isShared, pages] of kinds) {
    try {
      const memory = new Memory(isShared, pages);
      if (!oldest) common = new WeakRef(memory);
      return memory;
    } catch (error) {
      cause = error;
    }
    if (oldest && !isShared) {
      oldest.refusedAt = performance.now();
      return oldest;
    }
  }
  const advice = "One takes about 10 GB of addresses, though little real memory, so raise any limit such as ulimit -v.";
  throw new TempogradError("limit", `The runtime refused a WebAssembly memory. ${advice}`, { cause });
}
