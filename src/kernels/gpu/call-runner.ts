/** Runs each launch as a call of a gpu.js kernel: on WebGL, and in the `cpu` and `webasm` modes. */
import type { TempogradError } from "../../errors.ts";
import { describeHardware, type Hardware, MOST_SUBMITTED_WORK, type Mode, runsOnCpu } from "./hardware.ts";
import {
  type GpuJs,
  type GpuJsClass,
  type GpuJsKernel,
  type GpuJsValue,
  KERNEL_SETTINGS,
  startGpuJs,
} from "./library.ts";
import {
  deviceFailure,
  disposedFailure,
  hold,
  inRuns,
  type Launch,
  noUsage,
  type Page,
  type Piece,
  type Runner,
  totalLength,
} from "./runner.ts";
import { checkLinked, fastCanvas, webGlFault, webGlHardware } from "./webgl.ts";

interface CallPage extends Page {
  readonly source: string;
  value?: GpuJsValue;
}

const UPLOAD = "function (data) { return data[this.thread.x]; }";
const READ = "function (page, offset) { return page[offset + this.thread.x]; }";
/** A WebGL kernel keeps its last output and its last upload. Those of more numbers than this are taken from it. */
const MOST_KEPT = 4096;

export class CallRunner implements Runner {
  readonly mode: Mode;
  readonly hardware: Hardware;
  readonly usage = noUsage();
  readonly writesBlocks = false;
  readonly #gpu: GpuJs;
  readonly #gl: WebGLRenderingContext | undefined;
  readonly #kernels = new Map<string, GpuJsKernel>();
  /** Only textures are drawn to, yet gpu.js resizes its canvas, at a cost, with each change of output. */
  readonly #canvas: { canvas?: object };
  /** WebGL 1 has no texture of one float. */
  readonly #bytesEach: number;
  #tail: Promise<unknown> = Promise.resolve();
  #failure: TempogradError | undefined;
  #unflushedWork = 0;

  private constructor(mode: Mode, gpu: GpuJs, gl: WebGLRenderingContext | undefined) {
    this.mode = mode;
    this.hardware = gl ? webGlHardware(mode, gl) : describeHardware(mode, "the CPU");
    this.#gpu = gpu;
    this.#gl = gl;
    this.#canvas = gl ? { canvas: {} } : {};
    this.#bytesEach = gl && mode !== "webgl2" ? 16 : 4;
  }

  /** Fails unless a kernel really runs in this mode. */
  static async open(GPU: GpuJsClass, mode: Mode): Promise<CallRunner> {
    const gpu = startGpuJs(GPU, { mode, canvas: fastCanvas(mode) });
    try {
      const probe = gpu.createKernel("function () { return 1; }", { output: [1], precision: "single" });
      await probe();
      return new CallRunner(mode, gpu, runsOnCpu(mode) ? undefined : (probe.kernel.context as WebGLRenderingContext));
    } catch (error) {
      await gpu.destroy();
      throw error;
    }
  }

  upload(data: ArrayLike<number>): Page {
    const { length } = data;
    const copy = new Float32Array(this.#padded(length));
    copy.set(data);
    this.usage.bytesUploaded += 4 * length;
    return this.#write(UPLOAD, length, () => {
      if (!this.#gl) return copy;
      const value = this.#run(UPLOAD, length, [copy]) as GpuJsValue;
      if (length > MOST_KEPT) remove(this.#run(UPLOAD, 1, [new Float32Array(1)]) as GpuJsValue);
      return value;
    });
  }

  launch({ kernel: { source }, pages, scalars, units, unitWork, mostUnits }: Launch): Page[] {
    return inRuns(units, mostUnits, (first, count) =>
      this.#write(source, count, () => {
        const arrays = pages.map((page) => (page as CallPage).value as GpuJsValue);
        const value = this.#run(source, this.#padded(count), [...arrays, first, first + count, ...scalars.slice(2)]);
        this.#flushAfter(count * unitWork);
        return value as GpuJsValue;
      }),
    );
  }

  async read(pieces: readonly Piece[]): Promise<Float32Array> {
    const parts = await Promise.all(pieces.map((piece) => this.#read(piece)));
    if (parts.length === 1) return parts[0];
    const data = new Float32Array(totalLength(parts));
    let filled = 0;
    for (const part of parts) {
      data.set(part, filled);
      filled += part.length;
    }
    return data;
  }

  release(page: CallPage): void {
    if (--page.references > 0) return;
    hold(this.usage, -this.#bytesEach * page.length);
    this.#tail = this.#tail.then(() => {
      if (page.value) remove(page.value);
      page.value = undefined;
      if (page.length > MOST_KEPT) this.#dropOutput(page.source);
    });
  }

  dispose(): Promise<void> {
    const disposed = this.#tail.then(() => {
      this.#failure = disposedFailure();
      this.#kernels.clear();
      return this.#gpu.destroy();
    });
    this.#tail = disposed.catch(() => {});
    return disposed;
  }

  #read({ page, offset, length }: Piece): Promise<Float32Array> {
    this.usage.launches++;
    this.usage.bytesRead += 4 * length;
    return this.#enqueue(async () => {
      const value = (page as CallPage).value as GpuJsValue;
      if (value instanceof Float32Array) return value.slice(offset, offset + length);
      // A texture's own `toArray` blocks the page, and moves four channels for each number.
      const data = await this.#run(READ, length, [value, offset], { pipeline: false, asyncMode: true });
      if (length > MOST_KEPT) this.#dropOutput(READ);
      const fault = this.#fault();
      if (fault) throw new Error(fault);
      return data as Float32Array;
    });
  }

  #dropOutput(source: string): void {
    if (this.#gl && !this.#failure) this.#kernels.get(source)?.setOutput([1]);
  }

  #flushAfter(work: number): void {
    this.#unflushedWork += work;
    if (this.#unflushedWork < MOST_SUBMITTED_WORK) return;
    this.#unflushedWork = 0;
    this.#gl?.flush();
  }

  #fault(): string | undefined {
    return this.#gl && webGlFault(this.#gl);
  }

  /** `webasm` compiles a module for each combination of lengths, so there they are rounded up to a few. */
  #padded(length: number): number {
    return this.mode === "webasm" ? 4 ** Math.max(5, Math.ceil(Math.log2(length) / 2)) : length;
  }

  #write(source: string, length: number, compute: () => GpuJsValue): Page {
    const page: CallPage = { length, references: 0, source };
    this.usage.launches++;
    hold(this.usage, this.#bytesEach * length);
    this.#enqueue(() => {
      page.value = compute();
    });
    return page;
  }

  /** After one command fails, so does every later one: nothing computed from a missing value may be read. */
  #enqueue<T>(command: () => T | Promise<T>): Promise<T> {
    const result = this.#tail.then(async () => {
      if (this.#failure) throw this.#failure;
      try {
        return await command();
      } catch (cause) {
        const reason = this.#gl?.isContextLost?.() ? "it was lost" : String((cause as Error).message);
        this.#failure = deviceFailure(this.mode, reason, cause);
        throw this.#failure;
      }
    });
    this.#tail = result.catch(() => {});
    return result;
  }

  #run(source: string, length: number, values: (GpuJsValue | number)[], settings = {}): ReturnType<GpuJsKernel> {
    const known = this.#kernels.get(source);
    const kernel =
      known ??
      this.#gpu.createKernel(source, {
        ...KERNEL_SETTINGS,
        ...this.#canvas,
        output: [length],
        pipeline: true,
        immutable: true,
        moduleCacheLimit: 32,
        ...settings,
      });
    // Also at an unchanged length: a WebGL kernel that is fed its last output may draw into an older one, of any size.
    kernel.setOutput([length]);
    const result = kernel(...values);
    if (kernel.kernel.constructor.mode === "cpu" && this.mode !== "cpu") {
      throw new Error("gpu.js could not build a kernel for it");
    }
    if (known) return result;
    this.#kernels.set(source, kernel);
    // A read's own failure must not go unhandled if the link is found to have failed first.
    if (result instanceof Promise) result.catch(() => {});
    if (this.#gl) checkLinked(this.#gl, kernel.kernel.program as WebGLProgram);
    return result;
  }
}

function remove(value: GpuJsValue): void {
  if ("delete" in value) value.delete();
}
