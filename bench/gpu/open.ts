import { GPU } from "gpu.js";
import { createGpuBackend, type GpuBackend, type GpuMode } from "tempograd/gpu";

/** Opens a mode in Node, where WebGPU comes from the `webgpu` package. */
export async function openMode(mode: GpuMode): Promise<GpuBackend> {
  if (mode === "webgpu") {
    const { create, globals } = await import("webgpu");
    Object.assign(globalThis, globals);
    Object.defineProperty(globalThis, "navigator", { value: { gpu: create([]) }, configurable: true });
  }
  return createGpuBackend({ GPU, mode });
}
