/** The built-in networks: one record for each. */
import { showShape, sizeOf } from "../../arrays.ts";
import type { Affine, Tensor } from "../../autodiff/index.ts";
import { TempogradError } from "../../errors.ts";
import type { RowLayout } from "../../kernels/program.ts";
import type { Architecture, Layer } from "../model/architecture.ts";
import { type Regularisation, regularisationOf } from "./regularisation.ts";

export const NETWORKS = ["mlp", "linear", "conv", "conv1d", "conv2d"] as const;
export type NetworkName = (typeof NETWORKS)[number];

type Shape = readonly number[];

export interface NetworkKind {
  /** Whether it takes a window as its statistics, and not as its rows. */
  readonly readsStatistics: boolean;
  /** How many features get a scale of their own. Where weights are shared between places, it is one a channel. */
  scaledWidth(frameShape: Shape): number;
  learningRate(frameShape: Shape): number;
  /** The layers before the output, given scaled sample frames. A user's own network has none. */
  hidden?(
    frameShape: Shape,
    layout: RowLayout,
    sample: () => Float32Array[],
  ): Pick<Partial<Regularisation>, "selection"> & { layers: Layer[] };
}

/** Adam moves every weight alike, so the more inputs a unit has, the smaller each move must be. */
function denseRate(frameShape: Shape): number {
  return 0.04 / Math.sqrt(sizeOf(frameShape));
}

function convolution(name: NetworkName): NetworkKind {
  return {
    readsStatistics: false,
    scaledWidth: (frameShape) => convolvedShape(name, frameShape).at(-1) as number,
    learningRate: (frameShape) => (convolvedShape(name, frameShape).length === 2 ? 0.006 : 0.003),
    hidden(frameShape) {
      const shape = convolvedShape(name, frameShape);
      return { layers: [["reshape", ...shape], ...(shape.length === 2 ? overSequence(shape) : overPicture(shape))] };
    },
  };
}

export const NETWORK_KINDS: Record<NetworkName | "own", NetworkKind> = {
  mlp: {
    readsStatistics: true,
    scaledWidth: sizeOf,
    learningRate: (frameShape) => Math.min(0.01, denseRate(frameShape)),
    hidden(_, { variables }, sample) {
      const { inputDropout, hiddenDropout, selection } = regularisationOf(sample());
      const layers: Layer[] = [["flatten"], ["dropout", inputDropout], ["dense", 128], ["dropout", hiddenDropout]];
      // A softmax learns which names go together. Sigmoids need another layer for that.
      if (variables.some(({ kind }) => kind === "sigmoid")) layers.push(["dense", 64]);
      return { layers, selection };
    },
  },
  linear: {
    readsStatistics: true,
    scaledWidth: sizeOf,
    learningRate: (frameShape) => 5 * denseRate(frameShape),
    hidden: () => ({ layers: [["flatten"]] }),
  },
  // Getters, since a bundler keeps a call at the top level, and with it this whole file.
  get conv(): NetworkKind {
    return convolution("conv");
  },
  get conv1d(): NetworkKind {
    return convolution("conv1d");
  },
  get conv2d(): NetworkKind {
    return convolution("conv2d");
  },
  own: {
    readsStatistics: false,
    scaledWidth: (frameShape) =>
      (frameShape.length === 2 ? convolvedShape("conv", frameShape) : frameShape).at(-1) ?? 1,
    // A convolution's units see little of a frame, however large it is, and the user's network may be one.
    learningRate: (frameShape) => Math.min(0.01, Math.max(0.001, denseRate(frameShape))),
  },
};

/** The weights [features, units] with which a built-in MLP reads its input. */
export function inputWeights(architecture: Architecture, weights: unknown): Tensor {
  return (weights as Affine[])[architecture.findIndex(([kind]) => kind === "dense")].weights;
}

/** A frame as a convolution sees it: [length, channels] or [height, width, channels]. */
function convolvedShape(name: NetworkName, frameShape: readonly number[]): readonly number[] {
  // Two axes are a picture's when the second is too long, and too like the first, to be a sequence's channels.
  const isPicture = frameShape.length > 2 || frameShape[1] >= Math.max(8, frameShape[0] / 2);
  const axes = name === "conv2d" || (name !== "conv1d" && isPicture) ? 2 : 1;
  if (frameShape.length === axes) return [...frameShape, 1];
  const isChannelsFirst = name === "conv" && frameShape[0] <= 4 && Math.min(frameShape[1], frameShape[2]) >= 8;
  if (frameShape.length === axes + 1 && !isChannelsFirst) return frameShape;
  throw new TempogradError(
    "bad-shape",
    `network "${name}" cannot read frames of shape ${showShape(frameShape)}. A convolution takes [length, channels] ` +
      'or [height, width, channels], and one channel may be left out. Put the channels last, or use "mlp".',
  );
}

/** Convolves and pools until little of the picture is left. Where a pattern lies in it still counts. */
function overPicture([height, width]: readonly number[]): Layer[] {
  const stack: Layer[] = [];
  let extent = Math.min(height, width);
  for (let filters = 16; stack.length === 0 || extent > 8; filters = Math.min(2 * filters, 64)) {
    const size = Math.min(extent, stack.length === 0 ? 5 : 3);
    stack.push(["conv2d", filters, size]);
    extent -= size - 1;
    if (extent >= 8) {
      stack.push(["pool", 2]);
      extent >>= 1;
    }
  }
  return [...stack, ["flatten"], ["dropout", 0.2], ["dense", 128]];
}

/** Convolves and pools down to one position, so that a pattern counts the same wherever it lies. */
function overSequence([length]: readonly number[]): Layer[] {
  const size = Math.min(length, 9);
  const stack: Layer[] = [["conv1d", 32, size]];
  let extent = length - size + 1;
  for (; extent >= 24; extent = (extent >> 2) - 2) stack.push(["pool", 4], ["conv1d", 64, 3]);
  return [...stack, ["pool", extent], ["flatten"], ["dropout", 0.2], ["dense", 32]];
}
