import type { Pause } from "../../event-loop.ts";
import { range, sumOf } from "../../statistics.ts";
import { pickRows } from "../align/sequences.ts";
import type { Choices } from "../choices.ts";
import type { Dataset } from "../data/dataset.ts";
import type { Evidence } from "../diagnose/evidence.ts";
import { type ClaimEvaluation, evaluateClaims, type Scored } from "../evaluate.ts";
import type { Classifier, NamedTensors } from "../model/classifier.ts";
import type { Decoder } from "../model/decoder.ts";
import { ignoresDuration } from "../model/graphs.ts";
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

/** The report scores a recording with up to this many frames × states, but keeps that many frames for each state. */
const MOST_WORK = 2 ** 20;
const FRAMES_A_STATE = 16;

export function trainingOf(
  { dataset, network, options, choices, pause }: Job,
  supervision: Supervision,
  validation?: Supervision,
): Training {
  const { design, learningRate, selection, firstWeights } = network;
  const { seed = 0, epochs, backend, threads, batchSize } = options;
  choices.set(
    "batchSize",
    supervision.batchSize,
    batchSize ? undefined : "It gives each step enough frames and claims.",
  );
  const loader = new Loader(design, [...dataset.recordings, ...(dataset.validation ?? [])]);
  return {
    design,
    loader,
    supervision,
    validation,
    seed,
    learningRate,
    selection,
    firstWeights,
    epochs,
    backend,
    threads,
    pause,
  };
}

export async function review(
  { dataset, network, options, pause }: Job,
  { weights, position }: { weights: NamedTensors; position: Position },
  recordings = dataset.recordings,
): Promise<Fitted> {
  const classifier = classifierOf(network.design, weights, options.threads);
  const scored: Scored[] = [];
  for (let start = 0, end = 1; start < recordings.length; start = end++) {
    let frames = recordings[start].length;
    while (frames + recordings[end]?.length <= classifier.chunk) frames += recordings[end++].length;
    await pause();
    const group = recordings.slice(start, end);
    const logits = classifier.logitsOfEach(await Promise.all(group.map(({ load }) => load())));
    for (const [i, recording] of group.entries()) scored.push({ recording, logits: logits[i] });
  }
  return { classifier, position, scored, fits: await evaluateClaims(dataset.vocabulary, scored.map(thinned), pause) };
}

/** Evenly spaced frames of a recording that is too long to score whole, where its claims let a run last any time. */
function thinned({ recording, logits }: Scored): Scored {
  const { statements, length } = recording;
  const states = statements.map(({ lowered }) => lowered.pfsa.stateCount);
  const room = statements.map(({ start, end }, i) => (end - start) / states[i] / FRAMES_A_STATE);
  const factor = Math.floor(room.reduce((a, b) => Math.min(a, b), (length * sumOf(states)) / MOST_WORK));
  if (factor < 2 || !statements.every(({ lowered }) => ignoresDuration(lowered.program))) return { recording, logits };
  const thin = (frame: number): number => Math.ceil(frame / factor);
  const kept = range(thin(length)).map((i) => i * factor);
  return {
    recording: {
      ...recording,
      statements: statements.map((one) => ({ ...one, start: thin(one.start), end: thin(one.end) })),
    },
    logits: pickRows(logits, logits.length / length, kept),
  };
}
