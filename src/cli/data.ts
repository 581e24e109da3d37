import { showShape } from "../arrays.ts";
import { resolveVocabulary, type Vocabulary } from "../automata/vocabulary.ts";
import { within } from "../errors.ts";
import { lowerClaim } from "../gltl/claim.ts";
import { badFile, placeOf, readBytes } from "../io/files.ts";
import { readEntries } from "../io/manifest.ts";
import { type Listed, loadEntries, type ReadOptions, RecordingReader } from "../io/recordings.ts";
import { loadModel, type Model } from "../learn/model.ts";
import type { SignalOptions } from "../learn/signals/framing.ts";
import { show } from "../text.ts";
import { type Arguments, type Flags, usageError } from "./command.ts";
import { counted } from "./terminal.ts";

/** How a model's training files were read. It is kept as `metadata.files`, and applied to every later file. */
type Remembered = Pick<ReadOptions, "features" | "trajectory" | "time" | "resize" | "gray">;

export const LOG_FLAGS: Flags = {
  trajectory: ["COLUMN", 'the column that tells trajectories apart (default "trajectory")'],
  time: ["COLUMN", 'the column of times (default: one such as "time")'],
};

export const MANIFEST_FLAGS: Flags = {
  data: ["FILE", "the long CSV or array for manifest rows that name no file"],
  ...LOG_FLAGS,
};

/** What turns files into frames, which a model then remembers. */
export const FRAME_FLAGS: Flags = {
  features: ["A,B,…", "the CSV columns to read (default: numbers, but no time, id or label)"],
  ignore: ["A,B,…", "more columns to leave out of that default"],
  window: ["ROWS", "rows in a frame, for signals (default 1)"],
  stride: ["ROWS", "rows from one frame to the next (default: half the window)"],
  missing: ["HOW", "refuse (the default) or interpolate blank and NaN values"],
  resize: ["WxH", "scale pictures to this size"],
  gray: ["", "read pictures in one channel"],
};

export function signalOptions(args: Arguments): SignalOptions {
  const missing = args.choice("missing", ["refuse", "interpolate"]);
  return { window: args.integer("window"), stride: args.integer("stride"), missing };
}

function sizeFlag(args: Arguments): [number, number] | undefined {
  const text = args.text("resize");
  const match = /^([1-9]\d*)(?:[x×,]([1-9]\d*))?$/i.exec(text ?? "");
  if (match) return [Number(match[1]), Number(match[2] ?? match[1])];
  if (text !== undefined) throw usageError(`--resize takes a width and a height, such as 32x24, not ${show(text)}.`);
  return undefined;
}

function recall({ metadata }: Model, path: string): Remembered {
  const { features, trajectory, time, resize, gray } = (metadata.files ?? {}) as Remembered;
  const lists = [features ?? [], resize ?? []];
  if (lists.every(Array.isArray) && [...lists[0], trajectory ?? "", time ?? ""].every((x) => typeof x === "string")) {
    return { features, trajectory, time, resize, gray };
  }
  throw badFile(placeOf(path), "Its metadata.files, which names the columns to read, is damaged. Use another copy.");
}

/** The user's files, read as the flags and, failing those, as a model's own training files say. */
export class Files {
  readonly reader: RecordingReader;
  readonly #options: ReadOptions;

  constructor(args: Arguments, known: ReadOptions = {}, missing = signalOptions(args).missing) {
    this.#options = {
      features: args.list("features") ?? known.features,
      ignore: args.list("ignore"),
      names: known.names,
      trajectory: args.text("trajectory") ?? known.trajectory,
      time: args.text("time") ?? known.time,
      labels: args.text("labels") ?? known.labels,
      data: args.text("data"),
      resize: sizeFlag(args) ?? known.resize,
      gray: args.has("gray") || known.gray,
      missing,
    };
    this.reader = new RecordingReader(this.#options);
  }

  /** Claims are checked first, so that a slip in one gives its line, and gives it before the data is read. */
  manifest(path: string, vocabulary: Vocabulary): Listed[] {
    const entries = readEntries(path, this.#options);
    const resolved = resolveVocabulary(vocabulary);
    for (const { place, claim } of entries) if (claim) within(place, () => lowerClaim(claim, resolved));
    return loadEntries(entries, this.reader);
  }

  remembered(): Remembered {
    const { trajectory, time, resize, gray } = this.#options;
    return { features: this.reader.columns?.features, trajectory, time, resize, gray };
  }
}

function abridged(names: readonly string[]): string {
  return names.length > 12 ? `${names.slice(0, 8).join(", ")}, … (${names.length} in all)` : names.join(", ");
}

/** The files of a command that has no model yet, and a note that says what was read from them. */
export function readTrainingFiles(
  args: Arguments,
  vocabulary: Vocabulary,
): { files: Files; listed: Listed[]; note: string } {
  const files = new Files(args, { names: resolveVocabulary(vocabulary).names });
  const listed = files.manifest(args.operands[0], vocabulary);
  const { columns } = files.reader;
  const misplaced = columns ? undefined : ["features", "ignore"].find((flag) => args.has(flag));
  if (misplaced) throw usageError(`--${misplaced} names columns of CSV files, and the manifest lists none.`);
  const idle = listed.some(({ recording }) => recording.files)
    ? undefined
    : ["resize", "gray"].find((f) => args.has(f));
  if (idle) throw usageError(`--${idle} is for folders of pictures, and the manifest lists none.`);
  const rows = listed.reduce((sum, { recording }) => sum + recording.frames.shape[0], 0);
  const lines = [
    `Read ${counted(listed.length, "recording")}: ${counted(rows, "step")} of shape ${showShape(listed[0].recording.frames.shape.slice(1))}.`,
    columns && `Features: ${abridged(columns.features)}.`,
    columns?.leftOut.length && `Left out: ${abridged(columns.leftOut)}.`,
  ];
  return { files, listed, note: lines.filter(Boolean).join("\n") };
}

/** The model that is a command's first operand, and a reader of files as it needs them. */
export function openModel(args: Arguments, defaults: ReadOptions = {}): { model: Model; files: Files } {
  const [path] = args.operands;
  const bytes = readBytes(path);
  const model = within(placeOf(path), () => loadModel(bytes));
  return { model, files: new Files(args, { ...defaults, ...recall(model, path) }, model.missing) };
}
