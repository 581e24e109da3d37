/** Networks: parameters made from a seed, and a pure function of them. */
import { sizeOf } from "../arrays.ts";
import { TempogradError, within } from "../errors.ts";
import { checkChoice, checkInteger, checkKeys, checkNumber } from "../options.ts";
import type { Random } from "../random.ts";
import { show } from "../text.ts";
import { dropout as drop } from "./ops/dropout.ts";
import { add, div, mul, sigmoid, sqrt, square, sub, tanh } from "./ops/elementwise.ts";
import { gru as recur } from "./ops/gru.ts";
import { gather } from "./ops/indexing.ts";
import { reshape as reshapeTensor } from "./ops/movement.ts";
import { linear } from "./ops/products.ts";
import { mean } from "./ops/reductions.ts";
import * as windows from "./ops/windows.ts";
import { op } from "./scope.ts";
import { type Shape, shapeError } from "./shapes.ts";
import { full, numbersOf, type Operand, randomNormal, randomUniform, type Tensor, zeros } from "./tensor.ts";

export interface Network<P = unknown> {
  /** A tree of parameters, for inputs of which one has `shape`. */
  init(shape: readonly number[], random: Random): P;
  /** `x` is a batch, [N, ...shape]. `random` is given only in training. */
  apply(parameters: P, x: Tensor, random?: Random): Tensor;
}

/** A network that also takes plain arrays. */
export interface Layer<P> extends Network<P> {
  apply(parameters: P, x: Operand, random?: Random): Tensor;
}

export interface Affine {
  weights: Tensor;
  bias: Tensor;
}

export interface DenseOptions {
  /** Default: "none". */
  readonly activation?: "none" | "relu" | "tanh" | "sigmoid";
  /** Multiplies the first weights, whose variance is 2 / inputs before a ReLU and otherwise 1 / inputs. Default: 1. */
  readonly initScale?: number;
}

export interface ConvOptions
  extends DenseOptions,
    Pick<windows.ConvolutionOptions, "stride" | "dilation" | "padding"> {}

function channelsOf(name: string, shape: Shape): number {
  if (Array.isArray(shape) && shape.length > 0) return shape[shape.length - 1];
  throw new TempogradError("bad-shape", `${name} needs the shape of one input, such as [784] or [28, 28, 1].`);
}

/** Weights of shape [...window, inputs, outputs], a bias and an activation. */
function affine(
  name: string,
  window: Shape,
  outputs: number,
  { activation = "none", initScale = 1 }: DenseOptions,
  product: (x: Operand, parameters: Affine, relu: boolean) => Tensor,
): Layer<Affine> {
  checkInteger(`${name}'s number of outputs`, outputs);
  checkNumber("initScale", initScale, "at least 0", (x) => x >= 0);
  const relu = checkChoice("activation", activation, ["none", "relu", "tanh", "sigmoid"]) === "relu";
  return {
    init(shape, random): Affine {
      const inputs = [...window, channelsOf(name, shape)];
      const bound = initScale * Math.sqrt((relu ? 6 : 3) / sizeOf(inputs));
      return { weights: randomUniform([...inputs, outputs], random, bound), bias: zeros([outputs]) };
    },
    apply(parameters, x): Tensor {
      const y = product(x, parameters, relu);
      return activation === "tanh" ? tanh(y) : activation === "sigmoid" ? sigmoid(y) : y;
    },
  };
}

/** Fully connected, over the last axis. */
export function dense(units: number, options: DenseOptions = {}): Layer<Affine> {
  checkKeys("dense", options, ["activation", "initScale"]);
  return affine("dense", [], units, options, (x, { weights, bias }, relu) => linear(x, weights, bias, { relu }));
}

function convolution(name: "conv1d" | "conv2d", filters: number, window: Shape, options: ConvOptions): Layer<Affine> {
  checkKeys(name, options, ["activation", "initScale", "stride", "dilation", "padding"]);
  for (const extent of window) checkInteger(`${name}'s window`, extent);
  const { stride, dilation, padding } = options;
  const convolve = name === "conv1d" ? windows.conv1d : windows.conv2d;
  return affine(name, window, filters, options, (x, { weights, bias }, relu) =>
    convolve(x, weights, { bias, relu, stride, dilation, padding }),
  );
}

/** Over inputs [length, channels]. */
export function conv1d(filters: number, size: number, options: ConvOptions = {}): Layer<Affine> {
  return convolution("conv1d", filters, [size], options);
}

/** Over inputs [height, width, channels]. */
export function conv2d(filters: number, size: windows.Extents, options: ConvOptions = {}): Layer<Affine> {
  return convolution("conv2d", filters, Array.isArray(size) ? size : [size, size], options);
}

export interface GruParameters {
  /** [channels, 3 × units] and [units, 3 × units], each with a bias. The thirds are the reset gate, the update gate and the candidate. */
  input: Affine;
  hidden: Affine;
}

export interface GruOptions {
  /** Read from the last step to the first. The outputs keep the inputs' order. Default: false. */
  readonly reverse?: boolean;
}

/** A gated recurrent unit (Cho et al., 2014), from [length, channels] to its state after each step, [length, units]. */
export function gru(units: number, options: GruOptions = {}): Layer<GruParameters> {
  checkKeys("gru", options, ["reverse"]);
  const gates = dense(3 * checkInteger("gru's number of units", units));
  return {
    init: (shape, random) => ({
      input: gates.init([channelsOf("gru", shape)], random),
      hidden: gates.init([units], random),
    }),
    apply: ({ input, hidden }, x) =>
      op("gru", [x, input.weights, input.bias, hidden.weights, hidden.bias], (kernels, x, ...parameters) =>
        recur(kernels, x, parameters, !!options.reverse),
      ),
  };
}

/** Gives each vector along the last axis a mean of 0 and a variance of 1, and then a learned scale and bias. */
export function layerNorm(options: { readonly epsilon?: number } = {}): Layer<{ scale: Tensor; bias: Tensor }> {
  checkKeys("layerNorm", options, ["epsilon"]);
  const epsilon = checkNumber("epsilon", options.epsilon ?? 1e-5, "positive", (x) => x > 0);
  const average = (x: Tensor): Tensor => mean(x, -1, { keepDims: true });
  return {
    init(shape) {
      const channels = channelsOf("layerNorm", shape);
      return { scale: full([channels], 1), bias: zeros([channels]) };
    },
    apply: ({ scale, bias }, x) =>
      op("layerNorm", [x, scale, bias], (_, x, scale, bias) => {
        const centred = sub(x, average(x));
        return add(mul(div(centred, sqrt(add(average(square(centred)), epsilon))), scale), bias);
      }),
  };
}

/** Layers whose input is positions. A GPU could not give them back at once, so `sequential` leaves them on the host. */
const readsOnHost = new WeakSet<object>();

/** From whole numbers below `count`, in any shape, to a learned vector of `units` for each. */
export function embedding(count: number, units: number): Layer<{ weights: Tensor }> {
  checkInteger("embedding's count", count);
  checkInteger("embedding's number of units", units);
  const layer: Layer<{ weights: Tensor }> = {
    init: (_, random) => ({ weights: randomNormal([count, units], random) }),
    apply({ weights }, x): Tensor {
      const { data, shape } = numbersOf(x, "embedding's input");
      return reshapeTensor(
        within("embedding", () => gather(weights, data)),
        [...shape, units],
      );
    },
  };
  readsOnHost.add(layer);
  return layer;
}

/** A layer without parameters. */
export function apply(f: (x: Tensor, random?: Random) => Tensor): Layer<object> {
  return { init: () => ({}), apply: (_, x, random) => op("apply", [x], (_, x) => f(x, random)) };
}

export function maxPool(size: windows.Extents, options?: windows.PoolOptions): Layer<object> {
  return apply((x) => windows.maxPool(x, size, options));
}

export function meanPool(size: windows.Extents, options?: windows.PoolOptions): Layer<object> {
  return apply((x) => windows.meanPool(x, size, options));
}

export function dropout(rate: number): Layer<object> {
  return apply((x, random) => drop(x, rate, random));
}

/** Gives each input a new shape, in which one extent may be −1. */
export function reshape(shape: readonly number[]): Layer<object> {
  return apply((x) => {
    if (x.shape.length === 0) throw shapeError("reshape", [x.shape], "It needs a batch.");
    // Worked out for one input, so that an empty batch has a shape too.
    const rest = sizeOf(x.shape.slice(1)) / Math.abs(sizeOf(shape));
    return reshapeTensor(x, [x.shape[0], ...shape.map((extent) => (extent < 0 && rest % 1 === 0 ? rest : extent))]);
  });
}

export function flatten(): Layer<object> {
  return reshape([-1]);
}

/** Each network in turn. The parameters are an array, with an entry for each. */
export function sequential<Ps extends unknown[]>(...networks: { [I in keyof Ps]: Network<Ps[I]> }): Layer<Ps> {
  networks.forEach((network, i) => {
    if (typeof network?.init !== "function" || typeof network.apply !== "function") {
      throw new TempogradError("bad-use", `sequential's argument ${i + 1} is ${show(network)}, not a network.`);
    }
  });
  const layer: Layer<Ps> = {
    init(shape, random): Ps {
      let input = shape;
      return networks.map((network, i) =>
        within(`Layer ${i}`, () => {
          const parameters = network.init(input, random);
          // Running one input of zeros finds the next shape, so that no network has to state it.
          if (i < networks.length - 1) input = network.apply(parameters, zeros([1, ...input])).shape.slice(1);
          return parameters;
        }),
      ) as Ps;
    },
    apply: (parameters, x, random) =>
      op("sequential", [x], (_, placed) => {
        const first = readsOnHost.has(networks[0]) ? (x as Tensor) : placed;
        return networks.reduce((y, network, i) => network.apply(parameters[i], y, random), first);
      }),
  };
  if (readsOnHost.has(networks[0])) readsOnHost.add(layer);
  return layer;
}
