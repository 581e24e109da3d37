/** Runs gpu.js kernels in order behind a synchronous interface: in WebGPU mode even a launch gives a promise. */
import { TempogradError } from "../../errors.ts";
import { describeHardware, type Hardware, type Mode, runsOnCpu } from "./hardware.ts";
import type { GpuJs, GpuJsClass, GpuJsKernel, GpuJsValue } from "./library.ts";
import { HELPERS } from "./source.ts";

/** One texture or buffer, never changed once written. Its value is there when the queue gets that far. */
export interface Page {
  readonly length: number;
  value?: GpuJsValue;
  references: number;
}

/** Counts since the back end was made, but for `bytesHeld`, which is what its arrays take now. */
export interface Usage {
  /** Kernels, uploads and reads: on a GPU each is one launch. */
  launches: number;
  bytesUploaded: number;
  bytesRead: number;
  bytesHeld: number;
  mostBytesHeld: number;
}

const UPLOAD = "function (data) { return data[this.thread.x]; }";
const READ = "function (page, offset) { return page[offset + this.thread.x]; }";
/** The host waits for the device after freeing this many numbers, lest it run gigabytes ahead. */
const DRAIN_AFTER = 2 ** 27;

export class Queue {
  readonly mode: Mode;
  readonly usage: Usage = { launches: 0, bytesUploaded: 0, bytesRead: 0, bytesHeld: 0, mostBytesHeld: 0 };
  /** Set by `open`. */
  hardware!: Hardware;
  readonly #gpu: GpuJs;
  readonly #kernels = new Map<string, GpuJsKernel>();
  /** Only textures are drawn to, yet gpu.js resizes its canvas, at a cost, with each change of output. */
  readonly #canvas: { canvas?: object } = {};
  #tail: Promise<unknown> = Promise.resolve();
  #failure: TempogradError | undefined;
  #freed = 0;

  private constructor(GPU: GpuJsClass, mode: Mode) {
    this.mode = mode;
    this.#gpu = new GPU({ mode } as never) as GpuJs;
  }

  /** Fails unless a kernel really runs in this mode. */
  static async open(GPU: GpuJsClass, mode: Mode): Promise<Queue> {
    const queue = new Queue(GPU, mode);
    try {
      const probe = queue.#gpu.createKernel("function () { return 1; }", { output: [1], precision: "single" });
      await probe();
      queue.hardware = describeHardware(mode, probe.kernel.context);
      if (!runsOnCpu(mode)) queue.#canvas.canvas = {};
      return queue;
    } catch (error) {
      await queue.#gpu.destroy();
      throw error;
    }
  }

  upload(data: ArrayLike<number>): Page {
    const copy = new Float32Array(this.#padded(data.length));
    copy.set(data);
    this.usage.bytesUploaded += 4 * data.length;
    if (runsOnCpu(this.mode)) return this.#write(data.length, () => copy);
    return this.#write(data.length, () => this.#run(UPLOAD, data.length, [copy]));
  }

  /** The kernel's threads past `length` must do no harm. */
  launch(source: string, length: number, values: readonly (Page | number)[]): Page {
    return this.#write(length, () => {
      const ready = values.map((value) => (typeof value === "number" ? value : (value.value as GpuJsValue)));
      return this.#run(source, this.#padded(length), ready);
    });
  }

  read(page: Page, offset: number, length: number): Promise<Float32Array> {
    this.usage.launches++;
    this.usage.bytesRead += 4 * length;
    return this.#enqueue(async () => {
      const value = page.value as GpuJsValue;
      if (value instanceof Float32Array) return value.slice(offset, offset + length);
      // A texture's own `toArray` blocks the page, and moves four channels for each number.
      const data = await this.#run(READ, length, [value, offset], { pipeline: false, asyncMode: true });
      const fault = this.hardware.fault();
      if (fault) throw new Error(fault);
      return data as Float32Array;
    });
  }

  release(page: Page): void {
    if (--page.references > 0) return;
    this.usage.bytesHeld -= 4 * page.length;
    this.#tail = this.#tail.then(() => {
      if (page.value && "delete" in page.value) page.value.delete();
      page.value = undefined;
    });
    this.#freed += page.length;
    if (this.#freed < DRAIN_AFTER) return;
    this.#freed = 0;
    this.#enqueue(() => this.hardware.drain?.());
  }

  /** Finishes what is queued, and refuses whatever comes later. */
  dispose(): Promise<void> {
    const disposed = this.#tail.then(() => {
      this.#failure = new TempogradError("backend", "This GPU back end was disposed. Call createGpuBackend again.");
      this.hardware.release?.();
      this.#kernels.clear();
      return this.#gpu.destroy();
    });
    this.#tail = disposed.catch(() => {});
    return disposed;
  }

  /** `webasm` compiles a module for each combination of lengths, so there they are rounded up to a few. */
  #padded(length: number): number {
    return this.mode === "webasm" ? 4 ** Math.max(5, Math.ceil(Math.log2(length) / 2)) : length;
  }

  #write(length: number, compute: () => GpuJsValue | Promise<GpuJsValue>): Page {
    const page: Page = { length, references: 0 };
    this.usage.launches++;
    this.usage.bytesHeld += 4 * length;
    this.usage.mostBytesHeld = Math.max(this.usage.mostBytesHeld, this.usage.bytesHeld);
    this.#enqueue(async () => {
      page.value = await compute();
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
        const reason = this.hardware.fault() ?? String((cause as Error).message).split("\n")[0];
        const advice = "Call createGpuBackend again; training can resume from its last checkpoint.";
        this.#failure = new TempogradError("backend", `The ${this.mode} device failed: ${reason}. ${advice}`, {
          cause,
        });
        throw this.#failure;
      }
    });
    this.#tail = result.catch(() => {});
    return result;
  }

  #run(source: string, length: number, values: (GpuJsValue | number)[], settings = {}): ReturnType<GpuJsKernel> {
    let kernel = this.#kernels.get(source);
    if (!kernel) {
      kernel = this.#gpu.createKernel(source, {
        ...this.#canvas,
        output: [length],
        functions: HELPERS,
        returnType: "Number",
        precision: "single",
        tactic: "precision",
        fixIntegerDivisionAccuracy: false,
        dynamicOutput: true,
        dynamicArguments: true,
        pipeline: true,
        immutable: true,
        // Otherwise every loop with a variable bound silently stops at 1,000.
        loopMaxIterations: 2 ** 24,
        moduleCacheLimit: 32,
        ...settings,
      });
      this.#kernels.set(source, kernel);
    }
    // Also at an unchanged length: a WebGL kernel that is fed its last output may draw into an older one, of any size.
    kernel.setOutput([length]);
    const result = kernel(...values);
    const { mode } = kernel.kernel.constructor;
    if (mode === "cpu" && this.mode !== "cpu") throw new Error("gpu.js could not build a kernel for it");
    return result;
  }
}
