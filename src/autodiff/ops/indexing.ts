/** Ops that take part of a tensor. Each costs as much as the part, forward and backward, so they can run in a loop. */
import { floats, precisionOf, sizeOf } from "../../arrays.ts";
import { TempogradError } from "../../errors.ts";
import type { Axis, DeviceArray, Kernels } from "../../kernels/backend.ts";
import { checkInteger } from "../../options.ts";
import { show } from "../../text.ts";
import { op, result } from "../scope.ts";
import { along, checkAxis, checkShape, type Shape, shapeError } from "../shapes.ts";
import { type DeferredTerm, numbersOf, type Operand, Tensor } from "../tensor.ts";
import { range, reshape } from "./movement.ts";

export type Indices = ArrayLike<number> | Tensor;

/** Positions along an axis: a list, or `count` in a row from `from`. */
type Positions = { readonly count: number } & ({ readonly list: Int32Array } | { readonly from: number });

function listOf(parts: readonly Positions[]): Int32Array {
  const list = new Int32Array(parts.reduce((total, { count }) => total + count, 0));
  let next = 0;
  for (const part of parts) {
    for (let i = 0; i < part.count; i++) list[next++] = "list" in part ? part.list[i] : part.from + i;
  }
  return list;
}

/** The gradient of a part, which is zeros but at the part's positions. */
class PartGradient implements DeferredTerm {
  readonly #kernels: Kernels;
  readonly #axis: Axis;
  readonly #positions: Positions;
  readonly #values: DeviceArray;

  constructor(kernels: Kernels, axis: Axis, positions: Positions, values: DeviceArray) {
    this.#kernels = kernels;
    this.#axis = axis;
    this.#positions = positions;
    this.#values = values;
  }

  get kind(): string {
    return `part ${this.#axis.outer} ${this.#axis.inner}`;
  }

  sum(terms: readonly PartGradient[]): DeviceArray {
    const kernels = this.#kernels;
    const { outer, size, inner } = this.#axis;
    if (terms.length === 1 && "from" in this.#positions) {
      const { from, count } = this.#positions;
      const zeros = (length: number): DeviceArray => kernels.fill(outer * length * inner, 0);
      return kernels.concat([zeros(from), this.#values, zeros(size - from - count)], outer || 1);
    }
    const values = terms.map((term) => term.#values);
    const joined = values.length > 1 ? kernels.concat(values, outer || 1) : values[0];
    return kernels.scatter(joined, listOf(terms.map((term) => term.#positions)), this.#axis);
  }
}

/** The same as the kernels take, so that an array on the host is not copied to the device whole for each part. */
function takeOnHost(data: ArrayLike<number>, { outer, size, inner }: Axis, list: Int32Array): DeviceArray {
  const part = floats(precisionOf(data), outer * list.length * inner);
  for (let plane = 0, at = 0; plane < outer; plane++) {
    for (let k = 0; k < list.length; k++) {
      const first = (plane * size + list[k]) * inner;
      for (let i = 0; i < inner; i++) part[at++] = data[first + i];
    }
  }
  return part;
}

function take(name: string, operand: Operand, axis: number, choose: (shape: Shape, axis: number) => Positions): Tensor {
  const source = numbersOf(operand, `${name}'s operand 1`);
  const chosen = checkAxis(name, source.shape, axis);
  const layout = along(source.shape, chosen);
  const positions = choose(source.shape, chosen);
  const shape = checkShape(name, source.shape.with(chosen, positions.count));
  // Past a quarter of the array, copying all of it at once is the faster way.
  if (!(operand instanceof Tensor && operand.home) && 4 * sizeOf(shape) <= source.data.length) {
    const part = new Tensor(takeOnHost(source.data, layout, listOf([positions])), shape);
    return op(name, [part], (_, placed) => placed);
  }
  return op(name, [source], (kernels, x) => {
    const array =
      "list" in positions
        ? kernels.gather(x.array, positions.list, layout)
        : range(kernels, x.array, layout, positions.from, positions.from + positions.count);
    return result(array, shape, [x], (g) => [() => new PartGradient(kernels, layout, positions, g.array)]);
  });
}

/** From `start` up to `end` (default: all the rest) along an axis. Negative positions count from the end. */
export function slice(x: Operand, start: number, end?: number, axis = 0): Tensor {
  return take("slice", x, axis, (shape, chosen) => {
    const size = shape[chosen];
    const [from, to] = [start, end ?? size].map((position) => (position < 0 ? position + size : position));
    if (Number.isInteger(from) && Number.isInteger(to) && from >= 0 && from <= to && to <= size) {
      return { from, count: to - from };
    }
    throw shapeError("slice", [shape], `Axis ${chosen} has no range from ${show(start)} to ${show(end ?? size)}.`);
  });
}

/** The inverse of `stack`: a tensor for each position along an axis, without that axis. */
export function unstack(x: Operand, axis = 0): Tensor[] {
  const source = numbersOf(x, "unstack's operand 1");
  const chosen = checkAxis("unstack", source.shape, axis);
  const shape = source.shape.toSpliced(chosen, 1);
  return Array.from({ length: source.shape[chosen] }, (_, i) => reshape(slice(source, i, i + 1, chosen), shape));
}

/** A copy, since the backward pass reads it after the caller may have changed its own. */
export function checkIndices(name: string, indices: Indices, size: number): Int32Array {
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
  return take("gather", x, axis, (shape, chosen) => {
    const list = checkIndices("gather", indices, shape[chosen]);
    return { list, count: list.length };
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
