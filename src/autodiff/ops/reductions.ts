import type { Kernels } from "../../kernels/backend.ts";
import { checkKeys } from "../../options.ts";
import { op, result, unrecorded } from "../scope.ts";
import { checkAxis, type Shape, shapeError } from "../shapes.ts";
import type { Operand, Tensor } from "../tensor.ts";
import { reduceArray, sumOver, sumTo } from "./broadcasting.ts";
import { abs, add, div, equal, exp, gate, greater, log, mul, neg, sub } from "./elementwise.ts";
import { reshape, transpose } from "./movement.ts";

/** Negative axes count from the end. Default: all. */
export type Axes = number | readonly number[] | undefined;

export interface ReductionOptions {
  /** Keep each reduced axis, with extent 1. Default: false. */
  readonly keepDims?: boolean;
}

function maxOver(kernels: Kernels, x: Tensor, kept: Shape): Tensor {
  const y: Tensor = result(reduceArray(kernels, "max", x, kept), kept, [x], (g) => [
    () => {
      const largest = equal(x, y);
      return mul(largest, div(g, sumTo(largest, kept)));
    },
  ]);
  return y;
}

/** `body` gives a tensor of the shape `kept`. */
function reduction(
  name: string,
  operand: Operand,
  axes: Axes,
  options: ReductionOptions | undefined,
  body: (kernels: Kernels, x: Tensor, kept: Shape) => Tensor,
): Tensor {
  if (options !== undefined) checkKeys(name, options, ["keepDims"]);
  return op(name, [operand], (kernels, x) => {
    const listed = axes === undefined || Array.isArray(axes) ? axes : [axes];
    const chosen = listed?.map((axis) => checkAxis(name, x.shape, axis));
    const stays = (axis: number): boolean => chosen?.includes(axis) === false;
    if (chosen?.some((axis, i) => chosen.indexOf(axis) < i)) throw shapeError(name, [x.shape], "An axis is repeated.");
    const kept = x.shape.map((extent, axis) => (stays(axis) ? extent : 1));
    const y = body(kernels, x, kept);
    const shape = options?.keepDims ? kept : kept.filter((_, axis) => stays(axis));
    return reshape(y, shape);
  });
}

export function sum(x: Operand, axes?: Axes, options?: ReductionOptions): Tensor {
  return reduction("sum", x, axes, options, (kernels, x, kept) => sumOver(kernels, x, kept));
}

export function mean(x: Operand, axes?: Axes, options?: ReductionOptions): Tensor {
  return reduction("mean", x, axes, options, (kernels, x, kept) => {
    const total = sumOver(kernels, x, kept);
    return div(total, x.size / total.size);
  });
}

/** Equal largest entries share the gradient. */
export function max(x: Operand, axes?: Axes, options?: ReductionOptions): Tensor {
  return reduction("max", x, axes, options, (kernels, x, kept) => maxOver(kernels, x, kept));
}

export function min(x: Operand, axes?: Axes, options?: ReductionOptions): Tensor {
  return reduction("min", x, axes, options, (kernels, x, kept) => neg(maxOver(kernels, neg(x), kept)));
}

/** The position of the first largest entry along an axis, or of the first NaN. It passes no gradient. */
export function argmax(x: Operand, axis = -1): Tensor {
  return op("argmax", [x], (_, x) =>
    unrecorded(() => {
      const chosen = checkAxis("argmax", x.shape, axis);
      const size = x.shape[chosen];
      if (size === 0) throw shapeError("argmax", [x.shape], `Axis ${chosen} is empty.`);
      if (size > 2 ** 24 && x.precision === "f32") {
        throw shapeError("argmax", [x.shape], "f32 cannot hold a position past 2^24. Use f64.");
      }
      const isLargest = add(equal(x, max(x, chosen, { keepDims: true })), sub(1, equal(x, x)));
      const data = Float64Array.from({ length: size }, (_, i) => size - i);
      const fromEnd = { data, shape: x.shape.slice(chosen).fill(1, 1) };
      return sub(size, max(mul(isLargest, fromEnd), chosen));
    }),
  );
}

/** log Σ eˣ, without overflow. Where every entry is −∞ it gives −∞ and a zero gradient. */
export function logsumexp(x: Operand, axes?: Axes, options?: ReductionOptions): Tensor {
  return reduction("logsumexp", x, axes, options, (kernels, x, kept) => {
    const [y, terms, total] = unrecorded(() => {
      const largest = maxOver(kernels, x, kept);
      const shift = gate(largest, greater(Infinity, abs(largest)));
      const terms = exp(sub(x, shift));
      const total = sumTo(terms, kept);
      return [add(log(total), shift), terms, total];
    });
    return result(y.array, kept, [x], (g) => [() => mul(terms, gate(div(g, total), total))]);
  });
}

function normalise(name: string, operand: Operand, axis: number, inLogs: boolean): Tensor {
  return op(name, [operand], (kernels, x) => {
    const chosen = checkAxis(name, x.shape, axis);
    const last = x.shape.length - 1;
    if (chosen !== last) {
      const swap = x.shape.map((_, i) => (i === chosen ? last : i === last ? chosen : i));
      return transpose(normalise(name, transpose(x, swap), last, inLogs), swap);
    }
    if (x.size === 0) return x;
    const rows = x.shape.with(last, 1);
    const y: Tensor = result(kernels.softmax(x.array, x.shape[last], inLogs), x.shape, [x], (g) => [
      () => (inLogs ? sub(g, mul(exp(y), sumTo(g, rows))) : mul(y, sub(g, sumTo(mul(g, y), rows)))),
    ]);
    return y;
  });
}

export const softmax = (x: Operand, axis = -1): Tensor => normalise("softmax", x, axis, false);
export const logSoftmax = (x: Operand, axis = -1): Tensor => normalise("logSoftmax", x, axis, true);
