/** Ops that move numbers about. */
import { rowMajorStrides, showShape, sizeOf } from "../../arrays.ts";
import { TempogradError } from "../../errors.ts";
import type { DeviceArray, Kernels } from "../../kernels/backend.ts";
import { checkInteger } from "../../options.ts";
import { show } from "../../text.ts";
import { op, opOverList, result } from "../scope.ts";
import {
  along,
  broadcastShapes,
  broadcastStrides,
  checkAxis,
  checkShape,
  mergeAxes,
  type Shape,
  sameShape,
  shapeError,
} from "../shapes.ts";
import { type Operand, Tensor } from "../tensor.ts";
import { sumTo } from "./reductions.ts";

export type Indices = ArrayLike<number> | Tensor;

function view(kernels: Kernels, x: Tensor, extents: Shape, steps: Shape, offset = 0): DeviceArray {
  const size = sizeOf(extents);
  if (size === 0) return kernels.fill(0, 0);
  const [shape, strides] = mergeAxes(extents, steps);
  const isWhole = size === x.size && shape.length === 1 && strides[0] === 1;
  return isWhole ? x.array : kernels.copy(x.array, { shape, strides, offset });
}

/** One extent may be −1, for whatever is left. */
export function reshape(x: Operand, shape: readonly number[]): Tensor {
  return op("reshape", [x], (_, x) => {
    const open = Array.isArray(shape) ? shape.indexOf(-1) : -1;
    const known = sizeOf(checkShape("reshape", open < 0 ? shape : shape.with(open, 1)));
    if (open < 0 ? known !== x.size : x.size % known !== 0) {
      throw shapeError("reshape", [x.shape], `Its ${x.size} numbers do not fill ${showShape(shape)}.`);
    }
    if (sameShape(shape, x.shape)) return x;
    const extents = open < 0 ? [...shape] : shape.with(open, x.size / known);
    return result(x.array, extents, [x], (g) => [() => result(g.array, x.shape)]);
  });
}

/** Axis i of the result is axis `axes[i]` of `x`. Default: the axes reversed. */
export function transpose(x: Operand, axes?: readonly number[]): Tensor {
  return op("transpose", [x], (kernels, x) => {
    const given = axes === undefined ? x.shape.map((_, i) => -1 - i) : [axes].flat();
    const order = given.map((axis) => checkAxis("transpose", x.shape, axis));
    const inverse = x.shape.map((_, axis) => order.indexOf(axis));
    if (order.length !== inverse.length || inverse.includes(-1)) {
      throw shapeError("transpose", [x.shape], `List each axis once, unlike ${showShape(given)}.`);
    }
    const permuted = (values: Shape): number[] => order.map((axis) => values[axis]);
    const shape = permuted(x.shape);
    const array = view(kernels, x, shape, permuted(rowMajorStrides(x.shape)));
    return result(array, shape, [x], (g) => [() => transpose(g, inverse)]);
  });
}

export function broadcastTo(x: Operand, shape: readonly number[]): Tensor {
  return op("broadcastTo", [x], (kernels, x) => {
    if (sameShape(x.shape, checkShape("broadcastTo", shape))) return x;
    const common = broadcastShapes(x.shape, shape);
    if (!common || !sameShape(common, shape)) {
      throw shapeError("broadcastTo", [x.shape], `Only its axes of extent 1 can stretch to fit ${showShape(shape)}.`);
    }
    const array = view(kernels, x, common, broadcastStrides(x.shape, common));
    return result(array, common, [x], (g) => [() => sumTo(g, x.shape)]);
  });
}

/** From `start` up to `end` (default: all the rest) along an axis. Negative positions count from the end. */
export function slice(x: Operand, start: number, end?: number, axis = 0): Tensor {
  return op("slice", [x], (kernels, x) => {
    const chosen = checkAxis("slice", x.shape, axis);
    const { outer, size, inner } = along(x.shape, chosen);
    const [from, to] = [start, end ?? size].map((position) => (position < 0 ? position + size : position));
    if (!(Number.isInteger(from) && Number.isInteger(to) && from >= 0 && from <= to && to <= size)) {
      throw shapeError("slice", [x.shape], `Axis ${chosen} has no range from ${show(start)} to ${show(end ?? size)}.`);
    }
    const array = view(kernels, x, [outer, (to - from) * inner], [size * inner, 1], from * inner);
    const zeros = (count: number): DeviceArray => kernels.fill(outer * count * inner, 0);
    return result(array, x.shape.with(chosen, to - from), [x], (g) => [
      () => result(kernels.concat([zeros(from), g.array, zeros(size - to)], outer || 1), x.shape),
    ]);
  });
}

function checkParts(name: string, parts: readonly Operand[]): readonly Operand[] {
  if (Array.isArray(parts) && parts.length > 0) return parts;
  throw new TempogradError("bad-shape", `${name} takes an array of at least one tensor.`);
}

/** Joins tensors along an axis that they have. */
export function concat(tensors: readonly Operand[], axis = 0): Tensor {
  return opOverList("concat", checkParts("concat", tensors), (kernels, parts) => {
    const first = parts[0].shape;
    const chosen = checkAxis("concat", first, axis);
    const bounds = [0];
    for (const { shape } of parts) {
      if (shape.length !== first.length || !sameShape(shape.with(chosen, first[chosen]), first)) {
        throw shapeError("concat", [first, shape], `They may differ only on axis ${chosen}.`);
      }
      bounds.push(bounds[bounds.length - 1] + shape[chosen]);
    }
    const arrays = parts.map(({ array }) => array);
    const joined = kernels.concat(arrays, along(first, chosen).outer || 1);
    return result(joined, first.with(chosen, bounds[parts.length]), parts, (g) =>
      parts.map((_, i) => () => slice(g, bounds[i], bounds[i + 1], chosen)),
    );
  });
}

/** Joins tensors of one shape along a new axis. */
export function stack(tensors: readonly Operand[], axis = 0): Tensor {
  return opOverList("stack", checkParts("stack", tensors), (_, parts) => {
    const { shape } = parts[0];
    const chosen = checkAxis("stack", [parts.length, ...shape], axis);
    const widened = parts.map((part) => {
      if (!sameShape(part.shape, shape)) throw shapeError("stack", [shape, part.shape], "Make the shapes equal.");
      return reshape(part, shape.toSpliced(chosen, 0, 1));
    });
    return concat(widened, chosen);
  });
}

/** A copy, since the backward pass reads it after the caller may have changed its own. */
function checkIndices(name: string, indices: Indices, size: number): Int32Array {
  const list = indices instanceof Tensor && indices.shape.length === 1 ? indices.data : (indices as ArrayLike<number>);
  if (list?.length === undefined) {
    throw new TempogradError("bad-shape", `${name} takes a flat list of indices, not ${show(indices)}.`);
  }
  const copy = new Int32Array(list.length);
  for (let i = 0; i < copy.length; i++) {
    const index = list[i];
    if (!(Number.isInteger(index) && index >= 0 && index < size)) {
      const message = `${name}'s indices[${i}] is ${show(index)}. Use a whole number from 0 to ${size - 1}.`;
      throw new TempogradError("bad-value", message);
    }
    copy[i] = index;
  }
  return copy;
}

/** The slices of `x` at `indices` along an axis. */
export function gather(x: Operand, indices: Indices, axis = 0): Tensor {
  return op("gather", [x], (kernels, x) => {
    const chosen = checkAxis("gather", x.shape, axis);
    const layout = along(x.shape, chosen);
    const list = checkIndices("gather", indices, layout.size);
    return result(kernels.gather(x.array, list, layout), x.shape.with(chosen, list.length), [x], (g) => [
      () => result(kernels.scatter(g.array, list, layout), x.shape),
    ]);
  });
}

/** Sums by segment: slice i of `x` along an axis is added to slice `indices[i]` of `size` slices of zeros. */
export function scatterAdd(x: Operand, indices: Indices, size: number, axis = 0): Tensor {
  return op("scatterAdd", [x], (kernels, x) => {
    const chosen = checkAxis("scatterAdd", x.shape, axis);
    const shape = x.shape.with(chosen, checkInteger("scatterAdd's size", size, 0));
    const layout = along(shape, chosen);
    const list = checkIndices("scatterAdd", indices, size);
    if (list.length !== x.shape[chosen]) {
      throw shapeError("scatterAdd", [x.shape, [list.length]], `Give an index for each slice on axis ${chosen}.`);
    }
    return result(kernels.scatter(x.array, list, layout), shape, [x], (g) => [
      () => result(kernels.gather(g.array, list, layout), x.shape),
    ]);
  });
}
