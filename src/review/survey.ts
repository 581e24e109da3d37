/** What a model makes of the recordings under review, on their files' own rows. */
import { type Annotated, claimedExcerpts, wholeExample } from "../io/dataset.ts";
import type { Excerpt } from "../io/excerpt.ts";
import { gainOf } from "../learn/evaluate.ts";
import type { Interval, Model } from "../learn/public.ts";
import { Random } from "../random.ts";
import { ifDrawable } from "../report/example.ts";
import { type Bar, barsIn, claimTracks, type Track } from "../report/timeline/data.ts";
import { sumOf } from "../statistics.ts";
import type { Fit } from "./protocol.ts";

export interface Reading extends Fit {
  /** The recording's. */
  readonly name: string;
  readonly predicted: readonly Bar[];
  readonly claims: readonly Track[];
}

export interface NamedMoment {
  readonly name: string;
  readonly row: number;
}

function barsOf(intervals: readonly Interval[] = [], excerpt: Excerpt): Bar[] {
  return intervals
    .map(({ start, end, names, confidence }) => ({
      start: excerpt.fileRow(start),
      end: excerpt.fileRow(end),
      names,
      confidence,
    }))
    .filter(({ start, end }) => start < end);
}

function agreementOf(predicted: readonly Bar[], labels: readonly Bar[]): number | undefined {
  const textOf = ({ names }: Bar): string => JSON.stringify(names?.toSorted());
  const right = labels.flatMap((label) =>
    barsIn(predicted, label.start, label.end, 1)
      .filter((bar) => textOf(bar) === textOf(label))
      .map(({ start, end }) => Math.min(end, label.end) - Math.max(start, label.start)),
  );
  return labels.length > 0 ? sumOf(right) / sumOf(labels.map(({ start, end }) => end - start)) : undefined;
}

export async function survey(
  model: Model,
  recordings: readonly Annotated[],
  onProgress: (share: number) => Promise<void>,
): Promise<Reading[]> {
  const claimed = recordings.filter(({ statements }) => statements.length > 0);
  const evaluation =
    claimed.length > 0 ? await model.evaluate(claimed.map((one) => wholeExample({ ...one, labels: [] }))) : {};
  const gains = new Map(evaluation.claims?.examples.map((fit) => [claimed[fit.index], gainOf(fit)]));
  const readings: Reading[] = [];
  for (const [index, known] of recordings.entries()) {
    await onProgress(index / recordings.length);
    const stretches = known.excerpt.split().filter(({ frames }) => frames.shape[0] >= model.window);
    const predicted = stretches.flatMap((stretch) => barsOf(model.segment(stretch.frames), stretch));
    const alignments = claimedExcerpts(known).map(({ excerpt, claim }) =>
      barsOf(
        ifDrawable(() => model.align(excerpt.frames, claim, { gaps: excerpt.gaps })),
        excerpt,
      ).map(({ confidence: _, ...bar }) => bar),
    );
    const fit = {
      gain: gains.get(known),
      withClaims: agreementOf(predicted, alignments.flat()),
      withLabels: agreementOf(predicted, known.labels),
    };
    readings.push({ name: known.excerpt.series.name, predicted, claims: claimTracks(alignments), ...fit });
  }
  return readings;
}

/** The model asks about its classes in turn, which would give its guesses away. So each few turns are shuffled. */
export async function ask(model: Model, recordings: readonly Annotated[], count: number): Promise<NamedMoment[]> {
  const questions = await model.questions(recordings.map(wholeExample), count);
  const [random, size] = [new Random(count), 3 * model.names.length];
  const shuffled = questions.flatMap((_, i) => (i % size === 0 ? random.shuffle(questions.slice(i, i + size)) : []));
  return shuffled.map(({ example, row }) => {
    const { excerpt } = recordings[example];
    return { name: excerpt.series.name, row: Math.min(excerpt.fileRow(row), excerpt.end - 1) };
  });
}
