import { type Tensor, tensor } from "../autodiff/index.ts";
import type { ResolvedVocabulary } from "../automata/vocabulary.ts";
import { createPause, type Pause } from "../event-loop.ts";
import { meanOf, someOf, sumOf } from "../statistics.ts";
import type { Claimed } from "./data/dataset.ts";
import { type Examples, type Recording, readExamples } from "./data/examples.ts";
import { stacked } from "./features/matrix.ts";
import { type Interval, placeRuns, runsOf } from "./model/intervals.ts";
import { type Run, runsIn } from "./model/runs.ts";
import type { Predictor } from "./model/scheme.ts";
import { evaluateSegments, type SegmentEvaluation } from "./model/segments.ts";
import { symbolsOf } from "./model/symbols.ts";
import { chanceUnder, logLikelihood } from "./objective.ts";

/** Each part is present when some of the examples are of its kind. */
export interface Evaluation {
  readonly claims?: ClaimEvaluation;
  readonly labels?: LabelEvaluation;
}

export interface ClaimEvaluation {
  /** The mean of `logP`, and of `logChance`. */
  readonly meanLogP: number;
  readonly meanLogChance: number;
  /** One for each example that has claims. */
  readonly examples: readonly ClaimFit[];
}

export interface ClaimFit {
  /** The example's. */
  readonly index: number;
  /** Sums over its claims: of log P(claim | frames), of log P(claim | q), and of the frames that they are about. */
  readonly logP: number;
  readonly logChance: number;
  readonly frames: number;
}

export interface LabelEvaluation {
  /** The number of labelled frames. */
  readonly count: number;
  /** The share of them in which `classify` gives exactly the right names. */
  readonly accuracy: number;
  /** That share's mean over the true symbols. */
  readonly balancedAccuracy: number;
  /** The true symbols as they first occur, then any others that were predicted. */
  readonly symbols: readonly (readonly string[])[];
  /** The number of frames of [true symbol][predicted symbol]. Only true symbols have a row. */
  readonly confusion: readonly (readonly number[])[];
  /** How well `segment` does on the labelled rows. */
  readonly segments: SegmentEvaluation & { readonly accuracy: number };
}

/** An example, and the logits [frames, columns] that a classifier gives it. */
export interface Scored {
  readonly recording: Recording;
  readonly logits: Float32Array;
}

/** Claims are scored this many logits at a time. Past the larger number, q comes from a sample of the examples. */
const CHUNK_NUMBERS = 2 ** 16;
const MOST_FOR_Q = 2 ** 21;
const LEAST_FOR_Q = 32;

export async function evaluate(predictor: Predictor, examples: Examples): Promise<Evaluation> {
  const { classifier } = predictor;
  const { vocabulary, preprocessor } = classifier.design;
  const pause = createPause();
  const scored: (Scored & { intervals: Interval[] })[] = [];
  await readExamples(examples, "example", {
    vocabulary,
    ...preprocessor,
    visit(frames, recording) {
      const intervals = recording.labels.length
        ? placeRuns(predictor, runsOf(predictor, frames), recording.rows, {}, recording.unbroken)
        : [];
      scored.push({ recording, logits: classifier.logits(frames), intervals });
      return pause();
    },
  });
  return { claims: await evaluateClaims(vocabulary, scored, pause), labels: evaluateLabels(vocabulary, scored) };
}

/** Each statement, with the logits of its frames. */
export function claimedLogits(scored: readonly Scored[], width: number): (Claimed & { logits: Float32Array })[] {
  return scored.flatMap(({ recording, logits }) =>
    recording.statements.map((one) => ({
      ...one,
      recording,
      logits: logits.subarray(one.start * width, one.end * width),
    })),
  );
}

/** The items' logits, back to back. */
export function joinLogits(items: readonly { readonly logits: Float32Array }[], width: number): Tensor {
  return tensor(
    stacked(
      items.map(({ logits }) => logits),
      width,
    ),
  );
}

export async function evaluateClaims(
  vocabulary: ResolvedVocabulary,
  scored: readonly Scored[],
  pause: Pause,
): Promise<ClaimEvaluation | undefined> {
  const { width } = vocabulary.layout;
  const claimed = claimedLogits(scored, width);
  if (claimed.length === 0) return undefined;
  const numbers = sumOf(claimed.map(({ logits }) => logits.length));
  const sample = someOf(claimed, Math.max(LEAST_FOR_Q, (claimed.length * MOST_FOR_Q) / numbers));
  const chanceOf = chanceUnder(vocabulary, joinLogits(sample, width));
  const examples: { index: number; logP: number; logChance: number; frames: number }[] = [];
  for (let start = 0, end = 0; start < claimed.length; start = end) {
    for (let size = 0; end < claimed.length && size < CHUNK_NUMBERS; end++) size += claimed[end].logits.length;
    const chunk = claimed.slice(start, end);
    const batch = { claims: chunk.map(({ claim }) => claim), lengths: chunk.map(({ start, end }) => end - start) };
    const [logP, chance] = [logLikelihood(vocabulary, joinLogits(chunk, width), batch).data, chanceOf(batch).data];
    for (const [i, { recording }] of chunk.entries()) {
      if (examples.at(-1)?.index !== recording.index)
        examples.push({ index: recording.index, logP: 0, logChance: 0, frames: 0 });
      const fit = examples[examples.length - 1];
      fit.logP += logP[i];
      fit.logChance += chance[i];
      fit.frames += batch.lengths[i];
    }
    await pause();
  }
  return {
    meanLogP: meanOf(examples.map(({ logP }) => logP)),
    meanLogChance: meanOf(examples.map(({ logChance }) => logChance)),
    examples,
  };
}

/** How much better an example's claims fit its frames than they would fit any. */
export function gainOf({ logP, logChance }: ClaimFit): number {
  return logP - logChance;
}

/** By the gain for each frame, since the whole gain is least for the shortest recordings, and log P for the longest. */
export function worstFirst(claims?: ClaimEvaluation): ClaimFit[] {
  return claims?.examples.toSorted((a, b) => gainOf(a) / a.frames - gainOf(b) / b.frames) ?? [];
}

function evaluateLabels(
  vocabulary: ResolvedVocabulary,
  all: readonly (Scored & { intervals: Interval[] })[],
): LabelEvaluation | undefined {
  const scored = all.filter(({ recording }) => recording.labels.length > 0);
  if (scored.length === 0) return undefined;
  const symbols: (readonly string[])[] = [];
  const indices = new Map<string, number>();
  const indexOf = (names: readonly string[]): number => {
    const key = JSON.stringify(names);
    if (!indices.has(key)) indices.set(key, symbols.push(names) - 1);
    return indices.get(key) as number;
  };
  for (const { recording } of scored) for (const { label } of recording.labels) indexOf(label.names);
  const counts = symbols.map((): number[] => []);
  for (const { recording, logits } of scored) {
    const predicted = symbolsOf(vocabulary, logits);
    for (const { start, end, label } of recording.labels) {
      const row = counts[indexOf(label.names)];
      for (const column of predicted.slice(start, end).map(indexOf)) row[column] = (row[column] ?? 0) + 1;
    }
  }
  const confusion = counts.map((row) => symbols.map((_, column) => row[column] ?? 0));
  const count = sumOf(confusion.flat());
  const evaluation = {
    count,
    accuracy: sumOf(confusion.map((row, i) => row[i])) / count,
    balancedAccuracy: meanOf(confusion.map((row, i) => row[i] / sumOf(row))),
    symbols: [...symbols],
    confusion,
  };

  let [right, rows] = [0, 0];
  const runs = scored.map(({ recording, intervals }): [Run[], Run[]] => {
    const [truth, said] = [new Int32Array(recording.rows).fill(-1), new Int32Array(recording.rows).fill(-1)];
    for (const { label, rows } of recording.labels) truth.fill(indexOf(label.names), rows.start, rows.end);
    for (const { names, start, end } of intervals) said.fill(indexOf(names), start, end);
    for (const [row, symbol] of truth.entries()) {
      if (symbol < 0) said[row] = -1;
      else [right, rows] = [right + Number(symbol === said[row]), rows + 1];
    }
    return [runsIn(truth), runsIn(said)];
  });
  return { ...evaluation, segments: { accuracy: right / rows, ...evaluateSegments(runs) } };
}
