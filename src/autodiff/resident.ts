import { TempogradError } from "../errors.ts";
import { type Backend, type CpuBackend, DEFAULT_THREADS, type Device, type Products } from "../kernels/backend.ts";
import { checkInteger, checkKeys } from "../options.ts";
import { chooseDevice, type DeviceChoice, type ReadBack, readTree } from "./grad.ts";
import { inArena, place } from "./scope.ts";
import { type Home, numbersOf, type Operand, Tensor } from "./tensor.ts";
import { flattenTree, listLeaves, mapLeaves, type Operands, type Tensors, unflattenTree } from "./tree.ts";

export interface ResidentOptions<B extends Backend = CpuBackend> extends DeviceChoice<B> {
  /** The most threads to use, where they pay. They never change a result. Default: one for each core, up to 8. */
  readonly threads?: number;
}

export const RESIDENT_OPTIONS = ["backend", "precision", "threads"];

/** Parameters that stay on a device of their own. On the CPU the garbage collector frees it. */
export class Resident<P, B extends Backend = CpuBackend> {
  protected readonly weights: P;
  readonly #home: Home;
  #busy = false;

  constructor(parameters: Operands<P>, options: ResidentOptions<B>) {
    const [backend, precision] = chooseDevice(options, parameters);
    const threads = checkInteger("threads", options.threads ?? DEFAULT_THREADS);
    this.#home = { device: backend.open({ precision, threads }), open: true };
    this.weights = mapLeaves(parameters, (leaf, name) => this.#keep(leaf, `The parameter ${name}`)) as P;
  }

  /** Copies an array, such as a data set, to the device for as long as this lasts. */
  hold(x: Operand): Tensor {
    return this.#keep(x, "hold's argument");
  }

  /** Calls `f` on the parameters without a tape, and copies the tensors that it returns to the host. */
  run<R>(f: (parameters: P) => R): ReadBack<B, Tensors<R>> {
    return this.session((device) => readTree(device, f(this.weights), (host) => host)) as ReadBack<B, Tensors<R>>;
  }

  /** A copy of the parameters on the host. */
  parameters(): ReadBack<B, P> {
    return this.run((parameters) => parameters) as ReadBack<B, P>;
  }

  assign(parameters: Operands<P>): void {
    this.overwrite(this.weights, parameters);
  }

  /** Frees a GPU's memory, or stops worker threads, now. */
  dispose(): void {
    if (this.#home.open) this.#idleDevice().dispose();
    this.#home.open = false;
  }

  protected session<T>(body: (device: Device) => T, products?: Products): T {
    const device = this.#idleDevice();
    this.#busy = true;
    try {
      return inArena(device, () => body(device), products);
    } finally {
      this.#busy = false;
    }
  }

  /** Writes a tree over a tree of lasting tensors. A misfit changes nothing. */
  protected overwrite(targets: unknown, sources: unknown): void {
    const fitted = unflattenTree(targets, flattenTree(sources));
    this.session(({ kernels }) => {
      const placed = listLeaves(fitted, place);
      listLeaves(targets, place).forEach((target, i) => {
        kernels.assign(target.array, placed[i].array);
      });
    });
  }

  #keep(x: Operand, name: string): Tensor {
    const { data, shape } = numbersOf(x, name);
    return new Tensor(this.#idleDevice().upload(data), [...shape], this.#home);
  }

  #idleDevice(): Device {
    if (!this.#home.open) throw new TempogradError("bad-use", "These parameters were disposed. Make new ones.");
    if (!this.#busy) return this.#home.device;
    throw new TempogradError(
      "bad-use",
      "This is called inside the same object's step or run. Call it before or after.",
    );
  }
}

/** Puts parameters on a device, to run a network on them many times. */
export function resident<P, B extends Backend = CpuBackend>(
  parameters: P,
  options: ResidentOptions<B> = {},
): Resident<Tensors<P>, B> {
  checkKeys("resident", options, RESIDENT_OPTIONS);
  return new Resident(parameters as Operands<Tensors<P>>, options);
}
