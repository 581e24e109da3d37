import type { NdArray, TypedArray } from "ndarray";
import { TempogradError } from "./errors.ts";
import { show } from "./text.ts";

export type Precision = "f32" | "f64";
export type FloatArray = Float32Array | Float64Array;
export type NestedArray = ArrayLike<number> | readonly NestedArray[];

/** An ndarray with any strides, `{ data, shape }` in row-major order, or nested arrays. Never changed or consumed. */
export type ArrayInput = NestedArray | Strided;
/** An ndarray over an ordinary typed array that belongs to the caller. */
export type ArrayOutput = NdArray<FloatArray>;

interface Strided {
  readonly data: ArrayLike<number>;
  readonly shape: readonly number[];
  readonly stride?: readonly number[];
  readonly offset?: number;
}

/** Row-major numbers. `data` may be the caller's own, so it is only ever read. */
export interface Dense {
  readonly data: Exclude<TypedArray, BigInt64Array | BigUint64Array>;
  readonly shape: readonly number[];
}

/** Row-major floats, as a tensor or a new ndarray has them. */
export interface Floats {
  readonly data: FloatArray;
  readonly shape: readonly number[];
}

const MOST_AXES = 32;

export function sizeOf(shape: readonly number[]): number {
  return shape.reduce((size, extent) => size * extent, 1);
}

export function showShape(shape: readonly number[]): string {
  return `[${shape.join(", ")}]`;
}

export function rowMajorStrides(shape: readonly number[]): number[] {
  const strides = shape.map(() => 1);
  for (let axis = shape.length - 2; axis >= 0; axis--) strides[axis] = strides[axis + 1] * shape[axis + 1];
  return strides;
}

/** The index on each axis of a row-major position. */
export function unravel(position: number, shape: readonly number[]): number[] {
  return rowMajorStrides(shape).map((stride, axis) => Math.floor(position / stride) % shape[axis]);
}

export function floats(precision: Precision, length: number): FloatArray {
  return precision === "f32" ? new Float32Array(length) : new Float64Array(length);
}

export function precisionOf(data: ArrayLike<number>): Precision {
  return data instanceof Float32Array ? "f32" : "f64";
}

/** `data` itself when it has that precision already, and otherwise a converted copy. */
export function asFloats(data: ArrayLike<number>, precision: Precision): FloatArray {
  if (precision === "f32") return data instanceof Float32Array ? data : new Float32Array(data);
  return data instanceof Float64Array ? data : new Float64Array(data);
}

/** Refuses NaN and infinities, giving the place of the first. */
export function checkFinite({ data, shape }: Dense, name: string): void {
  if (data instanceof Uint8Array || data instanceof Uint8ClampedArray) return;
  let i = 0;
  // Four at a time is over twice as fast. The second loop finds the place, or that the sum only overflowed.
  for (const end = data.length - 3; i < end; i += 4) {
    if ((data[i] + data[i + 1] + (data[i + 2] + data[i + 3])) * 0 !== 0) break;
  }
  for (; i < data.length; i++) {
    if (data[i] - data[i] !== 0) {
      const place = `${name}${showShape(unravel(i, shape))}`;
      throw new TempogradError("bad-value", `${place} is ${data[i]}. Replace it with a finite number.`);
    }
  }
}

/** Reads any accepted array form, without a copy where it is a contiguous typed array. `name` is for messages. */
export function toDense(input: ArrayInput, name: string): Dense {
  if (isTyped(input)) return { data: input, shape: [input.length] };
  if (Array.isArray(input)) return fromNested(input, name);
  const { data, shape } = (input ?? {}) as Partial<Strided>;
  if ((isTyped(data) || Array.isArray(data)) && Array.isArray(shape)) return fromStrided(input as Strided, name);
  throw new TempogradError(
    "bad-shape",
    `${name} is ${show(input)}. Pass nested arrays of numbers, an ndarray or { data, shape }.`,
  );
}

function isTyped(value: unknown): value is Dense["data"] {
  return ArrayBuffer.isView(value) && "length" in value && typeof (value as Uint8Array)[0] !== "bigint";
}

function notANumber(name: string, index: readonly number[], value: unknown): TempogradError {
  return new TempogradError("bad-value", `${name}${showShape(index)} is ${show(value)}. Replace it with a number.`);
}

function fromStrided({ data, shape, stride, offset = 0 }: Strided, name: string): Dense {
  if (shape.length > MOST_AXES || !shape.every((extent) => Number.isInteger(extent) && extent >= 0)) {
    throw new TempogradError("bad-shape", `${name} needs a shape of at most ${MOST_AXES} whole numbers.`);
  }
  const size = sizeOf(shape);
  const packed = rowMajorStrides(shape);
  const steps = stride ?? packed;
  const reach = (side: (a: number, b: number) => number): number =>
    shape.reduce((at, extent, axis) => at + side(0, (extent - 1) * steps[axis]), offset);
  const fits = stride
    ? size === 0 || (reach(Math.min) >= 0 && reach(Math.max) < data.length)
    : offset + size === data.length;
  if (!fits) {
    throw new TempogradError(
      "bad-shape",
      `${name} has shape ${showShape(shape)}, which does not fit its ${data.length} numbers. Correct the shape or the data.`,
    );
  }
  if (isTyped(data) && shape.every((extent, axis) => extent === 1 || steps[axis] === packed[axis])) {
    return { data: size === data.length ? data : data.subarray(offset, offset + size), shape };
  }
  const copy = floats(precisionOf(data), size);
  const width = shape.at(-1) ?? 1;
  const step = steps.at(-1) ?? 0;
  for (let row = 0; row < size; row += width) {
    let from = offset;
    for (let axis = 0; axis < shape.length - 1; axis++)
      from += (Math.floor(row / packed[axis]) % shape[axis]) * steps[axis];
    for (let i = 0; i < width; i++) {
      const value = data[from + i * step];
      if (typeof value !== "number") throw notANumber(name, unravel(row + i, shape), value);
      copy[row + i] = value;
    }
  }
  return { data: copy, shape };
}

function fromNested(input: readonly unknown[], name: string): Dense {
  const shape: number[] = [];
  let innermost: unknown = input;
  for (let item: unknown = input; Array.isArray(item) || isTyped(item); item = item[0]) {
    innermost = item;
    if (shape.push(item.length) > MOST_AXES) {
      throw new TempogradError("bad-shape", `${name} is nested more than ${MOST_AXES} deep. Flatten it.`);
    }
  }
  const data = floats(precisionOf(innermost as ArrayLike<number>), sizeOf(shape));
  const index: number[] = [];
  let filled = 0;
  const fill = (item: unknown, axis: number): void => {
    const isList = Array.isArray(item) || isTyped(item);
    if (!isList || item.length !== shape[axis]) {
      const found = isList ? `has ${item.length} entries` : `is ${show(item)}`;
      throw new TempogradError(
        "bad-shape",
        `${name}${showShape(index.slice(0, axis))} ${found}, where the first like it has ${shape[axis]} entries. Make them the same length.`,
      );
    }
    if (axis < shape.length - 1) {
      for (index[axis] = 0; index[axis] < item.length; index[axis]++) fill(item[index[axis]], axis + 1);
      return;
    }
    const other = Array.isArray(item) ? firstNonNumber(item) : -1;
    if (other >= 0) throw notANumber(name, [...index.slice(0, axis), other], item[other]);
    data.set(item, filled);
    filled += item.length;
  };
  fill(input, 0);
  return { data, shape };
}

function firstNonNumber(items: readonly unknown[]): number {
  for (let i = 0; i < items.length; i++) if (typeof items[i] !== "number") return i;
  return -1;
}
