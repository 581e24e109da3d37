import { showShape } from "../arrays.ts";
import { randomUniform, type Tensor } from "../autodiff/index.ts";
import type { Network } from "../autodiff/layers.ts";
import * as layers from "../autodiff/layers.ts";
import { TempogradError } from "../errors.ts";
import type { RowLayout } from "../kernels/program.ts";
import { FEW_FEATURES, type Regularisation } from "./regularisation.ts";

export const NETWORKS = ["mlp", "linear", "conv", "conv1d", "conv2d"] as const;
export type NetworkName = (typeof NETWORKS)[number];

/** A built-in network as data. Saved models carry it, so that they still open when the defaults change. */
export type Architecture = readonly Layer[];
export type Layer =
  | readonly ["reshape", ...shape: number[]]
  | readonly ["flatten"]
  | readonly ["dropout", rate: number]
  | readonly ["dense" | "output", units: number]
  | readonly ["conv1d" | "conv2d", filters: number, size: number]
  | readonly ["pool", size: number];

/** What is left of the first weights after training is noise, which a small data set cannot outweigh. */
const HIDDEN = { activation: "relu", initScale: 0.4 } as const;

/** Untrained, the network gives nearly the `prior` logits for every frame. */
export function buildNetwork(architecture: Architecture, prior?: Tensor): Network {
  return layers.sequential(...architecture.map((layer) => buildLayer(layer, prior)));
}

function buildLayer([kind, ...numbers]: Layer, prior?: Tensor): Network {
  const [first, second] = numbers;
  switch (kind) {
    case "reshape":
      return layers.reshape(numbers);
    case "flatten":
      return layers.flatten();
    case "dropout":
      return layers.dropout(first);
    case "dense": {
      const { init, apply } = layers.dense(first, HIDDEN);
      // Without biases every unit bends at the origin, and a few features have too few directions to make up for it.
      const biased: typeof init = (shape, random) => ({
        ...init(shape, random),
        ...(shape[0] <= FEW_FEATURES && { bias: randomUniform([first], random, 1) }),
      });
      return { init: biased, apply };
    }
    case "output": {
      // Small first weights keep a long trajectory's chance labelling from deciding what is learned.
      const { init, apply } = layers.dense(first, { initScale: 0.1 });
      return { init: (shape, random) => ({ ...init(shape, random), ...(prior && { bias: prior }) }), apply };
    }
    case "conv1d":
      return layers.conv1d(first, second, HIDDEN);
    case "conv2d":
      return layers.conv2d(first, second, { activation: "relu" });
    case "pool":
      return layers.maxPool(first);
  }
}

/** The layers of a built-in network to a row of logits. An MLP needs `regularisation`. */
export function architectureOf(
  name: NetworkName,
  frameShape: readonly number[],
  { width, variables }: RowLayout,
  regularisation?: Regularisation,
): Architecture {
  const output: Layer = ["output", width];
  if (name === "linear") return [["flatten"], output];
  if (regularisation) {
    const { inputDropout, hiddenDropout } = regularisation;
    // A softmax learns which names go together. Sigmoids need another layer for that.
    const more: Layer[] = variables.some(({ kind }) => kind === "sigmoid") ? [["dense", 64]] : [];
    return [["flatten"], ["dropout", inputDropout], ["dense", 128], ["dropout", hiddenDropout], ...more, output];
  }
  const shape = convolvedShape(name, frameShape);
  return [["reshape", ...shape], ...(shape.length === 2 ? overSequence(shape) : overPicture(shape)), output];
}

/** The weights [features, units] with which a built-in MLP reads its input. */
export function inputWeights(architecture: Architecture, weights: unknown): Tensor {
  return (weights as layers.Affine[])[architecture.findIndex(([kind]) => kind === "dense")].weights;
}

/** A frame as a convolution sees it: [length, channels] or [height, width, channels]. */
export function convolvedShape(name: NetworkName, frameShape: readonly number[]): readonly number[] {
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
