/** A kernel as a compute shader. gpu.js translates its body; the bindings and the entry point are written here. */
import { type GpuJs, KERNEL_SETTINGS, LOOP_MAX } from "../library.ts";
import { type Kernel, type Schedule, WORKGROUP } from "../source.ts";

const RANGE = "let first = u32(params.user_firstUnit); let end = u32(params.user_endUnit);";

/** Given the names of the first three extents. gpu.js reads `this.thread` from `threadGid`. */
const ENTRIES: Record<Schedule, (extents: string[]) => string> = {
  parallel: () => `${RANGE}
    if (first + global.x >= end) { return; }
    threadGid = global;
    body(first + global.x);`,
  serial: ([count]) => `${RANGE}
    if (first + global.x >= end) { return; }
    for (var z = 0u; z < ${count}; z++) { threadGid = vec3u(global.x, 0u, z); body(0u); }`,
  // A barrier holds only within a workgroup, so each workgroup has all the states of a few lanes.
  scan: ([boundaries, states, lanes]) => `${RANGE}
    let span = u32(params.user_span);
    let shift = firstTrailingBit(span);
    let lane = group.x * span + (local & (span - 1u));
    for (var unit = first; unit < end; unit++) {
      let z = select(${boundaries} - 1u - unit, unit, params.user_direction > 0.0);
      if (lane < ${lanes}) {
        for (var y = local >> shift; y < ${states}; y += ${WORKGROUP}u >> shift) {
          threadGid = vec3u(lane, y, z);
          body(0u);
        }
      }
      storageBarrier();
    }`,
};

function translate(gpu: GpuJs, { source, arrays, scalars, schedule }: Kernel): { helpers: string; body: string } {
  const arrayCount = arrays.length + (schedule === "parallel" ? 0 : 1);
  const argumentTypes = [...Array(arrayCount).fill("Array"), ...scalars.map(() => "Number")];
  const { kernel } = gpu.createKernel(source, { ...KERNEL_SETTINGS, output: [1], argumentTypes });
  kernel.setupConstants();
  kernel.setupArguments(argumentTypes.map((type) => (type === "Array" ? [0] : 0)));
  kernel.translateSource();
  return { helpers: kernel.translatedFunctions, body: kernel.translatedBody };
}

/** Binds the scalars, then the output, and then the arrays. */
export function computeShader(gpu: GpuJs, kernel: Kernel): string {
  const { arrays, scalars, schedule, stores } = kernel;
  const { helpers, body } = translate(gpu, kernel);
  const getter = (name: string, array: string): string =>
    `fn get_user_${name}(z: i32, y: i32, x: i32) -> f32 { return ${array}[u32(x)]; }`;
  const bindings = arrays.map(
    (name, k) => `@group(0) @binding(${k + 2}) var<storage, read> user_${name}: array<f32>;
      ${getter(name, `user_${name}`)}`,
  );
  return `struct Params { ${scalars.map((name) => `user_${name}: f32`).join(", ")} }
    @group(0) @binding(0) var<uniform> params: Params;
    @group(0) @binding(1) var<storage, read_write> result: array<f32>;
    ${bindings.join("\n")}
    ${schedule === "parallel" ? "" : getter("done", "result")}
    var<private> threadGid: vec3u;
    const LOOP_MAX: i32 = ${LOOP_MAX};
    fn store(index: f32, value: f32) { result[u32(index)] = value; }
    ${helpers}
    fn body(data_index: u32) {
      ${stores ? body.replaceAll("fn_store(", "store(").replaceAll("result[data_index] =", "_ =") : body}
    }
    @compute @workgroup_size(${WORKGROUP})
    fn main(
      @builtin(global_invocation_id) global: vec3u,
      @builtin(workgroup_id) group: vec3u,
      @builtin(local_invocation_index) local: u32,
    ) {
      ${ENTRIES[schedule](scalars.slice(2, 5).map((name) => `u32(params.user_${name})`))}
    }`;
}
