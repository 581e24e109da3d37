import { TempogradError } from "../../errors.ts";
import { checkChoice } from "../../options.ts";
import { show } from "../../text.ts";
import type { Backend } from "../backend.ts";
import { CallRunner } from "./call-runner.ts";
import { gpuDevice } from "./device.ts";
import { CPU_MODES, GPU_MODES, type Limits, type Mode } from "./hardware.ts";
import { checkKnownAnswers } from "./known-answers.ts";
import type { GpuJsClass } from "./library.ts";
import { noUsage, type Runner, type Usage } from "./runner.ts";
import { Storage } from "./storage.ts";
import { WebGpuRunner } from "./webgpu/runner.ts";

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

export interface OpenOptions {
  readonly mode?: RequestedMode;
  readonly verify?: boolean;
  /** These replace the hardware's own, which lets small inputs exercise every way of splitting work. */
  readonly limits?: Partial<Limits>;
}

export function openRunner(GPU: GpuJsClass, mode: Mode): Promise<Runner> {
  return mode === "webgpu" ? WebGpuRunner.open(GPU) : CallRunner.open(GPU, mode);
}

async function verified(runner: Runner): Promise<Runner> {
  try {
    await checkKnownAnswers(new Storage(runner, runner.hardware.limits));
    Object.assign(runner.usage, noUsage());
    return runner;
  } catch (cause) {
    await runner.dispose();
    const problem = `${runner.hardware.name} fails the check of known answers in ${runner.mode} mode, so it is not used.`;
    const advice = `Try a newer driver or another mode. ${USE_THE_CPU}`;
    throw new TempogradError("backend", `${problem} ${(cause as Error).message} ${advice}`, { cause });
  }
}

async function firstThatRuns(GPU: GpuJsClass, requested: RequestedMode, verify: boolean): Promise<Runner> {
  const anyGpu = requested === "gpu" || requested === "async";
  const causes: unknown[] = [];
  for (const mode of anyGpu ? GPU_MODES : [requested]) {
    try {
      const runner = await openRunner(GPU, mode);
      return verify ? await verified(runner) : runner;
    } catch (error) {
      causes.push(error);
    }
  }
  const refusal = causes.find((cause) => cause instanceof TempogradError);
  if (refusal) throw refusal;
  const problem = anyGpu
    ? `There is no GPU here: none of the modes ${GPU_MODES.join(", ")} runs.`
    : `gpu.js's mode ${show(requested)} does not run here.`;
  const advice = `${USE_THE_CPU} To try the GPU's kernels without one, pass mode: "cpu" or "webasm".`;
  throw new TempogradError("backend", `${problem} ${advice}`, { cause: causes[0] });
}

export async function openGpuBackend(
  GPU: GpuJsClass,
  { mode = "gpu", verify = true, limits }: OpenOptions = {},
): Promise<GpuKernelBackend> {
  if (typeof GPU !== "function" || typeof GPU.prototype?.createPipeline !== "function") {
    const advice = 'Install gpu.js 2.24, and pass its class: import { GPU } from "gpu.js".';
    throw new TempogradError("bad-option", `GPU is ${show(GPU)}, not the class that this back end needs. ${advice}`);
  }
  if (typeof verify !== "boolean") {
    throw new TempogradError("bad-option", `verify must be true or false, not ${show(verify)}.`);
  }
  const runner = await firstThatRuns(GPU, checkChoice("mode", mode, [...GPU_MODES, ...CPU_MODES, ...ANY_GPU]), verify);
  return {
    name: `gpu.js (${runner.mode})`,
    defaultPrecision: "f32",
    mode: runner.mode,
    adapter: runner.hardware.name,
    software: runner.hardware.software,
    open: ({ precision }) => {
      if (precision === "f32") return gpuDevice(new Storage(runner, { ...runner.hardware.limits, ...limits }));
      throw new TempogradError("backend", `The gpu.js back end has no f64. Use precision: "f32". ${USE_THE_CPU}`);
    },
    usage: () => ({ ...runner.usage }),
    dispose: () => runner.dispose(),
  };
}
