/** A command's recordings: those to learn from, and those for a model to read. */
import { showShape } from "../arrays.ts";
import { resolveVocabulary, type Vocabulary } from "../automata/vocabulary.ts";
import { TempogradError, within } from "../errors.ts";
import { lowerClaim } from "../gltl/claim.ts";
import type { Entry } from "../io/annotations/entry.ts";
import { isManifestName, readEntries } from "../io/annotations/manifest.ts";
import {
  type Annotated,
  type Dataset,
  inferVocabulary,
  loadDataset,
  type Purpose,
  trainingExamples,
} from "../io/dataset.ts";
import type { Excerpt, Named, Target } from "../io/excerpt.ts";
import { badFile, placeOf, readBytes } from "../io/files.ts";
import { checkReadOptions, type ReadOptions } from "../io/options.ts";
import { checkOrientation, RecordingReader } from "../io/recordings.ts";
import { type Example, type LearnOptions, loadModel, type Model } from "../learn/public.ts";
import { type Arguments, type Flags, usageError } from "./command.ts";
import { requireVocabulary, vocabularyOf } from "./logic-flags.ts";
import { checkOutputs } from "./outputs.ts";
import { readOptionsOf } from "./read-flags.ts";
import { counted, type Terminal } from "./terminal.ts";

/** What turns files into frames, which a model then remembers. */
export const FRAME_FLAGS: Flags = {
  features: ["A,B,…", "the CSV columns to read (default: numbers, but no time, id or label)"],
  window: ["ROWS", "rows in a frame, or auto, for signals (default 1, or 25 ms of sound)"],
  stride: ["ROWS", "rows from one frame to the next (default: half the window, or 10 ms of sound)"],
  rate: ["HZ", "the model's rows a second, to which files with times are resampled (default: theirs)"],
  audio: ["", "rows are samples of sound, as in WAV files; it needs a rate"],
  "no-audio": ["", "WAV files hold an ordinary signal"],
  missing: ["HOW", "refuse (the default) or interpolate blank and NaN values"],
  resize: ["WxH", "scale pictures to this size"],
  gray: ["", "read pictures in one channel"],
};

export const SHORT_NOTE = "Stretches that are shorter than a window get no label.";

export function assumedRateNote(rate: number): string {
  return `It has no times, so its rate is taken to be ${rate} Hz. For another, give --rate.`;
}

export const FILE_RATE_FLAG: Flags = { rate: ["HZ", "the rows a second of these files, in place of their own times"] };

/** These options of a model's training files are kept as `metadata.files`, and applied to every later file. */
const REMEMBERED = [
  "features",
  "trajectory",
  "pivot",
  "time",
  "timeUnit",
  "array",
  "resize",
  "gray",
  "labelMap",
  "background",
] as const;

function rememberedOf(options: ReadOptions): ReadOptions {
  return Object.fromEntries(REMEMBERED.map((name) => [name, options[name]]));
}

/** So that a slip in a formula gives its line, and gives it before the data is read. */
function checkFormulas(entries: readonly Entry[], vocabulary: Vocabulary): void {
  const resolved = resolveVocabulary(vocabulary);
  for (const { place, claim } of entries) {
    try {
      if (claim) within(place, () => lowerClaim(claim, resolved));
    } catch (error) {
      // Whether it compiles may depend on the rate, which is not yet known.
      if (!(error instanceof TempogradError) || ["syntax", "unknown-name"].includes(error.code)) throw error;
    }
  }
}

function abridged(names: readonly string[]): string {
  return names.length > 12 ? `${names.slice(0, 8).join(", ")}, … (${names.length} in all)` : names.join(", ");
}

function describeDataset({ recordings, target }: Dataset, { columns, notes }: RecordingReader): string[] {
  const shapes = recordings.map(({ excerpt }) => excerpt.frames.shape);
  const rows = counted(
    shapes.reduce((sum, [length]) => sum + length, 0),
    "step",
  );
  return [
    `Read ${counted(shapes.length, "recording")}: ${rows} of shape ${showShape(shapes[0].slice(1))}${target.rate ? `, at ${target.rate} Hz` : ""}.`,
    ...(columns ? [`Features: ${abridged(columns.features)}.`] : []),
    ...(columns?.leftOut.length ? [`Left out: ${columns.leftOut.join(", ")}.`] : []),
    ...notes,
  ];
}

export interface TrainingFiles {
  readonly recordings: readonly Annotated[];
  readonly examples: Example[];
  /** Those that the files decide, with the flags that bear on reading them. */
  readonly options: LearnOptions;
  readonly reader: RecordingReader;
}

/** The files of a command that has no model yet. It says what it read from them. */
export function readTrainingFiles(args: Arguments, terminal: Terminal): TrainingFiles {
  const earlier = args.text("from");
  const from = earlier === undefined ? undefined : readModel(earlier);
  const isAuto = args.text("window") === "auto" && !from;
  const given = { ...(from && { ...recall(from, earlier as string), missing: from.missing }), ...readOptionsOf(args) };
  const window = (args.text("window") === "auto" ? undefined : args.integer("window")) ?? from?.window;
  const resampling = isAuto || args.has("audio") ? undefined : (window ?? 1) > 1 ? "filter" : "nearest";
  const reader = new RecordingReader(
    { ...given, vocabulary: vocabularyOf(args) ?? from?.vocabulary, rate: args.positive("rate"), resampling },
    "training",
  );
  const entries = args.operands.flatMap((path) => readEntries(path, reader));
  const vocabulary = requireVocabulary(args, reader.options.vocabulary ?? inferVocabulary(entries, given));
  if (!reader.options.vocabulary) terminal.note(`Classes: ${resolveVocabulary(vocabulary).names.join(", ")}.`);
  const load = (own: readonly Entry[], target?: Target): Dataset => {
    checkFormulas(own, vocabulary);
    return loadDataset(own, reader, { vocabulary, window, target, rowShape: from?.featureShape });
  };
  const examplesOf = ({ recordings }: Dataset): Example[] =>
    recordings.flatMap((known) => trainingExamples(known, window));
  const [dataset, held] = [load(entries, from && targetOf(from)), args.text("validation")];
  const validation = held === undefined ? undefined : examplesOf(load(readEntries(held, reader), dataset.target));

  if (args.has("features") && !reader.columns)
    throw usageError("--features names columns of CSV files, and the manifest lists none.");
  const hasPictures = dataset.recordings.some(({ excerpt }) => excerpt.series.files);
  const idle = hasPictures ? undefined : ["resize", "gray"].find((flag) => args.has(flag));
  if (idle) throw usageError(`--${idle} is for folders of pictures, and the manifest lists none.`);
  terminal.note(describeDataset(dataset, reader).join("\n"));
  const metadata = { ...from?.metadata, files: rememberedOf({ ...given, features: reader.columns?.features }) };
  const audio = args.has("audio") || ((from?.audio ?? dataset.audio) && !args.has("no-audio"));
  const framing = {
    window: isAuto ? ("auto" as const) : window,
    stride: args.integer("stride"),
    rate: args.positive("rate") ?? dataset.target.rate,
    audio,
  };
  const options = { vocabulary, ...framing, missing: given.missing, validation, metadata, from };
  return { recordings: dataset.recordings, examples: examplesOf(dataset), options, reader };
}

function readModel(path: string): Model {
  const bytes = readBytes(path);
  return within(placeOf(path), () => loadModel(bytes));
}

function targetOf({ rate, window, featureShape }: Model): Target {
  return { rate, resampling: window > 1 ? "filter" : "nearest", channels: featureShape[0] ?? 1 };
}

function recall({ metadata }: Model, path: string): ReadOptions {
  try {
    return checkReadOptions(rememberedOf((metadata.files ?? {}) as ReadOptions));
  } catch {
    throw badFile(placeOf(path), "Its metadata.files, which names the columns to read, is damaged. Use another copy.");
  }
}

/** The model that is a command's first operand, and the user's files as it needs them. */
export class ModelFiles {
  readonly model: Model;
  readonly reader: RecordingReader;
  readonly target: Target;
  readonly #args: Arguments;

  constructor(args: Arguments, defaults: ReadOptions = {}) {
    const [path] = args.operands;
    const model = readModel(path);
    const { vocabulary, missing } = model;
    const options = { ...defaults, ...recall(model, path), ...readOptionsOf(args), vocabulary, missing };
    const rateUse = model.rate ? "resampling" : undefined;
    this.reader = new RecordingReader({ ...options, fileRate: args.positive("rate") }, rateUse);
    [this.model, this.target, this.#args] = [model, targetOf(model), args];
  }

  recordings(path: string): Excerpt[] {
    return this.reader.all(path).map((series) => {
      checkOrientation(series, this.model.featureShape);
      this.#noteRate(series);
      return this.reader.excerpt(series, this.target);
    });
  }

  #noteRate({ name, rate }: Named): void {
    if (this.model.rate && !rate) this.reader.note(name, assumedRateNote(this.model.rate));
  }

  manifests(
    paths: readonly string[],
    purpose: Pick<Purpose, "isEvaluation" | "allowsBare"> = {},
  ): readonly Annotated[] {
    const { vocabulary, featureShape: rowShape } = this.model;
    const entries = paths.flatMap((file) =>
      purpose.allowsBare && !isManifestName(file)
        ? { place: placeOf(file), file, isLog: true }
        : readEntries(file, this.reader),
    );
    checkFormulas(entries, vocabulary);
    const { recordings } = loadDataset(entries, this.reader, { ...purpose, target: this.target, rowShape });
    for (const { excerpt } of recordings) this.#noteRate(excerpt.series);
    return recordings;
  }

  /** The parts of a recording between its gaps, without those that are too short for the model. */
  stretches(recording: Excerpt): Excerpt[] {
    const all = recording.split();
    const long = all.filter(({ frames }) => frames.shape[0] >= this.model.window);
    if (long.length === 0) return all;
    if (long.length < all.length) this.reader.note(recording.name, SHORT_NOTE);
    return long;
  }

  /** To be called once all is read. */
  finish(terminal: Terminal, out = this.#args.text("out")): void {
    checkOutputs([out], this.reader.paths);
    for (const note of this.reader.notes) terminal.note(note);
  }
}
