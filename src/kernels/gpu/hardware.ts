/** The modes that kernels run in, and the limits that work is planned for. */

export const GPU_MODES = ["webgpu", "webgl2", "webgl", "headlessgl"] as const;
export const CPU_MODES = ["webasm", "cpu"] as const;
export type Mode = (typeof GPU_MODES)[number] | (typeof CPU_MODES)[number];

export interface Limits {
  /** The most numbers in one texture or buffer. */
  readonly page: number;
  /** The most rounds of one loop, where work can be split. */
  readonly loop: number;
  /** The most rounds of a loop that cannot be split. */
  readonly longestLoop: number;
  /** The most multiply-adds in one launch. */
  readonly work: number;
  /** About how many multiply-adds take as long as starting a launch. It chooses between plans of equal result. */
  readonly launchCost: number;
  /** The largest side of the block of a product that one thread computes. */
  readonly block: number;
  /** Whether a launch can read what it has written, so that one launch can take many dependent steps. */
  readonly inPlace: boolean;
}

export interface Hardware {
  readonly name: string;
  /** True when the CPU does the work, be it through a software shader. */
  readonly software: boolean;
  readonly limits: Limits;
}

/** gpu.js keeps indices in f32, which counts exactly up to here. */
const LARGEST_PAGE = 2 ** 24;
/** Windows resets a GPU that spends 2 s on one piece of work. At a slow card's 10¹⁰ a second, this takes 0.1 s. */
const MOST_WORK = 2 ** 30;
/** Launches are handed to the driver once they add up to this much, since it may time them as one piece. */
export const MOST_SUBMITTED_WORK = 4 * MOST_WORK;
const SOFTWARE = /swiftshader|llvmpipe|lavapipe|softpipe|software|basic render|warp/i;
/** Mesa's software shaders silently stop after 65,535 rounds of all loops together. */
const COUNTS_LOOPS = /llvmpipe|lavapipe|softpipe/i;

export function runsOnCpu(mode: Mode): boolean {
  return mode === "cpu" || mode === "webasm";
}

/** `page` is the most numbers that the adapter allows in one texture or buffer. */
export function describeHardware(mode: Mode, name: string, page = LARGEST_PAGE): Hardware {
  const software = runsOnCpu(mode) || SOFTWARE.test(name);
  const shaderLaunchCost = software ? 2 ** 13 : 2 ** 20;
  const limits = {
    // `webasm` keeps a copy of a kernel's arguments for each combination of their lengths.
    page: Math.min(page, mode === "webasm" ? LARGEST_PAGE / 4 : LARGEST_PAGE),
    loop: 4096,
    longestLoop: COUNTS_LOOPS.test(name) ? 2 ** 15 : 2 ** 24,
    work: MOST_WORK,
    launchCost: runsOnCpu(mode) ? 2 ** 9 : shaderLaunchCost,
    // Only a compute shader's thread can write many numbers. Elsewhere each would compute a whole block for one.
    block: mode === "webgpu" ? 8 : 1,
    inPlace: mode === "webgpu",
  };
  return { name, software, limits };
}
