/** A WebGPU device that runs nothing and counts what is asked of it. Its results read as zeros. */

export interface Counts {
  submits: number;
  dispatches: number;
  threads: number;
  shaders: number;
  bytesAllocated: number;
  bytesHeld: number;
}

export interface CountingGpu {
  /** What `navigator.gpu` is. */
  readonly gpu: object;
  readonly counts: Counts;
  /** The options with which each adapter was asked for. */
  readonly requests: unknown[];
  /** The most threads that one dispatch has started, and the most shaders that were compiling at once. */
  readonly most: { threads: number; compiling: number };
}

/** The least that WebGPU promises. */
const LIMITS = { maxStorageBufferBindingSize: 2 ** 27, maxBufferSize: 2 ** 28 };
const nothing = (): object => ({});

export function countingGpu(): CountingGpu {
  const counts = { submits: 0, dispatches: 0, threads: 0, shaders: 0, bytesAllocated: 0, bytesHeld: 0 };
  const most = { threads: 0, compiling: 0 };
  let compiling = 0;
  let workgroup = 0;
  const pass = {
    setPipeline(pipeline: { workgroup: number }): void {
      workgroup = pipeline.workgroup;
    },
    dispatchWorkgroups(count: number): void {
      counts.dispatches++;
      counts.threads += count * workgroup;
      most.threads = Math.max(most.threads, count * workgroup);
    },
    setBindGroup: nothing,
    end: nothing,
  };
  const device = Object.assign(new EventTarget(), {
    limits: LIMITS,
    lost: new Promise(() => {}),
    createBuffer({ size }: { size: number }): object {
      counts.bytesAllocated += size;
      counts.bytesHeld += size;
      return {
        destroy: () => (counts.bytesHeld -= size),
        mapAsync: async () => {},
        getMappedRange: (_offset: number, length: number) => new ArrayBuffer(length),
        unmap: nothing,
      };
    },
    createShaderModule: ({ code }: { code: string }) => ({
      workgroup: Number(/workgroup_size\((\d+)/.exec(code)?.[1]),
    }),
    async createComputePipelineAsync({ compute }: { compute: { module: object } }): Promise<object> {
      counts.shaders++;
      most.compiling = Math.max(most.compiling, ++compiling);
      await new Promise((resolve) => setTimeout(resolve));
      compiling--;
      return compute.module;
    },
    createBindGroupLayout: nothing,
    createPipelineLayout: nothing,
    createBindGroup: nothing,
    createCommandEncoder: () => ({ beginComputePass: () => pass, copyBufferToBuffer: nothing, finish: nothing }),
    queue: { writeBuffer: nothing, submit: () => counts.submits++ },
    destroy: nothing,
  });
  const requests: unknown[] = [];
  const adapter = { info: { vendor: "a counting device" }, requestDevice: async () => device };
  const requestAdapter = async (options: unknown): Promise<object> => {
    requests.push(options);
    return adapter;
  };
  return { gpu: { requestAdapter }, counts, requests, most };
}

/** Makes `gpu` the `navigator.gpu` of this process, and gives a function that undoes that. */
export function installGpu(gpu: object): () => void {
  const before = Object.getOwnPropertyDescriptor(globalThis, "navigator");
  Object.defineProperty(globalThis, "navigator", { value: { gpu }, configurable: true });
  return () => {
    if (before) Object.defineProperty(globalThis, "navigator", before);
    else Reflect.deleteProperty(globalThis, "navigator");
  };
}
