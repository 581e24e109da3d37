import { showShape } from "../arrays.ts";
import type { Tensor } from "../autodiff/index.ts";
import { type Network, sequential } from "../autodiff/layers.ts";
import type { ResolvedVocabulary } from "../automata/vocabulary.ts";
import { TempogradError } from "../errors.ts";
import type { Random } from "../random.ts";
import type { Architecture } from "./architecture.ts";
import type { Prepared, Preprocessor } from "./preprocessor.ts";

/** What a model is apart from its weights. */
export interface Design {
  readonly vocabulary: ResolvedVocabulary;
  readonly preprocessor: Preprocessor;
  readonly network: Network;
  /** Absent when the network is the user's own. */
  readonly architecture?: Architecture;
}

/** Applies the network, with dropout if `random` is given: [frames, the vocabulary's columns]. */
export function logitsOf({ network, vocabulary }: Design, weights: unknown, frames: Prepared, random?: Random): Tensor {
  // A sequence of one puts the frames on the device without a copy on the host.
  const logits = sequential(network).apply([weights], frames, random);
  const needed = [frames.shape[0], vocabulary.layout.width];
  if (`${logits?.shape}` === `${needed}`) return logits;
  throw new TempogradError(
    "bad-shape",
    `The network turned frames ${showShape(frames.shape)} into ${showShape(logits?.shape ?? [])}, and the vocabulary ` +
      `needs ${showShape(needed)}. End it with a layer of ${needed[1]} units.`,
  );
}
