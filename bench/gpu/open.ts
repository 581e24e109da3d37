import { GPU } from "gpu.js";
import { createGpuBackend, type GpuBackend, type GpuMode } from "tempograd/gpu";
import { installGpu } from "./counting-device.ts";

/** Opens a mode in Node, where WebGPU comes from the `webgpu` package. */
export async function openMode(mode: GpuMode): Promise<GpuBackend> {
  if (mode === "webgpu") installGpu((await import("webgpu")).create([]));
  return createGpuBackend({ GPU, mode });
}
