/** The parts of gpu.js that this back end uses. Its own types need the DOM's and gpu.js itself, so they stay out. */
import { HELPERS } from "./source.ts";

/** What a kernel gives: a texture or, in the `cpu` and `webasm` modes, an ordinary array. */
export type GpuJsValue = Float32Array | { delete(): void };

export interface GpuJsKernel {
  (...values: (GpuJsValue | number)[]): GpuJsValue | Promise<GpuJsValue>;
  setOutput(output: [number]): unknown;
  /** What really runs, which gpu.js replaces by a CPU kernel when it cannot build one. */
  readonly kernel: {
    readonly constructor: { readonly mode: string };
    readonly context: unknown;
    /** In WebGL's modes. */
    readonly program: unknown;
    /** In the `webgpu` mode, these translate the kernel to WGSL without touching a device. */
    setupConstants(): void;
    setupArguments(values: readonly unknown[]): void;
    translateSource(): void;
    readonly translatedFunctions: string;
    readonly translatedBody: string;
  };
}

export interface GpuJs {
  createKernel(source: string, settings: object): GpuJsKernel;
  destroy(): Promise<void>;
}

/** The class `GPU` that gpu.js exports. */
export type GpuJsClass = new (settings?: never) => object;

export function startGpuJs(GPU: GpuJsClass, settings: object): GpuJs {
  return new GPU(settings as never) as GpuJs;
}

/** gpu.js silently ends each loop with a variable bound after this many rounds. Its default is 1,000. */
export const LOOP_MAX = 2 ** 24;

export const KERNEL_SETTINGS = {
  functions: HELPERS,
  returnType: "Number",
  precision: "single",
  tactic: "precision",
  fixIntegerDivisionAccuracy: false,
  dynamicOutput: true,
  dynamicArguments: true,
  loopMaxIterations: LOOP_MAX,
};
