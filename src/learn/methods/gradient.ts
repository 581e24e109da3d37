import { sizeOf } from "../../arrays.ts";
import { meanOf, quantile, someOf, sumOf } from "../../statistics.ts";
import { guessRuns } from "../align/decoder.ts";
import type { Recording } from "../data/examples.ts";
import { type Evidence, type SecondOpinion, weighSecondOpinion } from "../diagnose/evidence.ts";
import { gainOf } from "../evaluate.ts";
import { stacked } from "../features/matrix.ts";
import { type Decoder, frameScores } from "../model/decoder.ts";
import { planObjective, symbolsOf } from "../plan.ts";
import { type Position, train } from "../train/trainer.ts";
import { Trajectories } from "../train/trajectories.ts";
import { type Fitted, type Job, type Learned, review, trainingOf } from "./job.ts";

/** The runs of a network's own labels are estimated from about this many frames. */
const SAMPLED_FRAMES = 4096;
/** A second network takes this share of the first one's steps, or else as many as it needs to leave its first weights. */
const SECOND = { share: 0.35, leastSteps: 100 };
/** It is compared with the first on about this many frames. */
const COMPARED_FRAMES = 10_000;
/** Fewer claims than this are too few to hold a third of them out. */
const LEAST_TO_SPLIT = 12;
/** More second networks are tried until one agrees this far, and keeps this share of its gain on held-out claims. */
const MOST_ATTEMPTS = 4;
const AGREES = 0.8;
const GENERALISES = 0.5;
const AHEAD = 1.15;
/** In nats, a gain too small to compare. */
const SLACK = 0.01;

/** Trains the network through the claims' automata, and a second one to check it. */
export async function learnByGradient(job: Job): Promise<Learned> {
  const { dataset, options, choices } = job;
  const { vocabulary, recordings } = dataset;
  const settings = {
    vocabulary,
    objective: planObjective(dataset, options, choices),
    frameSize: sizeOf(dataset.frameShape),
  };
  const supervisionOf = (some: readonly Recording[]): Trajectories =>
    new Trajectories(some, { ...settings, batchSize: options.batchSize });
  const validation = dataset.validation && new Trajectories(dataset.validation, settings);
  const training = trainingOf(job, supervisionOf(recordings), validation);
  let first = await review(job, await job.trainVisibly(training));

  const unseen = holdOut(recordings);
  const seen = recordings.map((one) => ({
    ...one,
    statements: unseen.has(one) ? [] : one.statements,
    labels: one.labels.filter((label) => !unseen.has(label)),
  }));
  const supervision = supervisionOf(seen);
  const steps = Math.max(SECOND.share * first.position.step, Math.min(SECOND.leastSteps, first.position.step));
  const again = {
    ...training,
    supervision,
    validation: undefined,
    epochs: steps / supervision.stepsPerEpoch,
  };
  const sampled = (recordings.length * COMPARED_FRAMES) / sumOf(recordings.map(({ length }) => length));
  const chosen = new Set(someOf(recordings, Math.max(3 * LEAST_TO_SPLIT, sampled)));
  const compared = recordings.filter((one) => chosen.has(one) || one.labels.some((label) => unseen.has(label)));
  const gainIn = ({ fits }: Fitted, isHeld: boolean): number => {
    const own = fits?.examples.filter(
      ({ index }) => chosen.has(recordings[index]) && unseen.has(recordings[index]) === isHeld,
    );
    return quantile(own?.map(gainOf) ?? [], 0.5);
  };

  let best: { evidence: Evidence; relativeGain: number } | undefined;
  for (let attempt = 1; attempt <= MOST_ATTEMPTS; attempt++) {
    const second = await review(job, await train({ ...again, seed: training.seed + attempt }), compared);
    const relativeGain = gainIn(first, false) > SLACK ? (gainIn(second, false) + SLACK) / gainIn(first, false) : 1;
    const ours = compared.map(({ index }) => first.scored[index]);
    const evidence = weighSecondOpinion(vocabulary, { ours, theirs: second.scored, unseen, relativeGain });
    if (!best || relativeGain > best.relativeGain) best = { evidence, relativeGain };
    const agrees = typeof evidence.agreement === "number" && evidence.agreement >= AGREES;
    const generalises = !(gainIn(second, true) < GENERALISES * gainIn(second, false));
    if (agrees && generalises) best = { evidence, relativeGain };
    if ((agrees && generalises) || !first.fits || options.epochs !== undefined) break;
    if (agrees || !generalises || attempt === MOST_ATTEMPTS || !isPlainlyAhead(second.position, first.position))
      continue;
    choices.set("restart", attempt, "The first network was stuck, so training went on from one that learned faster.");
    first = await review(job, await train({ ...training, firstWeights: second.classifier.weights }));
    best = undefined;
  }
  return { ...first, decoder: decoderFor(first), evidence: best?.evidence as Evidence };
}

/** Whether one training had lowered its loss much further than another after the same steps. A stuck one catches up only by memorising. */
function isPlainlyAhead(second: Position, first: Position): boolean {
  const { step, loss } = second.history[second.history.length >> 1];
  const behind = first.history.find((epoch) => epoch.step >= step) ?? first.history[first.history.length - 1];
  return second.firstLoss - loss > AHEAD * (second.firstLoss - behind.loss);
}

/** A third of the examples that have claims, and every second labelled stretch of each class. */
function holdOut(recordings: readonly Recording[]): SecondOpinion["unseen"] {
  const claimed = recordings.filter(({ statements }) => statements.length > 0);
  const unseen = new Set<Recording | Recording["labels"][0]>(
    claimed.length < LEAST_TO_SPLIT ? [] : someOf(claimed, claimed.length / 3),
  );
  const isNext = new Map<unknown, boolean>();
  for (const stretch of recordings.flatMap(({ labels }) => labels)) {
    if (isNext.get(stretch.label)) unseen.add(stretch);
    isNext.set(stretch.label, !isNext.get(stretch.label));
  }
  return unseen;
}

/** The runs of the network's own labels. Trajectories of a step or two show nothing about them. */
function decoderFor({ classifier, scored }: Fitted): Decoder | undefined {
  const { vocabulary, preprocessor } = classifier.design;
  const symbols = symbolsOf(vocabulary);
  const { width } = vocabulary.layout;
  if (!symbols || meanOf(scored.map(({ recording }) => recording.length)) < 3) return undefined;
  const frameWeight = Math.min(1, 2 / preprocessor.framing.overlap);
  const parts: Float32Array[] = [];
  const extents: { start: number; end: number }[] = [];
  for (const { logits } of someOf(scored, Infinity)) {
    const start = extents.at(-1)?.end ?? 0;
    if (start >= SAMPLED_FRAMES) break;
    parts.push(
      frameScores(classifier, logits.subarray(0, SAMPLED_FRAMES * width), symbols).map((score) => frameWeight * score),
    );
    extents.push({ start, end: start + parts[parts.length - 1].length / symbols.length });
  }
  return { symbols, frameWeight, runs: guessRuns(extents, stacked(parts, symbols.length).data, symbols.length) };
}
