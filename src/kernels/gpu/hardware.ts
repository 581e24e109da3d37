/** What gpu.js does not say about the thing that runs its kernels: its name, its limits and whether it has failed. */
import type { WebGpuContext } from "./library.ts";

export const GPU_MODES = ["webgpu", "webgl2", "webgl", "headlessgl"] as const;
export const CPU_MODES = ["webasm", "cpu"] as const;
export type Mode = (typeof GPU_MODES)[number] | (typeof CPU_MODES)[number];

export interface Limits {
  /** The most numbers in one texture or buffer. */
  readonly page: number;
  /** The most rounds of one loop. */
  readonly loop: number;
  /** About how many multiply-adds take as long as starting a launch. It chooses between plans of equal result. */
  readonly launchCost: number;
}

export interface Hardware {
  readonly name: string;
  /** True when the CPU does the work, be it through a software shader. */
  readonly software: boolean;
  readonly limits: Limits;
  /** Why results can no longer be trusted, if so. Failed devices go on giving zeros. */
  fault(): string | undefined;
  /** Waits for the work queued so far, where freed memory is held until then. */
  drain?(): Promise<void>;
  release?(): void;
}

/** gpu.js keeps indices in f32, which counts exactly up to here. */
const LARGEST_PAGE = 2 ** 24;
/** Mesa's software shaders silently stop after 65,535 rounds of all loops together. This leaves room for nesting. */
const LONGEST_LOOP = 4096;
const SOFTWARE = /swiftshader|llvmpipe|lavapipe|softpipe|software|basic render|warp/i;

function shaderHardware(name: string, page: number): Omit<Hardware, "fault"> {
  const software = SOFTWARE.test(name);
  const launchCost = software ? 2 ** 13 : 2 ** 20;
  return { name, software, limits: { page: Math.min(page, LARGEST_PAGE), loop: LONGEST_LOOP, launchCost } };
}

function webGpuHardware(context: WebGpuContext): Hardware {
  const { adapter, device } = context;
  const { vendor, architecture, device: model, description } = adapter.info ?? {};
  const name = [vendor, architecture, model, description].filter(Boolean).join(" ") || "an unnamed adapter";
  let error: string | undefined;
  const listener = (event: Event): void => {
    error ??= (event as ErrorEvent).error.message;
  };
  device.addEventListener("uncapturederror", listener);
  return {
    ...shaderHardware(name, Math.min(device.limits.maxStorageBufferBindingSize, device.limits.maxBufferSize) / 4),
    fault: () => (context.isLost ? "it was lost" : error),
    drain: () => device.queue.onSubmittedWorkDone(),
    release: () => device.removeEventListener("uncapturederror", listener),
  };
}

function webGlHardware(gl: WebGLRenderingContext): Hardware {
  const name = gl.getParameter(gl.getExtension("WEBGL_debug_renderer_info")?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER);
  return {
    ...shaderHardware(String(name), gl.getParameter(gl.MAX_TEXTURE_SIZE) ** 2),
    fault: () => {
      if (gl.isContextLost?.()) return "it was lost";
      // Each kind of error is reported once, in any order.
      for (let error = gl.getError(); error !== gl.NO_ERROR; error = gl.getError()) {
        if (error === gl.OUT_OF_MEMORY || error === gl.INVALID_FRAMEBUFFER_OPERATION) return "it ran out of memory";
      }
      return undefined;
    },
  };
}

export function runsOnCpu(mode: Mode): boolean {
  return mode === "cpu" || mode === "webasm";
}

/** `context` is that of a kernel that has run in this mode. */
export function describeHardware(mode: Mode, context: unknown): Hardware {
  if (mode === "webgpu") return webGpuHardware(context as WebGpuContext);
  if (!runsOnCpu(mode)) return webGlHardware(context as WebGLRenderingContext);
  // `webasm` keeps a copy of a kernel's arguments for each combination of their lengths.
  const limits = { page: mode === "webasm" ? LARGEST_PAGE / 4 : LARGEST_PAGE, loop: LONGEST_LOOP, launchCost: 2 ** 9 };
  return { name: "the CPU", software: true, limits, fault: () => undefined };
}
