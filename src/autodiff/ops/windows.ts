/** Convolution and pooling, over sequences [batch, length, channels] and images [batch, height, width, channels]. */
import type { Sweep, Windows } from "../../kernels/backend.ts";
import { checkChoice, checkInteger, checkKeys } from "../../options.ts";
import { op, result } from "../scope.ts";
import { type Shape, shapeError } from "../shapes.ts";
import type { Operand, Tensor } from "../tensor.ts";
import { gather } from "./indexing.ts";
import { pad } from "./movement.ts";
import { withEpilogue } from "./products.ts";

/** One number for every spatial axis, or one for each. */
export type Extents = number | readonly number[];

const PADDINGS = ["valid", "same", "causal"] as const;
type Padding = (typeof PADDINGS)[number];

export interface ConvolutionOptions {
  /** [filters] */
  readonly bias?: Operand;
  readonly relu?: boolean;
  /** Default: 1. */
  readonly stride?: Extents;
  /** The distance between the positions that a window reads. Default: 1. */
  readonly dilation?: Extents;
  /**
   * "same" pads with zeros to give ⌈input / stride⌉ outputs, with any odd zero at the end. "causal" gives as many, with
   * all zeros at the start, so that no output reads a later position. Default: "valid", none.
   */
  readonly padding?: Padding;
}

export interface PoolOptions {
  /** Default: the window's size. */
  readonly stride?: Extents;
}

const ONE_ROW: Sweep = { input: 1, output: 1, window: 1, stride: 1, padding: 0 };

/** An option's number for each spatial axis of `shape`. */
function perAxis(name: string, shape: Shape, option: string, extents: Extents): number[] {
  const count = shape.length - 2;
  const list = Array.isArray(extents) ? extents : new Array(count).fill(extents);
  if (list.length === count) return list.map((extent) => checkInteger(`${name}'s ${option}`, extent));
  throw shapeError(name, [shape], `Give a ${option} for each of its ${count} spatial axes.`);
}

function sweepsOver(name: string, shape: Shape, size: Extents, step: Extents, padding: Padding): Sweep[] {
  const strides = perAxis(name, shape, "stride", step);
  return perAxis(name, shape, "window", size).map((window, axis): Sweep => {
    const [input, stride] = [shape[axis + 1], strides[axis]];
    const output = Math.ceil((padding === "valid" ? input - window + 1 : input) / stride);
    if (output < 1) throw shapeError(name, [shape], `Axis ${axis + 1} is shorter than the window of ${window}.`);
    const before = padding === "causal" ? window - 1 : Math.max(0, (output - 1) * stride + window - input) >> 1;
    return { input, output, window, stride, padding: before };
  });
}

/** The windows over `shape`, and the result's shape but for its channels. */
function windowsOver(shape: Shape, sweeps: readonly Sweep[]): [Windows, Shape] {
  const [rows, columns] = [ONE_ROW, ...sweeps].slice(-2);
  const batch = shape[0];
  return [{ batch, rows, columns, channels: shape[shape.length - 1] }, [batch, ...sweeps.map(({ output }) => output)]];
}

/** Copies the positions that each dilated window reads next to one another, and gives the plain sweep over the copy. */
function undilate(
  x: Tensor,
  axis: number,
  { input, output, window, stride, padding }: Sweep,
  dilation: number,
): [Tensor, Sweep] {
  const taps = (window - 1) / dilation + 1;
  const positions = Int32Array.from({ length: output * taps }, (_, i) => {
    const position = Math.floor(i / taps) * stride + (i % taps) * dilation - padding;
    return position >= 0 && position < input ? position : input;
  });
  const copy = gather(pad(x, 0, +positions.includes(input), axis), positions, axis);
  return [copy, { input: positions.length, output, window: taps, stride: taps, padding: 0 }];
}

function convolve(name: string, axes: string[], x: Operand, weights: Operand, options: ConvolutionOptions): Tensor {
  checkKeys(name, options, ["bias", "relu", "stride", "dilation", "padding"]);
  const { bias, relu = false, stride = 1, dilation = 1, padding = "valid" } = options;
  checkChoice("padding", padding, PADDINGS);
  return op(name, bias === undefined ? [x, weights] : [x, weights, bias], (kernels, input, weights, bias?: Tensor) => {
    let x = input;
    const rank = axes.length + 2;
    if (x.shape.length !== rank || weights.shape.length !== rank || x.shape.at(-1) !== weights.shape.at(-2)) {
      const wanted = `[batch, ${axes.join(", ")}, channels] and [${axes.join(", ")}, channels, filters]`;
      throw shapeError(name, [x.shape, weights.shape], `It needs ${wanted}.`);
    }
    if (weights.size === 0) throw shapeError(name, [x.shape, weights.shape], "The weights are empty.");
    const dilations = perAxis(name, x.shape, "dilation", dilation);
    const spans = dilations.map((gap, axis) => (weights.shape[axis] - 1) * gap + 1);
    const sweeps = sweepsOver(name, x.shape, spans, stride, padding);
    dilations.forEach((gap, axis) => {
      if (spans[axis] > weights.shape[axis]) [x, sweeps[axis]] = undilate(x, axis + 1, sweeps[axis], gap);
    });
    const [windows, positions] = windowsOver(x.shape, sweeps);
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
    const [windows, positions] = windowsOver(x.shape, sweepsOver(name, x.shape, size, options.stride ?? size, "valid"));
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
