import { TempogradError } from "../../errors.ts";
import { checkChoice } from "../../options.ts";
import { show } from "../../text.ts";
import type { Backend } from "../backend.ts";
import { gpuDevice } from "./device.ts";
import { CPU_MODES, GPU_MODES, type Limits, type Mode } from "./hardware.ts";
import type { GpuJsClass } from "./library.ts";
import { Queue, type Usage } from "./queue.ts";
import { Storage } from "./storage.ts";

/** gpu.js's own names for "the best there is". Here they never settle for the CPU, as they do in gpu.js. */
const ANY_GPU = ["gpu", "async"] as const;
export type RequestedMode = Mode | (typeof ANY_GPU)[number];

export interface GpuKernelBackend extends Backend {
  /** What really runs. */
  readonly mode: Mode;
  /** The adapter's name. */
  readonly adapter: string;
  /** True when the CPU does the work: in the `cpu` and `webasm` modes, and on a software shader. */
  readonly software: boolean;
  usage(): Usage;
  /** Finishes queued work, and frees the device. */
  dispose(): Promise<void>;
}

const USE_THE_CPU = "To run on the CPU, leave out this back end: tempograd's own score and learn use WebAssembly SIMD.";

async function openQueue(GPU: GpuJsClass, requested: RequestedMode): Promise<Queue> {
  const anyGpu = requested === "gpu" || requested === "async";
  let cause: unknown;
  for (const mode of anyGpu ? GPU_MODES : [requested]) {
    try {
      return await Queue.open(GPU, mode);
    } catch (error) {
      cause ??= error;
    }
  }
  const problem = anyGpu
    ? `There is no GPU here: none of the modes ${GPU_MODES.join(", ")} runs.`
    : `gpu.js's mode ${show(requested)} does not run here.`;
  const advice = `${USE_THE_CPU} To try the GPU's kernels without one, pass mode: "cpu" or "webasm".`;
  throw new TempogradError("backend", `${problem} ${advice}`, { cause });
}

/** `limits` replaces the hardware's own, which lets small inputs exercise every way of splitting work. */
export async function openGpuBackend(
  GPU: GpuJsClass,
  mode: RequestedMode = "gpu",
  limits: Partial<Limits> = {},
): Promise<GpuKernelBackend> {
  if (typeof GPU !== "function" || typeof GPU.prototype?.createPipeline !== "function") {
    const advice = 'Install gpu.js 2.24 or later, and pass its class: import { GPU } from "gpu.js".';
    throw new TempogradError("bad-option", `GPU is ${show(GPU)}, not the class that this back end needs. ${advice}`);
  }
  const queue = await openQueue(GPU, checkChoice("mode", mode, [...GPU_MODES, ...CPU_MODES, ...ANY_GPU]));
  return {
    name: `gpu.js (${queue.mode})`,
    defaultPrecision: "f32",
    mode: queue.mode,
    adapter: queue.hardware.name,
    software: queue.hardware.software,
    open: ({ precision }) => {
      if (precision === "f32") return gpuDevice(new Storage(queue, { ...queue.hardware.limits, ...limits }));
      throw new TempogradError("backend", `The gpu.js back end has no f64. Use precision: "f32". ${USE_THE_CPU}`);
    },
    usage: () => ({ ...queue.usage }),
    dispose: () => queue.dispose(),
  };
}
