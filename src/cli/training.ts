/** What `train` and `review` share. */
import { OBJECTIVES } from "../learn/objective.ts";
import type { LearnOptions } from "../learn/public.ts";
import { NETWORKS } from "../learn/train/networks.ts";
import type { Arguments, Flags } from "./command.ts";
import { FRAME_FLAGS } from "./data.ts";
import { VOCABULARY_FLAGS } from "./logic-flags.ts";
import { Output } from "./outputs.ts";
import { MANIFEST_FLAGS } from "./read-flags.ts";

export const TRAINING_FLAGS: Flags = {
  ...VOCABULARY_FLAGS,
  ...FRAME_FLAGS,
  out: ["FILE", "where to save the model (default model.safetensors)"],
  validation: ["MANIFEST", "held-out examples, which decide when to stop"],
  network: ["NAME", `${NETWORKS.join(", ")} (default mlp)`],
  objective: ["NAME", `${OBJECTIVES.join(", ")} (default: as the claims need)`],
  epochs: ["N", "passes over the examples (default: until the loss converges)"],
  "batch-size": ["N", "trajectories a step, or frames once recordings are aligned"],
  "learning-rate": ["X", "Adam's rate"],
  insist: ["", "train even on claims that seem misleading"],
  threads: ["N", "the most threads to use"],
  ...MANIFEST_FLAGS,
};

export function learnOptions(args: Arguments): Partial<LearnOptions> {
  return {
    seed: args.integer("seed", 0),
    network: args.choice("network", NETWORKS),
    objective: args.choice("objective", OBJECTIVES),
    epochs: args.integer("epochs"),
    batchSize: args.integer("batch-size"),
    learningRate: args.positive("learning-rate"),
    threads: args.integer("threads"),
    insist: args.has("insist") || undefined,
  };
}

export function undeterminedOutput(out: string): Output {
  return new Output(out.replace(/(\.safetensors)?$/, ".undetermined$&"), false);
}
