/** Checks on shapes and axes, and their translation into what the kernels take. */
import { showShape, sizeOf } from "../arrays.ts";
import { TempogradError } from "../errors.ts";
import type { Axis } from "../kernels/backend.ts";
import { show } from "../text.ts";

export type Shape = readonly number[];

/** What fits in a device's 2 GiB at four bytes a number. */
const MOST_NUMBERS = 2 ** 29;

export function shapeError(op: string, shapes: readonly Shape[], advice: string): TempogradError {
  return new TempogradError("bad-shape", `${op} cannot take ${shapes.map(showShape).join(" and ")}. ${advice}`);
}

export function checkShape(op: string, shape: Shape): Shape {
  if (!Array.isArray(shape) || !shape.every((extent) => Number.isInteger(extent) && extent >= 0)) {
    const found = Array.isArray(shape) ? showShape(shape) : show(shape);
    throw new TempogradError("bad-shape", `${op} needs a shape of whole numbers, such as [2, 3], not ${found}.`);
  }
  if (sizeOf(shape) <= MOST_NUMBERS) return shape;
  throw new TempogradError("limit", `${op} cannot make ${showShape(shape)}: a tensor holds at most 2^29 numbers.`);
}

export function sameShape(a: Shape, b: Shape): boolean {
  return a === b || (a.length === b.length && a.every((extent, axis) => extent === b[axis]));
}

/** An axis counted from 0, given one that may count from the end. */
export function checkAxis(op: string, shape: Shape, axis: number): number {
  if (Number.isInteger(axis) && axis >= -shape.length && axis < shape.length) {
    return axis < 0 ? axis + shape.length : axis;
  }
  throw shapeError(op, [shape], `It has no axis ${show(axis)}.`);
}

/** The axes from `first` to `last` as one. */
export function along(shape: Shape, first: number, last = first): Axis {
  const axis = { outer: 1, size: 1, inner: 1 };
  for (let i = 0; i < shape.length; i++) {
    if (i < first) axis.outer *= shape[i];
    else if (i > last) axis.inner *= shape[i];
    else axis.size *= shape[i];
  }
  return axis;
}

/** NumPy's rule, or undefined where it fails. */
export function broadcastShapes(a: Shape, b: Shape): Shape | undefined {
  if (a.length < b.length) return broadcastShapes(b, a);
  const shape = [...a];
  for (let i = 0, axis = a.length - b.length; i < b.length; i++, axis++) {
    if (shape[axis] === 1) shape[axis] = b[i];
    else if (b[i] !== 1 && b[i] !== shape[axis]) return undefined;
  }
  return shape;
}

/** The strides that read an array of shape `from` as one of shape `to`. */
export function broadcastStrides(from: Shape, to: Shape): number[] {
  const strides = to.map(() => 0);
  for (let i = from.length - 1, axis = to.length - 1, stride = 1; i >= 0; stride *= from[i--], axis--) {
    if (from[i] !== 1) strides[axis] = stride;
  }
  return strides;
}

/** Drops axes of extent 1, and merges neighbours that every operand walks evenly. Gives the shape, then the strides. */
export function mergeAxes(shape: Shape, ...operands: Shape[]): number[][] {
  const extents: number[] = [];
  const merged = operands.map((): number[] => []);
  shape.forEach((extent, axis) => {
    if (extent === 1) return;
    let last = extents.length - 1;
    if (last >= 0 && operands.every((strides, i) => merged[i][last] === strides[axis] * extent))
      extents[last] *= extent;
    else last = extents.push(extent) - 1;
    for (let i = 0; i < operands.length; i++) merged[i][last] = operands[i][axis];
  });
  return extents.length > 0 ? [extents, ...merged] : [[1], ...operands.map(() => [1])];
}
