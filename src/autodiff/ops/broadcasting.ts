/** Stretching axes of extent 1, and summing them back. Each is the other's gradient. */
import { showShape, sizeOf } from "../../arrays.ts";
import type { DeviceArray, Kernels } from "../../kernels/backend.ts";
import { op, reshaped, result } from "../scope.ts";
import {
  along,
  broadcastShapes,
  broadcastStrides,
  checkShape,
  mergeAxes,
  type Shape,
  sameShape,
  shapeError,
} from "../shapes.ts";
import type { Operand, Tensor } from "../tensor.ts";

export function view(kernels: Kernels, x: DeviceArray, extents: Shape, steps: Shape, offset = 0): DeviceArray {
  const size = sizeOf(extents);
  if (size === 0) return kernels.fill(0, 0);
  const [shape, strides] = mergeAxes(extents, steps);
  const isWhole = size === x.length && shape.length === 1 && strides[0] === 1;
  return isWhole ? x : kernels.copy(x, { shape, strides, offset });
}

export function broadcastTo(x: Operand, shape: readonly number[]): Tensor {
  return op("broadcastTo", [x], (kernels, x) => {
    if (sameShape(x.shape, checkShape("broadcastTo", shape))) return x;
    const common = broadcastShapes(x.shape, shape);
    if (!common || !sameShape(common, shape)) {
      throw shapeError("broadcastTo", [x.shape], `Only its axes of extent 1 can stretch to fit ${showShape(shape)}.`);
    }
    const array = view(kernels, x.array, common, broadcastStrides(x.shape, common));
    return result(array, common, [x], (g) => [() => sumTo(g, x.shape)]);
  });
}

/** Reduces the axes on which `kept`, of the same rank as `x`, differs from it: each run of neighbours in one kernel. */
export function reduceArray(kernels: Kernels, kind: "sum" | "max", x: Tensor, kept: Shape): DeviceArray {
  let { array } = x;
  const shape = [...x.shape];
  for (let first = 0; first < shape.length; first++) {
    if (shape[first] === kept[first]) continue;
    let last = first;
    while (kept[last + 1] === 1) last++;
    array = kernels.reduce(kind, array, along(shape, first, last));
    shape.fill(1, first, last + 1);
  }
  return array;
}

export function sumOver(kernels: Kernels, x: Tensor, kept: Shape): Tensor {
  return result(reduceArray(kernels, "sum", x, kept), kept, [x], (g) => [() => broadcastTo(g, x.shape)]);
}

/** Undoes a broadcast from `shape`. */
export function sumTo(x: Tensor, shape: Shape): Tensor {
  if (sameShape(x.shape, shape)) return x;
  const kept = x.shape.map((_, axis) => shape[axis - x.shape.length + shape.length] ?? 1);
  return op("sum", [x], (kernels) => {
    const total = sumOver(kernels, x, kept);
    return sameShape(kept, shape) ? total : reshaped(total, [...shape]);
  });
}
