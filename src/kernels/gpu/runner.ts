/** What runs kernels in order behind a synchronous interface, and owns the memory that they work on. */
import { TempogradError } from "../../errors.ts";
import type { Hardware, Mode } from "./hardware.ts";
import type { Kernel } from "./source.ts";

/** One texture or buffer, never changed once written. Its numbers are there when the runner gets that far. */
export interface Page {
  readonly length: number;
  references: number;
}

export interface Piece {
  readonly page: Page;
  readonly offset: number;
  readonly length: number;
}

export interface Launch {
  readonly kernel: Kernel;
  /** How many numbers it gives. */
  readonly length: number;
  readonly pages: readonly Page[];
  /** The kernel's scalar arguments. The runner sets the first two to each range of units that it starts. */
  readonly scalars: number[];
  /** Its threads or, in a scan, the boundaries between its steps. */
  readonly units: number;
  readonly unitWork: number;
  readonly mostUnits: number;
}

/** Counts since the back end was made, but for `bytesHeld`, which is what it has allocated on the device now. */
export interface Usage {
  /** Kernels started, uploads and reads. */
  launches: number;
  bytesUploaded: number;
  bytesRead: number;
  bytesHeld: number;
  mostBytesHeld: number;
}

export interface Runner {
  readonly mode: Mode;
  readonly hardware: Hardware;
  readonly usage: Usage;
  /** Whether a thread can write more than one number. */
  readonly writesBlocks: boolean;
  /** Copies `data` at once. */
  upload(data: ArrayLike<number> & ArrayBufferView): Page;
  /** The output is the pages back to back. */
  launch(launch: Launch): Page[];
  /** The pieces back to back. */
  read(pieces: readonly Piece[]): Promise<Float32Array>;
  /** Drops one of a page's references. */
  release(page: Page): void;
  /** Finishes what is queued, and refuses whatever comes later. */
  dispose(): Promise<void>;
}

export function noUsage(): Usage {
  return { launches: 0, bytesUploaded: 0, bytesRead: 0, bytesHeld: 0, mostBytesHeld: 0 };
}

/** Counts an allocation, or with negative `bytes` its end. */
export function hold(usage: Usage, bytes: number): void {
  usage.bytesHeld += bytes;
  usage.mostBytesHeld = Math.max(usage.mostBytesHeld, usage.bytesHeld);
}

export function totalLength(items: readonly { readonly length: number }[]): number {
  return items.reduce((total, { length }) => total + length, 0);
}

/** `compute` for each run of at most `most` among `count` things. */
export function inRuns<T>(count: number, most: number, compute: (first: number, count: number) => T): T[] {
  const results: T[] = [];
  for (let first = 0; first < count; first += most) results.push(compute(first, Math.min(most, count - first)));
  return results;
}

export function deviceFailure(mode: Mode, reason: string, cause?: unknown): TempogradError {
  const advice = "Call createGpuBackend again; training can resume from its last checkpoint.";
  const firstLine = reason.split("\n")[0].replace(/\.$/, "");
  return new TempogradError("backend", `The ${mode} device failed: ${firstLine}. ${advice}`, { cause });
}

export function disposedFailure(): TempogradError {
  return new TempogradError("backend", "This GPU back end was disposed. Call createGpuBackend again.");
}
