/**
 * Runs kernels on a WebGPU device of its own. gpu.js would submit each launch alone, into a new buffer, and its fused
 * pipelines take no argument that is on the device. So here launches are recorded into *batches* over pooled buffers,
 * and a batch is submitted when something is read or it is full.
 */
import type { TempogradError } from "../../../errors.ts";
import { describeHardware, type Hardware, MOST_SUBMITTED_WORK } from "../hardware.ts";
import { type GpuJs, type GpuJsClass, startGpuJs } from "../library.ts";
import {
  deviceFailure,
  disposedFailure,
  inRuns,
  type Launch,
  noUsage,
  type Page,
  type Piece,
  type Runner,
  totalLength,
} from "../runner.ts";
import { WORKGROUP } from "../source.ts";
import { type Pipeline, Pipelines } from "./pipelines.ts";
import { type Buffer, Pool } from "./pool.ts";

interface BufferPage extends Page {
  readonly buffer: Buffer;
}

interface Dispatch {
  readonly pipeline: Pipeline;
  readonly buffers: readonly Buffer[];
  readonly scalars: readonly number[];
  readonly workgroups: number;
}

interface Batch {
  readonly number: number;
  readonly dispatches: Dispatch[];
  /** Made after the dispatches, which is safe since the reader holds on to its pages. */
  readonly copies: { pieces: readonly Piece[]; staging: Buffer; submitted: () => void }[];
  uniformBytes: number;
  work: number;
}

/** The values of WebGPU's constants, whose names are global only in a browser. */
const [MAP_READ, COPY_SRC, COPY_DST, UNIFORM, STORAGE] = [1, 4, 8, 64, 128];
/** What every adapter allows. */
const [MOST_WORKGROUPS, UNIFORM_ALIGNMENT] = [65535, 256];
/** Room for the scalars of one batch. */
const UNIFORM_BYTES = 2 ** 18;
/** A long read takes turns through a buffer of this many numbers. */
const MOST_STAGED = 2 ** 22;

const uniformBytesOf = (scalars: readonly number[]): number =>
  UNIFORM_ALIGNMENT * Math.ceil((4 * scalars.length) / UNIFORM_ALIGNMENT);
const newBatch = (number: number): Batch => ({ number, dispatches: [], copies: [], uniformBytes: 0, work: 0 });

/** Pieces cut and grouped into turns of at most `most` numbers. */
function turnsOf(pieces: readonly Piece[], most: number): Piece[][] {
  const turns: Piece[][] = [];
  let room = 0;
  for (const { page, offset, length } of pieces) {
    for (let taken = 0; taken < length; ) {
      if (room === 0) {
        turns.push([]);
        room = most;
      }
      const count = Math.min(room, length - taken);
      turns[turns.length - 1].push({ page, offset: offset + taken, length: count });
      taken += count;
      room -= count;
    }
  }
  return turns;
}

export class WebGpuRunner implements Runner {
  readonly mode = "webgpu";
  readonly hardware: Hardware;
  readonly usage = noUsage();
  readonly writesBlocks = true;
  readonly #device: GPUDevice;
  readonly #gpu: GpuJs;
  readonly #pipelines: Pipelines;
  readonly #pools: Record<"storage" | "staging" | "uniform", Pool>;
  readonly #scalars = new Float32Array(UNIFORM_BYTES / 4);
  readonly #reads = new Set<Promise<unknown>>();
  /** One serves every batch, since the device takes the host's writes and submits in order. */
  #uniforms: Buffer | undefined;
  #batch = newBatch(1);
  /** Full batches that wait for their kernels to compile, oldest first. */
  readonly #waiting: Batch[] = [];
  #submitted = 0;
  #livePages = 0;
  #failure: TempogradError | undefined;
  #disposed = false;

  private constructor(gpu: GpuJs, adapter: GPUAdapter, device: GPUDevice) {
    const { vendor, architecture, device: model, description } = adapter.info ?? {};
    const name = [vendor, architecture, model, description].filter(Boolean).join(" ") || "an unnamed adapter";
    const { maxStorageBufferBindingSize, maxBufferSize } = device.limits;
    this.hardware = describeHardware(this.mode, name, Math.min(maxStorageBufferBindingSize, maxBufferSize) / 4);
    this.#device = device;
    this.#gpu = gpu;
    this.#pipelines = new Pipelines(device, gpu);
    this.#pools = {
      storage: new Pool(device, STORAGE | COPY_SRC | COPY_DST, this.usage),
      staging: new Pool(device, MAP_READ | COPY_DST, this.usage),
      uniform: new Pool(device, UNIFORM | COPY_DST, this.usage),
    };
    // A device that has failed goes on accepting work, and gives stale numbers.
    device.addEventListener("uncapturederror", ({ error }) => this.#fail(error.message, error));
    device.lost.then((info) => this.#fail("it was lost", info));
  }

  static async open(GPU: GpuJsClass): Promise<WebGpuRunner> {
    const gpu = startGpuJs(GPU, { mode: "webgpu" });
    const adapter = await navigator.gpu.requestAdapter({ powerPreference: "high-performance" });
    if (!adapter) throw new Error("WebGPU has no adapter here.");
    return new WebGpuRunner(gpu, adapter, await adapter.requestDevice());
  }

  upload(data: ArrayLike<number>): Page {
    const floats = data instanceof Float32Array ? data : new Float32Array(data);
    const page = this.#newPage(data.length, this.#submitted);
    this.#device.queue.writeBuffer(page.buffer.gpu, 0, floats as Float32Array<ArrayBuffer>);
    this.usage.launches++;
    this.usage.bytesUploaded += 4 * data.length;
    return page;
  }

  launch({ kernel, length, pages, scalars, units, unitWork, mostUnits }: Launch): Page[] {
    const page = this.#newPage(length);
    const buffers = [page.buffer];
    for (const input of pages) buffers.push((input as BufferPage).buffer);
    const pipeline = this.#pipelines.of(kernel);
    // A scan's workgroups divide its lanes, whose count is its third extent.
    const scanGroups = kernel.schedule === "scan" ? Math.ceil(scalars[4] / scalars[kernel.scalars.indexOf("span")]) : 0;
    inRuns(units, Math.min(mostUnits, MOST_WORKGROUPS * WORKGROUP), (first, count) => {
      const own = count === units ? scalars : [...scalars];
      own[0] = first;
      own[1] = first + count;
      const workgroups = scanGroups || Math.ceil(count / WORKGROUP);
      this.#record({ pipeline, buffers, scalars: own, workgroups }, count * unitWork);
    });
    return [page];
  }

  read(pieces: readonly Piece[]): Promise<Float32Array> {
    if (this.#disposed) return Promise.reject(disposedFailure());
    for (const { page } of pieces) page.references++;
    const reading = this.#read(pieces).finally(() => {
      this.#reads.delete(reading);
      for (const { page } of pieces) this.release(page as BufferPage);
    });
    this.#reads.add(reading);
    return reading;
  }

  release(page: BufferPage): void {
    if (--page.references > 0) return;
    this.#pools.storage.give(page.buffer);
    if (--this.#livePages > 0) return;
    // Nothing can see the results of what is left to run, so it is dropped, and all memory is given back.
    this.#waiting.length = 0;
    this.#submitted = this.#batch.number;
    this.#batch = newBatch(this.#submitted + 1);
    if (this.#uniforms) this.#pools.uniform.give(this.#uniforms);
    this.#uniforms = undefined;
    this.#pipelines.forgetBindGroups();
    for (const pool of Object.values(this.#pools)) pool.trim(this.#submitted, true);
  }

  async dispose(): Promise<void> {
    this.#disposed = true;
    await Promise.allSettled(this.#reads);
    this.#failure = disposedFailure();
    this.#device.destroy();
    await this.#gpu.destroy();
  }

  #fail(reason: string, cause: unknown): void {
    this.#failure ??= deviceFailure(this.mode, reason, cause);
  }

  #newPage(length: number, submitted?: number): BufferPage {
    this.#livePages++;
    const buffer = this.#pools.storage.take(4 * length, submitted);
    buffer.batch = Math.max(buffer.batch, this.#submitted);
    return { length, references: 0, buffer };
  }

  #record(dispatch: Dispatch, work: number): void {
    const bytes = uniformBytesOf(dispatch.scalars);
    if (this.#batch.uniformBytes + bytes > UNIFORM_BYTES || this.#batch.work + work > MOST_SUBMITTED_WORK)
      this.#flush();
    const batch = this.#batch;
    batch.dispatches.push(dispatch);
    batch.uniformBytes += bytes;
    batch.work += work;
    for (const buffer of dispatch.buffers) buffer.batch = batch.number;
    this.usage.launches++;
  }

  async #read(pieces: readonly Piece[]): Promise<Float32Array> {
    const data = new Float32Array(totalLength(pieces));
    let filled = 0;
    for (const turn of turnsOf(pieces, MOST_STAGED)) {
      const length = totalLength(turn);
      const staging = this.#pools.staging.take(4 * length);
      this.usage.launches++;
      this.usage.bytesRead += 4 * length;
      try {
        await this.#copy(turn, staging);
        if (this.#failure) break;
        await staging.gpu.mapAsync(MAP_READ, 0, 4 * length);
        data.set(new Float32Array(staging.gpu.getMappedRange(0, 4 * length)), filled);
        staging.gpu.unmap();
      } catch (error) {
        this.#fail("it was lost", error);
      } finally {
        this.#pools.staging.give(staging);
      }
      filled += length;
    }
    if (this.#failure) throw this.#failure;
    return data;
  }

  /** Settles once the copy is submitted. That waits for the caller's other work, such as a training step's update. */
  #copy(pieces: readonly Piece[], staging: Buffer): Promise<void> {
    const batch = this.#batch;
    staging.batch = batch.number;
    if (batch.copies.length === 0) Promise.resolve().then(() => batch === this.#batch && this.#flush());
    return new Promise((submitted) => batch.copies.push({ pieces, staging, submitted }));
  }

  #flush(): void {
    this.#waiting.push(this.#batch);
    this.#batch = newBatch(this.#batch.number + 1);
    if (this.#waiting.length === 1) this.#submitWaiting();
  }

  #submitWaiting(): void {
    for (let batch = this.#waiting[0]; batch; batch = this.#waiting[0]) {
      const compiling = !this.#failure && batch.dispatches.find(({ pipeline }) => !pipeline.gpu);
      if (compiling) {
        compiling.pipeline.ready.catch((error) => this.#fail(error.message, error)).then(() => this.#submitWaiting());
        return;
      }
      try {
        if (!this.#failure) this.#submit(batch);
      } catch (error) {
        this.#fail((error as Error).message, error);
      }
      this.#waiting.shift();
      this.#submitted = batch.number;
      for (const { submitted } of batch.copies) submitted();
    }
    this.#pools.storage.trim(this.#submitted, false);
    this.#pools.staging.trim(this.#submitted, false);
  }

  #submit({ dispatches, copies, uniformBytes }: Batch): void {
    const { queue } = this.#device;
    const encoder = this.#device.createCommandEncoder();
    if (dispatches.length > 0) {
      this.#uniforms ??= this.#pools.uniform.take(UNIFORM_BYTES);
      const pass = encoder.beginComputePass();
      let offset = 0;
      for (const { pipeline, buffers, scalars, workgroups } of dispatches) {
        const bytes = uniformBytesOf(scalars);
        for (let k = 0; k < scalars.length; k++) this.#scalars[offset / 4 + k] = scalars[k];
        pass.setPipeline(pipeline.gpu as GPUComputePipeline);
        pass.setBindGroup(0, this.#pipelines.bindGroup(this.#uniforms, offset, bytes, buffers));
        pass.dispatchWorkgroups(workgroups);
        offset += bytes;
      }
      pass.end();
      queue.writeBuffer(this.#uniforms.gpu, 0, this.#scalars, 0, uniformBytes / 4);
    }
    for (const { pieces, staging } of copies) {
      let filled = 0;
      for (const { page, offset, length } of pieces) {
        encoder.copyBufferToBuffer((page as BufferPage).buffer.gpu, 4 * offset, staging.gpu, 4 * filled, 4 * length);
        filled += length;
      }
    }
    queue.submit([encoder.finish()]);
  }
}
