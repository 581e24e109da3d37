import { showShape } from "../../arrays.ts";
import type { Operand, Tensor } from "../../autodiff/index.ts";
import { type Network, sequential } from "../../autodiff/layers.ts";
import { TempogradError } from "../../errors.ts";
import { checkInteger } from "../../options.ts";
import type { Random } from "../../random.ts";
import { show } from "../../text.ts";
import type { Description } from "./classifier.ts";

/** A network from frames [N, ...frame shape] to logits [N, the vocabulary's columns]. */
export interface FrameNetwork<P = unknown> extends Network<P> {
  /**
   * How many frames on each side of a frame its logits depend on: a whole number, or `Infinity`. A network that sets
   * this is given stretches of consecutive frames, back to back, and their `lengths`.
   */
  readonly context?: number;
  apply(parameters: P, x: Tensor, random?: Random, lengths?: readonly number[]): Tensor;
}

/** What a classifier is apart from its weights. */
export interface Design extends Description {
  readonly network: FrameNetwork;
}

/** Scaled frames, as stretches of consecutive ones. */
export interface NetworkInput {
  readonly frames: Operand & { readonly shape: readonly number[] };
  readonly lengths: readonly number[];
}

/** Applies the network, with dropout if `random` is given: [frames, the vocabulary's columns]. */
export function logitsOf(design: Design, weights: unknown, { frames, lengths }: NetworkInput, random?: Random): Tensor {
  const { network, vocabulary } = design;
  const told: Network =
    network.context === undefined
      ? network
      : { init: network.init, apply: (parameters, x, random) => network.apply(parameters, x, random, lengths) };
  // A sequence of one puts the frames on the device without a copy on the host.
  const logits = sequential(told).apply([weights], frames, random);
  const needed = [frames.shape[0], vocabulary.layout.width];
  if (`${logits?.shape}` === `${needed}`) return logits;
  throw new TempogradError(
    "bad-shape",
    `The network turned frames ${showShape(frames.shape)} into ${showShape(logits?.shape ?? [])}, and the vocabulary ` +
      `needs ${showShape(needed)}. End it with a layer of ${needed[1]} units.`,
  );
}

export function checkNetwork(name: string, network: FrameNetwork): void {
  if (typeof network?.init !== "function" || typeof network.apply !== "function") {
    const message = `${name} must be a network, with init and apply, not ${show(network)}.`;
    throw new TempogradError("bad-option", message, { option: name });
  }
  if (network.context !== undefined && network.context !== Infinity)
    checkInteger(`${name}.context`, network.context, 0);
}
