/** Convolution and pooling, over sequences [batch, length, channels] and images [batch, height, width, channels]. */
import type { Sweep, Windows } from "../../kernels/backend.ts";
import { checkChoice, checkInteger, checkKeys } from "../../options.ts";
import { op, result } from "../scope.ts";
import { type Shape, shapeError } from "../shapes.ts";
import type { Operand, Tensor } from "../tensor.ts";
import { withEpilogue } from "./products.ts";

/** One number for every spatial axis, or one for each. */
export type Extents = number | readonly number[];

export interface ConvolutionOptions {
  /** [filters] */
  readonly bias?: Operand;
  readonly relu?: boolean;
  /** Default: 1. */
  readonly stride?: Extents;
  /** "same" pads with zeros to give ⌈input / stride⌉ outputs, with any odd zero at the end. Default: "valid", none. */
  readonly padding?: "valid" | "same";
}

export interface PoolOptions {
  /** Default: the window's size. */
  readonly stride?: Extents;
}

const ONE_ROW: Sweep = { input: 1, output: 1, window: 1, stride: 1, padding: 0 };

/** The windows over `shape`, and the result's shape but for its channels. */
function windowsOver(name: string, shape: Shape, size: Extents, step: Extents, same: boolean): [Windows, Shape] {
  const spatial = shape.slice(1, -1);
  const onAxis = (option: string, extents: Extents, axis: number): number => {
    if (!Array.isArray(extents)) return checkInteger(`${name}'s ${option}`, extents);
    if (extents.length === spatial.length) return onAxis(option, extents[axis], axis);
    throw shapeError(name, [shape], `Give a ${option} for each of its ${spatial.length} spatial axes.`);
  };
  const sweeps = spatial.map((input, axis): Sweep => {
    const window = onAxis("window", size, axis);
    const stride = onAxis("stride", step, axis);
    const output = Math.ceil((same ? input : input - window + 1) / stride);
    if (output < 1) throw shapeError(name, [shape], `Axis ${axis + 1} is shorter than the window of ${window}.`);
    return { input, output, window, stride, padding: Math.max(0, (output - 1) * stride + window - input) >> 1 };
  });
  const [rows, columns] = [ONE_ROW, ...sweeps].slice(-2);
  const batch = shape[0];
  return [{ batch, rows, columns, channels: shape[shape.length - 1] }, [batch, ...sweeps.map(({ output }) => output)]];
}

function convolve(name: string, axes: string[], x: Operand, weights: Operand, options: ConvolutionOptions): Tensor {
  checkKeys(name, options, ["bias", "relu", "stride", "padding"]);
  const { bias, relu = false, stride = 1, padding = "valid" } = options;
  const same = checkChoice("padding", padding, ["valid", "same"]) === "same";
  return op(name, bias === undefined ? [x, weights] : [x, weights, bias], (kernels, x, weights, bias?: Tensor) => {
    const rank = axes.length + 2;
    if (x.shape.length !== rank || weights.shape.length !== rank || x.shape.at(-1) !== weights.shape.at(-2)) {
      const wanted = `[batch, ${axes.join(", ")}, channels] and [${axes.join(", ")}, channels, filters]`;
      throw shapeError(name, [x.shape, weights.shape], `It needs ${wanted}.`);
    }
    if (weights.size === 0) throw shapeError(name, [x.shape, weights.shape], "The weights are empty.");
    const [windows, positions] = windowsOver(name, x.shape, weights.shape.slice(0, -2), stride, same);
    const convolution = { ...windows, filters: weights.shape[rank - 1] };
    return withEpilogue(
      name,
      {
        operands: [x, weights],
        shape: [...positions, convolution.filters],
        forward: (epilogue) => kernels.convolve(x.array, weights.array, convolution, epilogue),
        pullback: (g) => [
          () => result(kernels.convolveInputGradient(g.array, weights.array, convolution), x.shape),
          () => result(kernels.convolveWeightGradient(x.array, g.array, convolution), weights.shape),
        ],
      },
      bias,
      relu,
    );
  });
}

/** x [batch, length, channels] with weights [length, channels, filters], unflipped. */
export function conv1d(x: Operand, weights: Operand, options: ConvolutionOptions = {}): Tensor {
  return convolve("conv1d", ["length"], x, weights, options);
}

/** x [batch, height, width, channels] with weights [height, width, channels, filters], unflipped. */
export function conv2d(x: Operand, weights: Operand, options: ConvolutionOptions = {}): Tensor {
  return convolve("conv2d", ["height", "width"], x, weights, options);
}

function pool(kind: "max" | "mean", x: Operand, size: Extents, options: PoolOptions): Tensor {
  const name = `${kind}Pool`;
  checkKeys(name, options, ["stride"]);
  return op(name, [x], (kernels, x) => {
    if (x.shape.length !== 3 && x.shape.length !== 4) {
      throw shapeError(name, [x.shape], "It needs [batch, length, channels] or [batch, height, width, channels].");
    }
    const [windows, positions] = windowsOver(name, x.shape, size, options.stride ?? size, false);
    return result(kernels.pool(kind, x.array, windows), [...positions, windows.channels], [x], (g) => [
      () => result(kernels.poolGradient(kind, x.array, g.array, windows), x.shape),
    ]);
  });
}

/** The largest of each whole window, over sequences or images. The first of equals takes the gradient. */
export function maxPool(x: Operand, size: Extents, options: PoolOptions = {}): Tensor {
  return pool("max", x, size, options);
}

/** The mean of each whole window, over sequences or images. */
export function meanPool(x: Operand, size: Extents, options: PoolOptions = {}): Tensor {
  return pool("mean", x, size, options);
}
