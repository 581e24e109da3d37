/** The parts of gpu.js that this back end uses. Its own types need the DOM's and gpu.js itself, so they stay out. */

/** What a kernel gives: a texture, a WebGPU buffer or, in the `cpu` and `webasm` modes, an ordinary array. */
export type GpuJsValue = Float32Array | { delete(): void };

export interface GpuJsKernel {
  (...values: (GpuJsValue | number)[]): GpuJsValue | Promise<GpuJsValue>;
  setOutput(output: [number]): unknown;
  /** What really runs, which gpu.js replaces by a CPU kernel when it cannot build one. */
  readonly kernel: { readonly constructor: { readonly mode: string }; readonly context: unknown };
}

export interface GpuJs {
  createKernel(source: string, settings: object): GpuJsKernel;
  destroy(): Promise<void>;
}

/** The class `GPU` that gpu.js exports. */
export type GpuJsClass = new (settings?: never) => object;

export interface WebGpuContext {
  readonly isLost: boolean;
  readonly adapter: {
    readonly info?: { vendor?: string; architecture?: string; device?: string; description?: string };
  };
  readonly device: EventTarget & {
    readonly limits: { maxStorageBufferBindingSize: number; maxBufferSize: number };
    readonly queue: { onSubmittedWorkDone(): Promise<void> };
  };
}
