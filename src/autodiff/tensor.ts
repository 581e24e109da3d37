import {
  type ArrayInput,
  type ArrayOutput,
  type FloatArray,
  floats,
  type Precision,
  precisionOf,
  showShape,
  sizeOf,
  toDense,
} from "../arrays.ts";
import { TempogradError } from "../errors.ts";
import type { Device, DeviceArray } from "../kernels/backend.ts";
import { toNdarray } from "../ndarrays.ts";
import { checkChoice } from "../options.ts";
import type { Random } from "../random.ts";
import { checkShape } from "./shapes.ts";

/** What an op takes. */
export type Operand = Tensor | number | ArrayInput;
export type NestedNumbers = number | NestedNumbers[];

/** Storage on a device: one call's arena, or a resident's lasting storage. */
export interface Home {
  readonly device: Device;
  open: boolean;
}

/**
 * A term of a gradient that is small to keep and large to write out, such as that of one slice. A loop makes one at each
 * step, so they wait, and are written out together.
 */
export interface DeferredTerm {
  /** Equal for terms that can be summed in one go. */
  readonly kind: string;
  /** The sum of terms of this kind. */
  sum(terms: readonly DeferredTerm[]): DeviceArray;
}

/** Given the gradient of an op's result, a function for each input's gradient. Only the needed ones are called. */
export type Pullback = (upstream: Tensor) => readonly (() => Tensor | DeferredTerm)[];

/** An entry of the tape. */
export interface TapeNode {
  readonly shape: readonly number[];
  readonly inputs: readonly Tensor[];
  readonly pullback: Pullback;
  /** The gradient so far is the sum of these two. */
  gradient: DeviceArray | undefined;
  deferred: DeferredTerm[] | undefined;
}

/** An array that ops never change. It lives on a device inside `grad`, `step` and `run`, and on the host elsewhere. */
export class Tensor {
  readonly shape: readonly number[];
  /** @internal A typed array when there is no `home`. */
  readonly array: DeviceArray;
  /** @internal */
  readonly home: Home | undefined;
  /** @internal Set when this depends on what is being differentiated. */
  node: TapeNode | undefined;

  /** @internal */
  constructor(array: DeviceArray, shape: readonly number[], home?: Home) {
    this.shape = shape;
    this.array = array;
    this.home = home;
  }

  get size(): number {
    return this.array.length;
  }

  get precision(): Precision {
    return this.home?.device.precision ?? precisionOf(this.array as FloatArray);
  }

  /** The numbers in row-major order. No gradient flows through them. */
  get data(): FloatArray {
    if (!this.home) return this.array as FloatArray;
    if (!this.home.open) {
      const message = `A tensor ${showShape(this.shape)} is used after the call that made it returned, or after dispose(). To keep a tensor, return it from that call.`;
      throw new TempogradError("bad-use", message);
    }
    const data = this.home.device.read(this.array);
    if (!(data instanceof Promise)) return data;
    throw new TempogradError("bad-use", "A tensor on a GPU cannot be read at once. Return it, and await the result.");
  }

  /** The only number. */
  item(): number {
    if (this.size === 1) return this.data[0];
    throw new TempogradError("bad-shape", `item needs one number, not ${showShape(this.shape)}. Use toArray().`);
  }

  toArray(): NestedNumbers {
    const { data, shape } = this;
    let next = 0;
    const nest = (axis: number): NestedNumbers =>
      axis === shape.length ? data[next++] : Array.from({ length: shape[axis] }, () => nest(axis + 1));
    return nest(0);
  }

  toNdarray(): ArrayOutput {
    return toNdarray(this.data.slice(), this.shape);
  }

  toJSON(): NestedNumbers {
    return this.toArray();
  }

  toString(): string {
    return `Tensor ${this.precision} ${showShape(this.shape)}`;
  }

  /** What Node's console shows, in place of the device and the tape. */
  [Symbol.for("nodejs.util.inspect.custom")](): object {
    const { precision, shape, home } = this;
    return home ? { precision, shape } : { precision, shape, data: this.data };
  }

  /** `a * b` would otherwise give NaN in silence. */
  valueOf(): never {
    throw new TempogradError("bad-use", `Operators do not work on ${this}. Use add, mul and the like, or item().`);
  }
}

/** An operand's numbers, without a copy where that is possible. `name` is for messages. */
export function numbersOf(x: Operand, name: string): { data: ArrayLike<number>; shape: readonly number[] } {
  if (x instanceof Tensor) return x;
  return typeof x === "number" ? { data: [x], shape: [] } : toDense(x, name);
}

function allocate(length: number, precision: Precision): FloatArray {
  return floats(checkChoice("precision", precision, ["f32", "f64"]), length);
}

/** A copy of `x` on the host. Default precision: f32 for a Float32Array, otherwise f64. */
export function tensor(x: Operand, precision?: Precision): Tensor {
  const { data, shape } = numbersOf(x, "tensor's argument");
  const copy = allocate(data.length, precision ?? precisionOf(data));
  copy.set(data);
  return new Tensor(copy, [...shape]);
}

export function zeros(shape: readonly number[], precision: Precision = "f32"): Tensor {
  return new Tensor(allocate(sizeOf(checkShape("zeros", shape)), precision), [...shape]);
}

export function full(shape: readonly number[], value: number, precision?: Precision): Tensor {
  const result = zeros(shape, precision);
  result.data.fill(value);
  return result;
}

/** Normal numbers with mean 0. */
export function randomNormal(shape: readonly number[], random: Random, deviation = 1, precision?: Precision): Tensor {
  const result = zeros(shape, precision);
  const { data } = result;
  for (let i = 0; i < data.length; i++) data[i] = deviation * random.normal();
  return result;
}

/** Uniform numbers between −bound and bound. */
export function randomUniform(shape: readonly number[], random: Random, bound = 1, precision?: Precision): Tensor {
  const result = zeros(shape, precision);
  const { data } = result;
  for (let i = 0; i < data.length; i++) data[i] = bound * (2 * random.uniform() - 1);
  return result;
}
