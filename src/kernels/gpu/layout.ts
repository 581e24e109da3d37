/** Kernels that move numbers without computing. They take any size, and the others split their work by them. */
import { sizeOf } from "../../arrays.ts";
import type { Axis, View } from "../backend.ts";
import { inRuns, totalLength } from "./runner.ts";
import { remembered } from "./source.ts";
import type { GpuArray, Storage } from "./storage.ts";

/** Uploading this few numbers costs less than a launch. */
const FEW = 256;

export function fill(storage: Storage, length: number, value: number): GpuArray {
  if (length <= FEW) return storage.upload(new Float32Array(length).fill(value));
  const page = storage.launch({ at: Math.min(length, storage.limits.page) }, { value }, "return value;");
  return storage.join(inRuns(length, storage.limits.page, (_, count) => storage.range(page, 0, count)));
}

const namesAfter = remembered((_prefix: string): string[] => []);

/** Adds `${prefix}0`, `${prefix}1`, … to a kernel's extents or arguments. */
export function numbered<T = number>(
  prefix: string,
  values: readonly number[],
  record: Record<string, T | number> = {},
): Record<string, T | number> {
  const names = namesAfter(prefix);
  for (let axis = 0; axis < values.length; axis++) {
    names[axis] ??= prefix + axis;
    record[names[axis]] = values[axis];
  }
  return record;
}

/** Source for a position in a view whose strides are numbered after `prefix`, over axes numbered after `axis`. */
export function position(prefix: string, rank: number): string {
  return Array.from({ length: rank }, (_, k) => `axis${k} * ${prefix}${k}`).join(" + ");
}

const copyBody = remembered((rank: number) => `return source[offset + ${position("stride", rank)}];`);

export function copy(storage: Storage, x: GpuArray, { shape, strides, offset }: View): GpuArray {
  const length = sizeOf(shape);
  if (length === 0 || (shape.length === 1 && strides[0] === 1)) return storage.range(x, offset, length);
  const reaches = shape.map((extent, axis) => (extent - 1) * strides[axis]);
  const span = reaches.reduce((total, reach) => total + Math.abs(reach), 1);
  const { page } = storage.limits;
  if (length <= page && span <= page) {
    const first = x.length <= page ? 0 : reaches.reduce((least, reach) => least + Math.min(0, reach), offset);
    const source = x.length <= page ? x : storage.range(x, first, span);
    const values = numbered("stride", strides, { source, offset: offset - first });
    return storage.launch(numbered("axis", shape), values, copyBody(shape.length));
  }
  const widths = span > page ? reaches.map(Math.abs) : shape;
  const axis = widths.indexOf(widths.reduce((a, b) => Math.max(a, b)));
  const parts = inRuns(shape[axis], Math.ceil(shape[axis] / 2), (first, count) => {
    const half = { shape: shape.with(axis, count), strides, offset: offset + first * strides[axis] };
    return storage.scope(() => copy(storage, x, half));
  });
  return concat(storage, parts, sizeOf(shape.slice(0, axis)));
}

export function concat(storage: Storage, parts: readonly GpuArray[], outer: number): GpuArray {
  const width = totalLength(parts) / outer;
  if (outer === 1 || width === 0 || parts.length === 1) return storage.join(parts);
  if (outer * width <= storage.limits.page) return storage.interleave(parts, outer);
  const blocks = inRuns(outer, Math.max(1, Math.floor(storage.limits.page / width)), (first, rows) => {
    const rowsOf = (x: GpuArray): GpuArray => storage.range(x, first * (x.length / outer), rows * (x.length / outer));
    return storage.scope(() => concat(storage, parts.map(rowsOf), rows));
  });
  return storage.join(blocks);
}

/** `count` positions along the middle axis, from `first`. */
export function slice(
  storage: Storage,
  x: GpuArray,
  { outer, size, inner }: Axis,
  first: number,
  count: number,
): GpuArray {
  if (outer === 1 || count === size) return storage.range(x, first * inner, outer * count * inner);
  return copy(storage, x, { shape: [outer, count * inner], strides: [size * inner, 1], offset: first * inner });
}
