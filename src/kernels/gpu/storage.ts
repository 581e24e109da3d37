/**
 * Arrays of any length over pages of a limited one, and the arenas that free them. A page never changes, so arrays
 * share pages: taking a range costs nothing, and joining costs nothing until a kernel needs the result in one page.
 */
import { TempogradError } from "../../errors.ts";
import type { Limits } from "./hardware.ts";
import { inRuns, type Page, type Piece, type Runner, totalLength } from "./runner.ts";
import { buildKernel, type Kernel, type Schedule } from "./source.ts";

export interface GpuArray {
  readonly length: number;
  pieces: readonly Piece[];
}

/** The named axes of a kernel's output, outermost first. */
export type Extents = Readonly<Record<string, number>>;
/** A kernel's arguments, by the names that its body uses. WebGPU allows seven arrays. */
export type Arguments = Readonly<Record<string, GpuArray | number>>;

export interface LaunchOptions {
  /** About how many multiply-adds each number of the output takes. Without it, a launch is taken to be light. */
  readonly work?: number;
  /** The sides of the block that one thread computes, by axis. The body must be for these sides alone. */
  readonly block?: Extents;
  readonly schedule?: Schedule;
  /** In a scan, the most positions on the first axis for one launch. */
  readonly mostSteps?: number;
}

/** How many pieces one launch interleaves. */
const FAN_IN = 7;
const PARTS = Array.from({ length: FAN_IN }, (_, k) => [`part${k}`, `width${k}`]);
const INTERLEAVE = `let at = column;
  ${PARTS.map(([part, width]) => `if (at < ${width}) { return ${part}[row * ${width} + at]; } at -= ${width};`).join("\n")}
  return 0;`;
/** What a number of a light launch costs, in multiply-adds. A whole page of them needs no splitting. */
const THREAD_WORK = 8;
const NO_OPTIONS: LaunchOptions = {};

/** For runners whose threads write one number and those that write blocks: by body, kernels with their arguments' names. */
const KERNELS = [0, 1].map(() => new Map<string, { axes: string[]; names: string[]; kernel: Kernel }[]>());

function sameNames(a: readonly string[], b: readonly string[]): boolean {
  if (a.length !== b.length) return false;
  for (let k = 0; k < a.length; k++) if (a[k] !== b[k]) return false;
  return true;
}

export class Storage {
  readonly limits: Limits;
  readonly #runner: Runner;
  /** The arrays of all arenas, the lasting ones first, and where each open arena starts. */
  readonly #arrays: GpuArray[] = [];
  readonly #arenas: number[] = [];

  constructor(runner: Runner, limits: Limits) {
    this.#runner = runner;
    this.limits = limits;
  }

  enter(): void {
    this.#arenas.push(this.#arrays.length);
  }

  leave(): void {
    this.#leave([]);
  }

  dispose(): void {
    this.#arenas.length = 0;
    this.leave();
  }

  /** Frees every array that `compute` makes, but for its result or the arrays directly in its result. */
  scope<T>(compute: () => T): T {
    let kept: unknown[] = [];
    this.enter();
    try {
      const result = compute();
      if (result) kept = (result as Partial<GpuArray>).pieces ? [result] : Object.values(result);
      return result;
    } finally {
      this.#leave(kept);
    }
  }

  upload(data: ArrayLike<number>): GpuArray {
    const { page } = this.limits;
    const numbers = ArrayBuffer.isView(data) ? (data as Float32Array) : Float32Array.from(data);
    const upload = (first: number, count: number): Page =>
      this.#runner.upload(count === numbers.length ? numbers : numbers.subarray(first, first + count));
    return this.#ofPages(inRuns(data.length, page, upload));
  }

  read(array: GpuArray): Promise<Float32Array> {
    return this.#runner.read(array.pieces);
  }

  assign(target: GpuArray, source: GpuArray): void {
    this.#point(target, source.pieces);
  }

  range(array: GpuArray, first: number, length: number): GpuArray {
    const pieces: Piece[] = [];
    let start = 0;
    for (const piece of array.pieces) {
      const from = Math.max(first, start);
      const to = Math.min(first + length, start + piece.length);
      if (from < to) pieces.push({ page: piece.page, offset: piece.offset + from - start, length: to - from });
      start += piece.length;
    }
    return this.#ofPieces(pieces);
  }

  join(arrays: readonly GpuArray[]): GpuArray {
    const pieces: Piece[] = [];
    for (const array of arrays) for (const piece of array.pieces) pieces.push(piece);
    return this.#ofPieces(pieces);
  }

  /** Ranges of `most` numbers. Where they fit pages the array moves into those, so that a held data set moves once. */
  cut(array: GpuArray, most: number): GpuArray[] {
    const ranges = inRuns(array.length, most, (first, length) => this.range(array, first, length));
    if (most > this.limits.page || array.pieces.length === 1) return ranges;
    for (const range of ranges) this.#pieceOf(range);
    this.assign(array, this.join(ranges));
    return ranges;
  }

  /** Joins arrays, each seen as `rows` rows, side by side, in a new page. */
  interleave(arrays: readonly GpuArray[], rows: number): GpuArray {
    const pieces = arrays.flatMap((array) => (rows > 1 && array.length > 0 ? this.#pieceOf(array) : array.pieces));
    return this.#interleave(pieces, rows);
  }

  /** Runs `body`, which source.ts describes, for each index of the output. That and each argument must fit a page. */
  launch(extents: Extents, values: Arguments, body: string, options = NO_OPTIONS): GpuArray {
    const axes = Object.keys(extents);
    const names = Object.keys(values);
    const scalars = [0, 0];
    let length = 1;
    for (const axis of axes) {
      scalars.push(extents[axis]);
      length *= extents[axis];
    }
    if (length === 0) return this.#ofPieces([]);
    this.#checkFits(length);
    const given = Object.values(values);
    const pages: Page[] = [];
    for (const value of given) {
      if (typeof value === "number") continue;
      const { page, offset } = this.#pieceOf(value);
      pages.push(page);
      scalars.push(offset);
    }
    for (const value of given) if (typeof value === "number") scalars.push(value);

    const kernel = this.#kernel(axes, names, values, body, options);
    const units = kernel.stores && this.#runner.writesBlocks ? unitsOf(extents, axes, options) : length;
    const unitWork = (length * (options.work ?? THREAD_WORK)) / units;
    const most = options.work ? Math.min(options.mostSteps ?? units, this.limits.work / unitWork) : units;
    const mostUnits = Math.max(1, Math.floor(most));
    return this.#ofPages(this.#runner.launch({ kernel, length, pages, scalars, units, unitWork, mostUnits }));
  }

  #kernel(axes: string[], names: string[], values: Arguments, body: string, options: LaunchOptions): Kernel {
    const { writesBlocks } = this.#runner;
    const { block = {}, schedule = "parallel" } = options;
    const kernels = KERNELS[+writesBlocks];
    const variants = kernels.get(body) ?? [];
    for (const known of variants) {
      if (known.kernel.schedule === schedule && sameNames(known.axes, axes) && sameNames(known.names, names)) {
        return known.kernel;
      }
    }
    const arrays = names.filter((name) => typeof values[name] !== "number");
    const scalars = names.filter((name) => typeof values[name] === "number");
    const kernel = buildKernel({ axes, arrays, scalars, block, schedule }, body, writesBlocks);
    kernels.set(body, [...variants, { axes, names, kernel }]);
    return kernel;
  }

  #interleave(pieces: readonly Piece[], rows: number): GpuArray {
    if (pieces.length === 0) return this.#ofPieces([]);
    return this.scope(() => {
      if (pieces.length > FAN_IN) {
        const merge = (first: number, count: number): GpuArray =>
          this.#interleave(pieces.slice(first, first + count), rows);
        return this.interleave(inRuns(pieces.length, FAN_IN, merge), rows);
      }
      const values: Record<string, GpuArray | number> = {};
      const parts = pieces.map((piece) => this.#ofPieces([piece]));
      PARTS.forEach(([part, width], k) => {
        values[part] = parts[k] ?? parts[0];
        values[width] = k < parts.length ? parts[k].length / rows : 0;
      });
      return this.launch({ row: rows, column: totalLength(pieces) / rows }, values, INTERLEAVE);
    });
  }

  /** Moves an array into a single page, unless it is in one. */
  #pieceOf(array: GpuArray): Piece {
    if (array.pieces.length === 1) return array.pieces[0];
    this.#checkFits(array.length);
    if (array.length === 0) return this.upload([0]).pieces[0]; // gpu.js has no empty arrays.
    this.scope(() => this.assign(array, this.#interleave(array.pieces, 1)));
    return array.pieces[0];
  }

  #checkFits(length: number): void {
    if (length <= this.limits.page) return;
    const problem = `A part of this work that cannot be split has ${length} numbers`;
    const advice = "Make it smaller, or run it on the CPU.";
    throw new TempogradError("limit", `${problem}, and the GPU's limit is ${this.limits.page}. ${advice}`);
  }

  #leave(kept: readonly unknown[]): void {
    const arrays = this.#arrays;
    let end = this.#arenas.pop() ?? 0;
    for (let k = end; k < arrays.length; k++) {
      if (kept.includes(arrays[k])) arrays[end++] = arrays[k];
      else this.#point(arrays[k], []);
    }
    while (arrays.length > end) arrays.pop();
  }

  #ofPages(pages: readonly Page[]): GpuArray {
    return this.#ofPieces(pages.map((page) => ({ page, offset: 0, length: page.length })));
  }

  #ofPieces(pieces: readonly Piece[]): GpuArray {
    const array: GpuArray = { length: totalLength(pieces), pieces };
    for (const { page } of pieces) page.references++;
    this.#arrays.push(array);
    return array;
  }

  #point(array: GpuArray, pieces: readonly Piece[]): void {
    for (const { page } of pieces) page.references++;
    for (const { page } of array.pieces) this.#runner.release(page);
    array.pieces = pieces;
  }
}

/** What a launch can be divided by where threads write blocks: its threads or, in a scan, its first axis. */
function unitsOf(extents: Extents, axes: readonly string[], { block, schedule }: LaunchOptions): number {
  if (schedule === "scan") return extents[axes[0]];
  let threads = 1;
  for (let k = schedule === "serial" ? 1 : 0; k < axes.length; k++) {
    if (axes[k] !== "part") threads *= Math.ceil(extents[axes[k]] / (block?.[axes[k]] ?? 1));
  }
  return threads;
}
