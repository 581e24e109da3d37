import type { Pause } from "../../event-loop.ts";
import type { Choices } from "../choices.ts";
import type { Dataset } from "../data/dataset.ts";
import type { Evidence } from "../diagnose/evidence.ts";
import { type ClaimEvaluation, evaluateClaims, type Scored } from "../evaluate.ts";
import type { Classifier, NamedTensors } from "../model/classifier.ts";
import type { Decoder } from "../model/decoder.ts";
import { classifierOf } from "../model/hosts.ts";
import type { LearnOptions } from "../options.ts";
import type { NetworkPlan } from "../plan.ts";
import { Loader } from "../train/loader.ts";
import type { Supervision } from "../train/supervision.ts";
import type { Position, Training } from "../train/trainer.ts";

export interface Job {
  readonly dataset: Dataset;
  readonly options: LearnOptions;
  readonly network: NetworkPlan;
  readonly choices: Choices;
  readonly pause: Pause;
  /** Trains the model's own network, with the user's progress and checkpoints. */
  trainVisibly(training: Training): Promise<{ weights: NamedTensors; position: Position }>;
}

/** A trained network, and what it makes of the recordings. */
export interface Fitted {
  readonly classifier: Classifier;
  readonly position: Position;
  readonly scored: readonly Scored[];
  readonly fits?: ClaimEvaluation;
}

export interface Learned extends Fitted {
  readonly decoder?: Decoder;
  readonly evidence: Evidence;
}

export function trainingOf(
  { dataset, network, options, choices, pause }: Job,
  supervision: Supervision,
  validation?: Supervision,
): Training {
  const { design, learningRate, selection } = network;
  const { seed = 0, epochs, backend, threads, batchSize } = options;
  choices.set(
    "batchSize",
    supervision.batchSize,
    batchSize ? undefined : "It gives each step enough frames and claims.",
  );
  const loader = new Loader(design, [...dataset.recordings, ...(dataset.validation ?? [])]);
  return { design, loader, supervision, validation, seed, learningRate, selection, epochs, backend, threads, pause };
}

export async function review(
  { dataset, network, options, pause }: Job,
  { weights, position }: { weights: NamedTensors; position: Position },
  recordings = dataset.recordings,
): Promise<Fitted> {
  const classifier = classifierOf(network.design, weights, options.threads);
  const scored: Scored[] = [];
  for (const recording of recordings) {
    await pause();
    scored.push({ recording, logits: classifier.logits(await recording.load()) });
  }
  return { classifier, position, scored, fits: await evaluateClaims(dataset.vocabulary, scored, pause) };
}
