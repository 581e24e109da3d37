/** Joins what is known about recordings to the recordings, and makes examples of them. */
import { resolveVocabulary, type Vocabulary } from "../automata/vocabulary.ts";
import { TempogradError, within } from "../errors.ts";
import type { Claim } from "../gltl/claim.ts";
import { quoteName } from "../gltl/syntax.ts";
import type { Example, Labels } from "../learn/public.ts";
import type { Entry } from "./annotations/entry.ts";
import { flatten, Namer, overlay, type Run, runsOf, uncovered } from "./annotations/labels.ts";
import { type Located, locate } from "./annotations/locate.ts";
import { readEntries } from "./annotations/manifest.ts";
import type { Excerpt, Named, Target } from "./excerpt.ts";
import { badFile, placeOf } from "./files.ts";
import type { ReadOptions } from "./options.ts";
import { checkOrientation, RecordingReader } from "./recordings.ts";

/** A claim about a recording's rows [start, end). */
export interface Statement extends Pick<Located, "start" | "end"> {
  readonly place: string;
  readonly claim: Claim;
  readonly weight?: number;
}

/** A recording, with all that is known about it. */
export interface Annotated {
  readonly place: string;
  readonly excerpt: Excerpt;
  readonly statements: readonly Statement[];
  readonly labels: readonly Run[];
  readonly video?: string;
}

export interface Dataset {
  readonly recordings: readonly Annotated[];
  readonly target: Target;
  readonly audio: boolean;
}

export interface Purpose {
  /** Whether a label on a claim's row counts. It is there to measure the model, so training leaves it out. */
  readonly isEvaluation?: boolean;
  /** In place of the reader's own. */
  readonly vocabulary?: Vocabulary;
  /** A model's own, which the recordings must meet even where it has no rate. */
  readonly target?: Target;
  readonly rowShape?: readonly number[];
  readonly window?: number;
  /** Whether a recording may have neither claims nor labels. */
  readonly allowsBare?: boolean;
}

const PAUSE = "pause";

/** The names that labels and transcripts use, as one exclusive group, unless a formula needs the user's own vocabulary. */
export function inferVocabulary(entries: readonly Entry[], options: ReadOptions): Vocabulary | undefined {
  if (entries.some(({ claim, isLog }) => claim || isLog)) return undefined;
  const namer = new Namer(options);
  const labels = entries.flatMap(({ label, words, place }) =>
    (words?.map((word) => word.toLowerCase()) ?? [label ?? ""]).map((text) => namer.namesOf(text, place)),
  );
  if (labels.some((names) => names && names.length !== 1)) return undefined;
  const background = options.background ?? (entries.some(({ words }) => words) ? PAUSE : []);
  const exclusive = [...new Set(labels.flatMap((names) => names ?? []).concat(background))];
  return exclusive.length > 1 ? { exclusive } : undefined;
}

/** Each transcript as the claim that its words come in order, perhaps with pauses around them. */
export function claimTranscripts(entries: readonly Entry[], options: ReadOptions): Entry[] {
  if (!entries.some(({ words }) => words)) return [...entries];
  const vocabulary =
    options.vocabulary ??
    inferVocabulary(
      entries.filter(({ words }) => words),
      options,
    );
  const namer = new Namer({ ...options, vocabulary });
  const said = entries.map(({ words, place }) => words?.flatMap((word) => namer.namesOf(word, place) ?? []));
  const used = new Set(said.flat());
  const spare = vocabulary ? resolveVocabulary(vocabulary).names.filter((name) => !used.has(name)) : [];
  const pause =
    options.background ?? (spare.length === 1 ? spare[0] : spare.find((name) => /^(pause|silence|sil)$/i.test(name)));
  if (pause === undefined && spare.length > 1) {
    throw badFile(
      entries[0].place,
      "Several names are in no transcript.",
      "Say which is for pauses with `background`.",
    );
  }
  const optional = pause === undefined ? [] : [`${quoteName(pause)}?`];
  return entries.map((entry, i) => {
    const runs = said[i]?.flatMap((name) => [quoteName(name), ...optional]);
    return runs ? { ...entry, claim: { satisfies: `phases(${[...optional, ...runs].join(", ")})` } } : entry;
  });
}

/** The median rate, or for sound the lowest, since a band that one file lacks would give that file away. */
function commonTarget(list: readonly Named[], { rate, resampling, channels }: ReadOptions): Target {
  const hasRate = ({ rate, clock }: Named): boolean =>
    rate !== undefined && (clock?.spacing !== "irregular" || resampling === "filter");
  const rates = list
    .filter(hasRate)
    .map((series) => series.rate as number)
    .sort((a, b) => a - b);
  const widths = new Set(list.filter(({ audio }) => audio).map(({ frames }) => frames.shape[1]));
  const common = rates[widths.size > 0 ? 0 : (rates.length - 1) >> 1];
  return { rate: rate ?? common, resampling, channels: channels ?? (widths.size > 1 ? 1 : [...widths][0]) };
}

function groupEntries(entries: readonly Entry[], reader: RecordingReader): Map<Named, Entry[]> {
  const groups = new Map<Named, Entry[]>();
  for (const entry of entries) {
    const { place, isLog, trajectory } = entry;
    const file = entry.file as string;
    // A long CSV that is its own manifest gives the line at fault by itself.
    for (const series of isLog ? reader.all(file) : [within(place, () => reader.one(file, trajectory))]) {
      const group = groups.get(series) ?? [];
      groups.set(series, group);
      group.push(entry);
    }
  }
  return groups;
}

/** The labels of intervals and moments, and of the background between intervals. */
function markedRuns(
  marks: readonly (Entry & Located)[],
  { name, frames }: Named,
  namer: Namer,
  reader: RecordingReader,
): Run[] {
  const [length] = frames.shape;
  const free = uncovered(marks, length);
  const kept = marks.flatMap((mark) => {
    if (mark.start < mark.end) return mark;
    // An interval that falls between two rows takes the next, unless that has a label of its own.
    const row = Math.min(mark.start, length - 1);
    return mark.isMoment || free.some(([start, end]) => start <= row && row < end)
      ? { ...mark, start: row, end: row + 1 }
      : [];
  });
  const runs = kept.flatMap(({ label, place, start, end }): Run[] => {
    const names = namer.namesOf(label as string, place);
    return names ? [{ start, end, names }] : [];
  });
  const { background } = reader.options;
  const gaps = marks.every(({ isMoment }) => isMoment) ? [] : uncovered(kept, length);
  const names = background === undefined ? null : namer.namesOf(background, "background");
  const unknown = gaps.reduce((sum, [start, end]) => sum + end - start, 0);
  // Rounded times may leave a row over.
  if (unknown > gaps.length && !names)
    reader.note(name, "Rows that no interval covers are unknown, unless a background is named.");
  return names ? runs.concat(gaps.map(([start, end]) => ({ start, end, names }))) : runs;
}

/** The labels in a log's own column, within the parts that the manifest lists. */
function columnRuns({ name, labels }: Named, parts: readonly Located[], namer: Namer): Run[] {
  const runs = labels ? runsOf(labels, (label) => namer.namesOf(label, placeOf(name))) : [];
  return parts.flatMap((part) =>
    runs
      .filter(({ start, end }) => start < part.end && end > part.start)
      .map(({ start, end, names }) => ({ start: Math.max(start, part.start), end: Math.min(end, part.end), names })),
  );
}

function annotate(
  excerpt: Excerpt,
  entries: readonly Entry[],
  namer: Namer,
  reader: RecordingReader,
  { isEvaluation }: Purpose,
): Annotated {
  const { series } = excerpt;
  const located = locate(series, entries, excerpt.rate).map((rows, i) => ({ ...entries[i], ...rows }));
  const statements = located.flatMap(({ place, claim, weight, start, end }) => {
    if (claim && start === end) throw badFile(place, "Its claim is about no steps. Give an end after the start.");
    return claim ? { place, claim, weight, start, end } : [];
  });
  const isAnswer = (entry: Entry): boolean => Boolean(entry.isAnswer && entry.label && !entry.claim);
  const given = located.filter((entry) => !isAnswer(entry));
  const marks = given.filter(({ label, claim }) => label && (isEvaluation || !claim));
  const whole = given.find(({ extent }) => !extent);
  const runs =
    marks.length > 0 ? markedRuns(marks, series, namer, reader) : columnRuns(series, whole ? [whole] : given, namer);
  const answers = located.filter(isAnswer).flatMap(({ label, place, start, end }): Run[] => {
    const names = namer.namesOfAnswer(label as string, place);
    return names ? [{ start, end: Math.max(end, start + 1), names }] : [];
  });
  const labels = overlay(flatten(runs, namer), flatten(answers, namer));
  return { place: entries[0].place, excerpt, statements, labels, video: entries.find(({ video }) => video)?.video };
}

/** Reads the recordings that the entries are about, all at one rate. */
export function loadDataset(entries: readonly Entry[], reader: RecordingReader, purpose: Purpose = {}): Dataset {
  const options = { ...reader.options, vocabulary: purpose.vocabulary ?? reader.options.vocabulary };
  // A table of questions may be only partly answered.
  const answered = entries.filter(({ label, claim, extent }) => label !== "" || claim || !extent);
  if (answered.length === 0) throw badFile(entries[0].place, "No row has a label yet. Fill some in.");
  const groups = groupEntries(claimTranscripts(answered, options), reader);
  const list = [...groups.keys()];
  const other = list.find(({ frames }) => `${frames.shape.slice(1)}` !== `${list[0].frames.shape.slice(1)}`);
  if (other && !purpose.rowShape) checkOrientation(other, list[0].frames.shape.slice(0, -1));
  for (const series of list) checkOrientation(series, purpose.rowShape, purpose.window);
  const [target, namer] = [purpose.target ?? commonTarget(list, options), new Namer(options)];
  const recordings = Array.from(groups, ([series, own]) => {
    const isSilent = ({ claim, label, isLog }: Entry): boolean => !claim && !label && (!isLog || own.length === 1);
    const silent = series.labels || purpose.allowsBare ? undefined : own.find(isSilent);
    if (!silent) return annotate(reader.excerpt(series, target), own, namer, reader, purpose);
    throw new TempogradError("bad-claim", `${silent.place}: It has no claim about ${placeOf(series.name)}.`, {
      advice: "Give a formula under satisfies, violates or completes, or name a column of labels with `labels`.",
    });
  });
  return { recordings, target, audio: list.every(({ audio }) => audio) };
}

/** The runs within an excerpt, on its own rows. A run keeps at least one row however the rate changes. */
function runsIn(excerpt: Excerpt, runs: readonly Run[]): Run[] {
  const length = excerpt.frames.shape[0];
  const moved: Run[] = [];
  for (const run of runs) {
    if (run.end <= excerpt.start || run.start >= excerpt.end) continue;
    const start = Math.max(
      moved.at(-1)?.end ?? 0,
      Math.min(length - 1, excerpt.frameRow(Math.max(run.start, excerpt.start))),
    );
    const end = Math.max(start + 1, excerpt.frameRow(Math.min(run.end, excerpt.end)));
    if (end <= length && start <= excerpt.frameRow(Math.min(run.end, excerpt.end))) moved.push({ ...run, start, end });
  }
  return moved;
}

/** Sound has too many rows for a label on each. */
function labelsFor(excerpt: Excerpt, runs: readonly Run[]): Labels {
  if (excerpt.series.audio) return runs;
  const labels = new Array<readonly string[] | null>(excerpt.frames.shape[0]).fill(null);
  for (const { start, end, names } of runs) labels.fill(names, start, end);
  return labels;
}

/** An example for each labelled stretch between gaps that holds a window. */
function labelledExamples({ excerpt, labels }: Annotated, window = 1): Example[] {
  const stretches = labels.length > 0 ? excerpt.split() : [];
  const long = stretches.filter(({ frames }) => frames.shape[0] >= window);
  return (long.length > 0 ? long : stretches).flatMap((stretch) => {
    const runs = runsIn(stretch, labels);
    return runs.length > 0 ? { name: stretch.name, frames: stretch.frames, labels: labelsFor(stretch, runs) } : [];
  });
}

function covers({ start, end }: Statement, excerpt: Excerpt): boolean {
  return start === excerpt.start && end === excerpt.end;
}

/** Each claim, with just the rows that it is about. */
export function claimedExcerpts({ excerpt, statements }: Annotated): (Statement & { excerpt: Excerpt })[] {
  return statements.map((statement) => {
    return {
      ...statement,
      excerpt: covers(statement, excerpt) ? excerpt : excerpt.slice(statement.start, statement.end),
    };
  });
}

function rowsOf({ name, frames, gaps }: Excerpt): Pick<Example, "name" | "frames" | "gaps"> {
  return { name, frames, ...(gaps.length > 0 && { gaps }) };
}

export function claimedExample({ excerpt, claim }: { excerpt: Excerpt; claim: Claim }): Example {
  return { ...rowsOf(excerpt), ...claim };
}

/** An example for each claim, and others for the labels, so that each is judged by itself. */
export function separateExamples(recordings: readonly Annotated[], window: number): Example[] {
  return recordings.flatMap((known) => [
    ...claimedExcerpts(known).map(claimedExample),
    ...labelledExamples(known, window),
  ]);
}

/** One example with all that is known about an excerpt. */
export function wholeExample({ excerpt, statements, labels }: Omit<Annotated, "place">): Example {
  const claims = statements.map((statement) => {
    const { claim, weight, start, end } = statement;
    const last = Math.max(1, excerpt.frameRow(end));
    const span = !covers(statement, excerpt) && { start: Math.min(last - 1, excerpt.frameRow(start)), end: last };
    return { ...claim, ...span, ...(weight !== undefined && { weight }) };
  });
  const isPlain = claims.length === 0 || (claims.length === 1 && Object.keys(claims[0]).length === 1);
  const known = labels.length > 0 && { labels: labelsFor(excerpt, runsIn(excerpt, labels)) };
  return { ...rowsOf(excerpt), ...(isPlain ? claims[0] : { claims }), ...known } as Example;
}

/** One example for a recording, unless it has only labels, or only claims about parts: then each part is an example. */
export function trainingExamples(annotated: Annotated, window?: number): Example[] {
  const { excerpt, statements, labels } = annotated;
  if (statements.length === 0) return labelledExamples(annotated, window);
  if (labels.length > 0 || statements.some((statement) => covers(statement, excerpt))) return [wholeExample(annotated)];
  return claimedExcerpts(annotated).map((part) => wholeExample({ excerpt: part.excerpt, statements: [part], labels }));
}

export interface Manifest {
  readonly examples: Example[];
  /** To pass on to `learn`: the rate of all the examples, where it is known, and whether they are sound. */
  readonly rate?: number;
  readonly audio?: boolean;
  /** The vocabulary that was given, or else the classes that labels and transcripts name. */
  readonly vocabulary?: Vocabulary;
  /** The columns of tables that were read, and the others. */
  readonly features?: readonly string[];
  readonly leftOut?: readonly string[];
  /** What else was passed over or changed in reading. */
  readonly notes: readonly string[];
}

/** Reads a manifest, an annotation or a folder, and the recordings that it is about. */
export function readManifest(path: string, options: ReadOptions = {}): Manifest {
  const reader = new RecordingReader(options, "training");
  const entries = readEntries(path, reader);
  const { recordings, target, audio } = loadDataset(entries, reader);
  const examples = recordings.flatMap((annotated) => trainingExamples(annotated));
  const vocabulary = options.vocabulary ?? inferVocabulary(entries, options);
  return { examples, rate: target.rate, audio: audio || undefined, vocabulary, ...reader.columns, notes: reader.notes };
}
