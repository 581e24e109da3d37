import { randomUniform, type Tensor } from "../../autodiff/index.ts";
import type { Network } from "../../autodiff/layers.ts";
import * as layers from "../../autodiff/layers.ts";

/** Up to this many features leave little to memorise, and their classes need finer boundaries. */
export const FEW_FEATURES = 8;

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
