/** Active learning: moments to label, which are disputed and typical of their class. */
import { createPause, type Pause } from "../event-loop.ts";
import { checkInteger } from "../options.ts";
import { Random } from "../random.ts";
import { argmax, argmaxRows, meanOf, range } from "../statistics.ts";
import { Aligner, likelihoodsOf } from "./align/aligner.ts";
import { Committee } from "./align/committee.ts";
import { sequencesOf } from "./align/sequences.ts";
import { type Dataset, readDataset } from "./data/dataset.ts";
import { type Examples, listExamples } from "./data/examples.ts";
import { rowOfFrame } from "./data/spans.ts";
import { Context, type ContextShape } from "./features/context.ts";
import { embed, fitSketch } from "./features/embedding.ts";
import { type Matrix, squaredDistance, stacked } from "./features/matrix.ts";
import type { Decoder, Experts } from "./model/decoder.ts";
import type { Predictor } from "./model/scheme.ts";
import { scoredOf } from "./model/scorer.ts";
import { likeliestSymbols } from "./model/symbols.ts";

export interface Question {
  /** The index of the example, and the row of it to label. */
  readonly example: number;
  readonly row: number;
  /** The names that the model takes to hold there. */
  readonly guess: string[];
}

/** A model's view of every step of the recordings, back to back. */
interface Survey {
  readonly steps: Matrix;
  readonly pool: number;
  readonly context: ContextShape;
  readonly classes: readonly (readonly string[])[];
  readonly guesses: ArrayLike<number>;
  /** From 0 to 1: how far the guess is in dispute. */
  readonly doubts: ArrayLike<number>;
}

/** A step that could be asked about, and that other answers would say something about. */
interface Candidate {
  readonly example: number;
  readonly step: number;
  readonly features: Float32Array;
  /** The squared distance to the nearest step that is labelled or asked about. */
  distance: number;
}

/** Each class has this many candidates, and each question is the best of that many. */
const CANDIDATES = 300;
const TRIED = 40;
/** Steps become candidates in proportion to this plus their doubt squared, since an undisputed one may be wrong too. */
const LEAST_WEIGHT = 0.01;
const TREES = 16;
const MOST_KNOWN = 500;
const MOST_QUESTIONS = 10_000;

export async function chooseQuestions(predictor: Predictor, examples: Examples, count: number): Promise<Question[]> {
  checkInteger("count", count, 0, MOST_QUESTIONS);
  const { vocabulary, preprocessor } = predictor.classifier.design;
  const pause = createPause();
  const settings = { vocabulary, ...preprocessor, allowsBare: true, hashes: false };
  const dataset = await readDataset(await listExamples(examples, "example"), undefined, settings, pause);
  const { decoder } = predictor;
  const survey = decoder?.experts
    ? await surveyAlignment(predictor, decoder, decoder.experts, dataset, pause)
    : await surveyFrames(predictor, dataset, pause);
  const { recordings, framing } = dataset;
  const { pool, classes, guesses, doubts } = survey;

  const firsts = [0];
  for (const { length } of recordings) firsts.push(firsts[firsts.length - 1] + Math.ceil(length / pool));
  const context = new Context(survey.steps, survey.context);
  const featuresAt = (example: number, step: number): Float32Array => {
    const features = new Float32Array(context.width);
    context.write(firsts[example] + step, firsts[example], firsts[example + 1], features, 0);
    return features;
  };
  const answers = classes.map(() => 0);
  const open = classes.map((): [example: number, step: number][] => []);
  const known: [example: number, step: number][] = [];
  for (const { index, labels } of recordings) {
    const isLabelled = new Uint8Array(firsts[index + 1] - firsts[index]);
    for (const { start, end, label } of labels) {
      isLabelled.fill(1, Math.floor(start / pool), Math.ceil(end / pool));
      known.push([index, Math.floor((start + end - 1) / 2 / pool)]);
      const own = classes.findIndex((names) => `${names}` === `${label.names}`);
      if (own >= 0) answers[own]++;
    }
    for (const [step, isKnown] of isLabelled.entries())
      if (!isKnown) open[guesses[firsts[index] + step]].push([index, step]);
  }
  const random = new Random(known.length);
  const weightOf = (example: number, step: number): number => LEAST_WEIGHT + doubts[firsts[example] + step] ** 2;
  // The first to arrive, of exponential times at these rates, are a weighted sample without replacement.
  const candidates = open.map((places) =>
    places
      .map(([example, step]) => ({ example, step, time: -Math.log(random.uniform()) / weightOf(example, step) }))
      .sort((a, b) => a.time - b.time)
      .slice(0, Math.max(CANDIDATES, count))
      .map(
        ({ example, step }): Candidate => ({ example, step, features: featuresAt(example, step), distance: Infinity }),
      ),
  );
  const learnFrom = (features: Float32Array): void => {
    for (const one of candidates.flat()) one.distance = Math.min(one.distance, squaredDistance(one.features, features));
  };
  for (const place of random.shuffle(known).slice(0, MOST_KNOWN)) learnFrom(featuresAt(...place));

  const questions: Question[] = [];
  while (questions.length < count && candidates.some(({ length }) => length > 0)) {
    const guess = argmax(candidates.map(({ length }, k) => (length > 0 ? -answers[k] : -Infinity)));
    const [{ example, step, features }] = candidates[guess].splice(mostTypical(candidates[guess], random), 1);
    answers[guess]++;
    learnFrom(features);
    const frame = Math.min(recordings[example].length - 1, step * pool + (pool >> 1));
    questions.push({
      example,
      row: rowOfFrame(frame, { ...recordings[example], framing }),
      guess: [...classes[guess]],
    });
    await pause();
  }
  return questions;
}

/** The candidate that would bring the others nearest to an answer: one step of greedy k-medoids. */
function mostTypical(candidates: readonly Candidate[], random: Random): number {
  const tried = random.shuffle(range(candidates.length)).slice(0, TRIED);
  const costs = tried.map((i) =>
    meanOf(
      candidates
        .slice(0, CANDIDATES)
        .map(({ features, distance }) =>
          Math.sqrt(Math.min(distance, squaredDistance(features, candidates[i].features))),
        ),
    ),
  );
  return tried[argmax(costs.map((cost) => -cost))];
}

/**
 * The guess is the model's alignment. The doubt is the vote against it of trees that learned it elsewhere: where it is
 * wrong it tends to be inconsistent, even if every start agrees with it.
 */
async function surveyAlignment(
  { classifier }: Predictor,
  decoder: Decoder,
  experts: Experts,
  dataset: Dataset,
  pause: Pause,
): Promise<Survey> {
  const { vocabulary, framing, recordings } = dataset;
  const { symbols, runs } = decoder;
  const { embedding, context } = experts;
  const space = { vocabulary, framing, symbols, embedding };
  const sequences = await sequencesOf(recordings, space, pause);
  const scores: Float32Array[] = [];
  for (const recording of recordings) scores.push(scoredOf(classifier, decoder, await recording.load()).scores);
  const count = symbols.length;
  const probabilities = likelihoodsOf(stacked(scores, count).data, count);
  const aligner = new Aligner(sequences, meanOf(runs.lengths), pause);
  const aligned = await aligner.posteriors(probabilities.slice(), runs);
  for (const { start, end } of sequences.claims)
    probabilities.set(aligned.subarray(start * count, end * count), start * count);
  const guesses = argmaxRows(probabilities, count);
  const committee = new Committee(sequences, context, 0, pause);
  await committee.growForests(probabilities, { trees: TREES });
  const votes = committee.forestOpinion();
  const doubts = Float32Array.from(guesses, (symbol, t) => 1 - votes[t * count + symbol]);
  const classes = symbols.map((values) => vocabulary.namesOf(values));
  return { steps: sequences.steps, pool: embedding.pool, context, classes, guesses, doubts };
}

/** The guess is the classifier's, and the doubt its own. */
async function surveyFrames(
  { classifier }: Predictor,
  { vocabulary, framing, recordings, sample }: Dataset,
  pause: Pause,
): Promise<Survey> {
  const embedding = fitSketch(framing, sample);
  const [steps, logits]: Float32Array[][] = [[], []];
  for (const recording of recordings) {
    const frames = await recording.load();
    steps.push(embed(embedding, framing, frames).data);
    logits.push(classifier.logits(frames));
    await pause();
  }
  const { classes, said, probabilities } = likeliestSymbols(vocabulary, stacked(logits, vocabulary.layout.width).data);
  const doubts = probabilities.map((probability) => 1 - probability);
  return {
    steps: stacked(steps, embedding.folded),
    pool: 1,
    context: { features: 0, scales: 0 },
    classes,
    guesses: said,
    doubts,
  };
}
