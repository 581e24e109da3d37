import { resolveVocabulary } from "../automata/vocabulary.ts";
import { TempogradError } from "../errors.ts";
import { createPause, type Pause } from "../event-loop.ts";
import { Choices } from "./choices.ts";
import {
  continuedNetwork,
  continuesSound,
  keptFraming,
  withEarlierSteps,
  withForgotten,
  withoutSettled,
} from "./continuation.ts";
import { type Dataset, readDataset } from "./data/dataset.ts";
import { type Examples, listExamples } from "./data/examples.ts";
import { assess } from "./diagnose/accuracy.ts";
import { findBeforeTraining } from "./diagnose/proofs.ts";
import { checkClaims, judge } from "./diagnose/verdict.ts";
import { learnByAlignment } from "./methods/alignment.ts";
import { learnByGradient } from "./methods/gradient.ts";
import type { Job, Learned } from "./methods/job.ts";
import { Model } from "./model.ts";
import { checkOptions, type GivenOptions, type LearnOptions } from "./options.ts";
import { type AlignmentPlan, type NetworkPlan, planAlignment, planFraming, planNetwork } from "./plan.ts";
import { type Finding, fatalReasons, type Report, reportOf } from "./report.ts";
import { encodeCheckpoint, fingerprintOf, openCheckpoint } from "./train/checkpoint.ts";
import { Trainer } from "./train/trainer.ts";

/** `learn` trained a model, and the claims did not decide its labels. */
export class UndeterminedError extends TempogradError {
  readonly report: Report;
  declare readonly model: Model;

  constructor(model: Model) {
    super("undetermined", `The claims do not determine the labels. ${fatalReasons(model.report)}`);
    this.report = model.report;
    // Not enumerable, so that printing the error does not print the model.
    Object.defineProperty(this, "model", { value: model });
  }
}

interface Prepared {
  readonly dataset: Dataset;
  readonly choices: Choices;
  readonly alignment?: AlignmentPlan;
  readonly network: NetworkPlan;
  readonly proofs: readonly Finding[];
}

/** Training that the user cut shorter than this may only be unfinished. */
const LEAST_STEPS = 100;
const LEAST_EPOCHS = 3;
/** The claims are met when their mean log probability is above this. */
const MET = -0.1;

async function prepare(examples: Examples, options: LearnOptions, pause: Pause): Promise<Prepared> {
  const { from } = options;
  const vocabulary = resolveVocabulary(options.vocabulary);
  const choices = new Choices();
  const list = await listExamples(examples, "example");
  const framing = from ? keptFraming(from, options, choices) : await planFraming(list, vocabulary, options, choices);
  const hashes = options.resume !== undefined || options.onCheckpoint !== undefined;
  const dataset = await readDataset(
    list,
    options.validation,
    { vocabulary, framing, hashes, rowShape: from?.featureShape },
    pause,
  );
  const alignment = withEarlierSteps(from, await planAlignment(dataset, options, choices), choices);
  const network = from
    ? continuedNetwork(from, dataset, options, choices)
    : planNetwork(dataset, options, alignment !== undefined, choices);
  const proofs = await findBeforeTraining(dataset, network.design, options.insist ?? false);
  return { dataset, choices, alignment, network, proofs: withoutSettled(from, proofs) };
}

/** Finds, without training, why these examples may fail to teach, and how `learn` would go about them. */
export async function diagnose(examples: Examples, given: GivenOptions): Promise<Report & Pick<Model, "plan">> {
  const options = checkOptions(given);
  const { proofs, choices } = await prepare(examples, options, createPause(options.signal));
  return { ...reportOf(proofs, { checks: [checkClaims(proofs)] }), plan: choices.plan };
}

/** Trains a classifier of single frames from recordings and what is known about them. */
export async function learn(examples: Examples, given: GivenOptions): Promise<Model> {
  const options = checkOptions(given);
  const pause = createPause(options.signal);
  const prepared = await prepare(examples, options, pause);
  const { dataset, choices, alignment, network, proofs } = prepared;
  const misleading = proofs.find(({ code, severity }) => code === "lingering" && severity === "fatal");
  if (misleading) throw new TempogradError("misleading-claim", `${misleading.message} ${misleading.cure}`, misleading);
  for (const one of proofs) options.onFinding?.(one);
  if (alignment) options.onStage?.("aligning");

  const learned = await withCheckpoints(prepared, options, (trainVisibly) => {
    const job = { dataset, options, network, choices, pause, trainVisibly };
    return alignment ? learnByAlignment(job, alignment) : learnByGradient(job);
  });
  const { classifier, decoder, position, evidence } = learned;
  const assessment = assess(evidence.judgements, evidence.optimism);
  const circumstances = {
    isAligned: alignment !== undefined,
    isUnfinished: !alignment && wasCutShort(learned, options),
    continuesSound: continuesSound(options.from, dataset.vocabulary),
  };
  const judged = judge({ ...learned, dataset, proofs, assessment, ...circumstances });
  const report = withForgotten(options.from, judged, dataset.vocabulary, learned.scored);
  const model = new Model(
    { classifier, decoder, ranges: network.ranges, calibration: assessment?.calibration },
    { history: position.history, plan: choices.plan, report, metadata: options.metadata ?? options.from?.metadata },
  );
  if (report.verdict === "undetermined" && !options.insist) throw new UndeterminedError(model);
  return model;
}

function wasCutShort({ position, fits }: Learned, { epochs, objective }: LearnOptions): boolean {
  if (epochs === undefined) return false;
  const [isBrief, isMet] = [position.step < LEAST_STEPS, (fits?.meanLogP ?? 0) > MET];
  // Likelihood is meant for one pass, and has nothing more to learn once the claims are met.
  return objective === "likelihood" ? isBrief && !isMet : isBrief || (epochs < LEAST_EPOCHS && !isMet);
}

/** Runs a method. A checkpoint holds the training of the model's own network; all else is repeated from the seed. */
async function withCheckpoints(
  { dataset, network }: Prepared,
  options: LearnOptions,
  method: (trainVisibly: Job["trainVisibly"]) => Promise<Learned>,
): Promise<Learned> {
  const { resume, signal, onStage, onProgress, onCheckpoint, checkpointSeconds = 60 } = options;
  const { seed = 0, objective, epochs, batchSize, persistence = true, normalize = true } = options;
  const { design, learningRate } = network;
  const settings = {
    network: design.architecture,
    normalize,
    persistence,
    seed,
    objective,
    epochs,
    batchSize,
    learningRate,
  };
  const fingerprint = resume || onCheckpoint ? fingerprintOf(dataset, settings) : {};
  const resumed = resume && openCheckpoint(resume, fingerprint);
  let trainer: Trainer | undefined;
  try {
    return await method(async (training) => {
      onStage?.("training");
      const own = resumed ? resumed(training) : new Trainer(training);
      trainer = own;
      own.onEpoch = (epoch) => onProgress?.({ ...epoch, epochs: own.position.epochs });
      let saved = performance.now();
      await own.train(async () => {
        if (!onCheckpoint || performance.now() - saved < 1000 * checkpointSeconds) return;
        await onCheckpoint(await encodeCheckpoint(fingerprint, own));
        saved = performance.now();
      });
      onStage?.("checking");
      return { weights: await own.weights(), position: own.position };
    });
  } catch (error) {
    if (signal?.aborted && error === signal.reason) {
      // A stop before the training has been restored must not replace the checkpoint with an empty one.
      await onCheckpoint?.(resume && !trainer ? resume : await encodeCheckpoint(fingerprint, trainer));
    }
    throw error;
  } finally {
    trainer?.dispose();
  }
}
