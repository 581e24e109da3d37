/**
 * Arrays of any length over pages of a limited one, and the arenas that free them. A page never changes, so arrays
 * share pages: taking a range or joining costs nothing until a kernel needs the result in one page.
 */
import { TempogradError } from "../../errors.ts";
import type { Limits } from "./hardware.ts";
import type { Page, Queue } from "./queue.ts";
import { kernelSource } from "./source.ts";

export interface Piece {
  readonly page: Page;
  readonly offset: number;
  readonly length: number;
}

export interface GpuArray {
  readonly length: number;
  pieces: readonly Piece[];
}

/** The named axes of a kernel's output, outermost first. */
export type Extents = Readonly<Record<string, number>>;
/** A kernel's arguments, by the names that its body uses. WebGPU allows seven arrays. */
export type Arguments = Readonly<Record<string, GpuArray | number>>;

/** How many pieces one launch interleaves. */
const FAN_IN = 7;
const INTERLEAVE = Array.from(
  { length: FAN_IN },
  (_, k) => `if (at < width${k}) { return part${k}[offset${k} + row * width${k} + at]; } at -= width${k};`,
).join("\n");

export function totalLength(items: readonly { readonly length: number }[]): number {
  return items.reduce((total, { length }) => total + length, 0);
}

/** `compute` for each run of at most `most` among `count` things. */
export function inRuns<T>(count: number, most: number, compute: (first: number, count: number) => T): T[] {
  return Array.from({ length: Math.ceil(count / most) }, (_, k) => compute(k * most, Math.min(most, count - k * most)));
}

export class Storage {
  readonly limits: Limits;
  readonly #queue: Queue;
  /** The first holds the lasting arrays. */
  readonly #arenas: Set<GpuArray>[] = [new Set()];

  constructor(queue: Queue, limits: Limits) {
    this.#queue = queue;
    this.limits = limits;
  }

  enter(): void {
    this.#arenas.push(new Set());
  }

  leave(): void {
    for (const array of this.#arenas.pop() ?? []) this.#point(array, []);
  }

  dispose(): void {
    while (this.#arenas.length > 0) this.leave();
    this.enter();
  }

  /** Frees every array that `compute` makes, but for its result or the arrays directly in its result. */
  scope<T>(compute: () => T): T {
    this.enter();
    try {
      const result = compute();
      const [outer, inner] = this.#arenas.slice(-2);
      for (const kept of [result, ...Object.values(result ?? {})] as GpuArray[]) {
        if (inner.delete(kept)) outer.add(kept);
      }
      return result;
    } finally {
      this.leave();
    }
  }

  upload(data: ArrayLike<number>): GpuArray {
    const numbers = ArrayBuffer.isView(data) ? (data as Float32Array) : Float32Array.from(data);
    const upload = (first: number, count: number): Page => this.#queue.upload(numbers.subarray(first, first + count));
    return this.#ofPages(inRuns(data.length, this.limits.page, upload));
  }

  async read({ length, pieces }: GpuArray): Promise<Float32Array> {
    const parts = await Promise.all(pieces.map((piece) => this.#queue.read(piece.page, piece.offset, piece.length)));
    if (parts.length === 1) return parts[0];
    const data = new Float32Array(length);
    let filled = 0;
    for (const part of parts) {
      data.set(part, filled);
      filled += part.length;
    }
    return data;
  }

  assign(target: GpuArray, source: GpuArray): void {
    this.#point(target, source.pieces);
  }

  range(array: GpuArray, first: number, length: number): GpuArray {
    const pieces: Piece[] = [];
    let start = 0;
    for (const piece of array.pieces) {
      const [from, to] = [Math.max(first, start), Math.min(first + length, start + piece.length)];
      if (from < to) pieces.push({ page: piece.page, offset: piece.offset + from - start, length: to - from });
      start += piece.length;
    }
    return this.#ofPieces(pieces);
  }

  join(arrays: readonly GpuArray[]): GpuArray {
    return this.#ofPieces(arrays.flatMap(({ pieces }) => pieces));
  }

  /** Ranges of `most` numbers. Where they fit pages the array moves into those, so that a held data set moves once. */
  cut(array: GpuArray, most: number): GpuArray[] {
    const ranges = inRuns(array.length, most, (first, length) => this.range(array, first, length));
    if (most > this.limits.page) return ranges;
    for (const range of ranges) this.#pageOf(range);
    this.assign(array, this.join(ranges));
    return ranges;
  }

  /** Joins arrays, each seen as `rows` rows, side by side. The result fits a page. */
  interleave(arrays: readonly GpuArray[], rows: number): GpuArray {
    const pieces = arrays.flatMap((array) => {
      if (rows > 1 && array.pieces.length > 1) this.#pageOf(array);
      return array.pieces;
    });
    return this.#interleave(pieces, rows);
  }

  /** Runs `body`, which source.ts describes, for each index of the output. That and each argument must fit a page. */
  launch(extents: Extents, values: Arguments, body: string): GpuArray {
    const paged = Object.entries(values).map(([name, x]) => [name, typeof x === "number" ? x : this.#pageOf(x)]);
    return this.#launch(extents, Object.fromEntries(paged), body);
  }

  #launch(extents: Extents, values: Record<string, Page | number>, body: string): GpuArray {
    const sizes = Object.values(extents);
    const length = sizes.reduce((product, size) => product * size, 1);
    if (length === 0) return this.#ofPieces([]);
    this.#checkFits(length);
    const source = kernelSource(Object.keys(extents), Object.keys(values), body);
    return this.#ofPages([this.#queue.launch(source, length, [length, ...sizes, ...Object.values(values)])]);
  }

  #interleave(pieces: readonly Piece[], rows: number): GpuArray {
    if (pieces.length > FAN_IN) {
      const merge = (first: number, count: number): GpuArray =>
        this.#interleave(pieces.slice(first, first + count), rows);
      return this.scope(() => this.interleave(inRuns(pieces.length, FAN_IN, merge), rows));
    }
    const values: Record<string, Page | number> = {};
    for (let k = 0; k < FAN_IN && pieces.length > 0; k++) {
      const { page, offset, length } = pieces[k] ?? { ...pieces[0], length: 0 };
      Object.assign(values, { [`part${k}`]: page, [`offset${k}`]: offset, [`width${k}`]: length / rows });
    }
    const body = `let at = column;\n${INTERLEAVE}\nreturn 0;`;
    return this.#launch({ row: rows, column: totalLength(pieces) / rows }, values, body);
  }

  /** Moves an array to the start of a single page, unless it is there. */
  #pageOf(array: GpuArray): Page {
    this.#checkFits(array.length);
    if (array.length === 0) return this.upload([0]).pieces[0].page; // gpu.js has no empty arrays.
    if (array.pieces.length > 1 || array.pieces[0].offset > 0) {
      this.scope(() => this.assign(array, this.#interleave(array.pieces, 1)));
    }
    return array.pieces[0].page;
  }

  #checkFits(length: number): void {
    if (length <= this.limits.page) return;
    const problem = `A part of this work that cannot be split has ${length} numbers`;
    const advice = "Make it smaller, or run it on the CPU.";
    throw new TempogradError("limit", `${problem}, and the GPU's limit is ${this.limits.page}. ${advice}`);
  }

  #ofPages(pages: readonly Page[]): GpuArray {
    return this.#ofPieces(pages.map((page) => ({ page, offset: 0, length: page.length })));
  }

  #ofPieces(pieces: readonly Piece[]): GpuArray {
    const array: GpuArray = { length: totalLength(pieces), pieces: [] };
    this.#point(array, pieces);
    this.#arenas[this.#arenas.length - 1].add(array);
    return array;
  }

  #point(array: GpuArray, pieces: readonly Piece[]): void {
    for (const { page } of pieces) page.references++;
    for (const { page } of array.pieces) this.#queue.release(page);
    array.pieces = pieces;
  }
}
