/** Ops that move numbers about. */
import { rowMajorStrides, showShape, sizeOf } from "../../arrays.ts";
import { TempogradError } from "../../errors.ts";
import type { Axis, DeviceArray, Kernels } from "../../kernels/backend.ts";
import { checkInteger } from "../../options.ts";
import { op, opOverList, reshaped, result } from "../scope.ts";
import { along, checkAxis, checkShape, type Shape, sameShape, shapeError } from "../shapes.ts";
import type { Operand, Tensor } from "../tensor.ts";
import { broadcastTo, view } from "./broadcasting.ts";

/** The positions from `from` up to `to` along an axis. */
export function range(
  kernels: Kernels,
  x: DeviceArray,
  { outer, size, inner }: Axis,
  from: number,
  to: number,
): DeviceArray {
  return view(kernels, x, [outer, (to - from) * inner], [size * inner, 1], from * inner);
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
    return reshaped(x, extents);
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
    const array = view(kernels, x.array, shape, permuted(rowMajorStrides(x.shape)));
    return result(array, shape, [x], (g) => [() => transpose(g, inverse)]);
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
      parts.map(
        ({ shape }, i) =>
          () =>
            result(range(kernels, g.array, along(g.shape, chosen), bounds[i], bounds[i + 1]), shape),
      ),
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

/** Puts `before` and `after` more positions on an axis, filled with `value`. */
export function pad(x: Operand, before: number, after: number, axis = 0, value = 0): Tensor {
  checkInteger("pad's before", before, 0);
  checkInteger("pad's after", after, 0);
  return op("pad", [x, value], (_, x, value) => {
    const chosen = checkAxis("pad", x.shape, axis);
    const margin = (count: number): Tensor => broadcastTo(value, x.shape.with(chosen, count));
    return before + after > 0 ? concat([margin(before), x, margin(after)], chosen) : x;
  });
}
