/** Compiled kernels, and the bind groups that they are launched with. */
import type { GpuJs } from "../library.ts";
import type { Kernel } from "../source.ts";
import type { Buffer } from "./pool.ts";
import { computeShader } from "./shader.ts";

export interface Pipeline {
  /** Set once `ready` is. */
  gpu?: GPUComputePipeline;
  readonly ready: Promise<void>;
}

/** The values of WebGPU's constants, whose names are global only in a browser. */
const COMPUTE_STAGE = 4;
const MOST_BIND_GROUPS = 4096;

export class Pipelines {
  readonly #device: GPUDevice;
  readonly #gpu: GpuJs;
  readonly #pipelines = new Map<Kernel, Pipeline>();
  /** By the number of arrays. */
  readonly #layouts: GPUBindGroupLayout[] = [];
  readonly #bindGroups = new Map<string, GPUBindGroup>();

  constructor(device: GPUDevice, gpu: GpuJs) {
    this.#device = device;
    this.#gpu = gpu;
  }

  /** Starts to compile a new kernel and does not wait, so that the driver compiles a batch's kernels side by side. */
  of(kernel: Kernel): Pipeline {
    const known = this.#pipelines.get(kernel);
    if (known) return known;
    const pipeline: Pipeline = {
      ready: this.#compile(kernel).then((compiled) => {
        pipeline.gpu = compiled;
      }),
    };
    // The batch that waits for it reports the failure.
    pipeline.ready.catch(() => {});
    this.#pipelines.set(kernel, pipeline);
    return pipeline;
  }

  /** `buffers` are the output and then the arrays. The scalars are `size` bytes of `uniforms`, from `offset`. */
  bindGroup(uniforms: Buffer, offset: number, size: number, buffers: readonly Buffer[]): GPUBindGroup {
    let key = String.fromCharCode(offset / 16, size / 16);
    for (const { id } of buffers) key += String.fromCharCode(id, id >>> 16);
    let group = this.#bindGroups.get(key);
    if (!group) {
      const resources = [{ buffer: uniforms.gpu, offset, size }, ...buffers.map(({ gpu }) => ({ buffer: gpu }))];
      const entries = resources.map((resource, binding) => ({ binding, resource }));
      group = this.#device.createBindGroup({ layout: this.#layout(buffers.length - 1), entries });
      if (this.#bindGroups.size >= MOST_BIND_GROUPS) this.#bindGroups.clear();
      this.#bindGroups.set(key, group);
    }
    return group;
  }

  /** Must be called when the buffer of uniforms is destroyed. */
  forgetBindGroups(): void {
    this.#bindGroups.clear();
  }

  async #compile(kernel: Kernel): Promise<GPUComputePipeline> {
    const device = this.#device;
    return device.createComputePipelineAsync({
      layout: device.createPipelineLayout({ bindGroupLayouts: [this.#layout(kernel.arrays.length)] }),
      compute: { module: device.createShaderModule({ code: computeShader(this.#gpu, kernel) }), entryPoint: "main" },
    });
  }

  #layout(arrays: number): GPUBindGroupLayout {
    if (!this.#layouts[arrays]) {
      const types: GPUBufferBindingType[] = ["uniform", "storage", ...Array(arrays).fill("read-only-storage")];
      const entries = types.map((type, binding) => ({ binding, visibility: COMPUTE_STAGE, buffer: { type } }));
      this.#layouts[arrays] = this.#device.createBindGroupLayout({ entries });
    }
    return this.#layouts[arrays];
  }
}
