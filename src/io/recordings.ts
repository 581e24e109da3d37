/** Opens the files of one job, each once and all alike. */
import { resolve } from "node:path";
import { showShape } from "../arrays.ts";
import { TempogradError } from "../errors.ts";
import { show, suggest } from "../text.ts";
import type { StoredArray } from "./binary.ts";
import type { Cells } from "./cells.ts";
import { describeResampling, Excerpt, type Named, needsResampling, type Target } from "./excerpt.ts";
import { badFile, placeOf } from "./files.ts";
import { isFolder, isFrameFolder, listRecordings, readSeries } from "./formats.ts";
import { checkReadOptions, type ReadOptions } from "./options.ts";
import type { Series } from "./series.ts";

/** Consecutive steps of a file, with no gap in time. */
export interface Recording {
  /** The file, with the trajectory and the rows where it is a part of one. */
  readonly name: string;
  /** Its value in the trajectory column. */
  readonly id?: string;
  /** The row of its file or trajectory at which it starts. */
  readonly start: number;
  readonly frames: StoredArray;
  /** Rows a second, where that is known, and whether they are samples of sound. */
  readonly rate?: number;
  readonly audio?: boolean;
  /** For each row, as the file writes them. */
  readonly times?: readonly string[];
  readonly labels?: readonly string[];
  /** For a folder, the path of each frame. */
  readonly files?: readonly string[];
  /** For a table, the columns that were read, and the others. */
  readonly features?: readonly string[];
  readonly leftOut?: readonly string[];
  /** What else was passed over or changed in reading. */
  readonly notes: readonly string[];
}

export const GAPS_NOTE = "Its times have gaps, at which it is split.";

const RATE_ADVICE = {
  training: "Write them as seconds or as ISO 8601 dates. If all the files have one even rate, set `time: null`.",
  resampling: "Give its rows a second with `fileRate`, or write the times as seconds or as ISO 8601 dates.",
};

/** A series whose rate is the user's word, and not its own times. Those still give its order and its gaps. */
function withRate(series: Series, rate: number): Series {
  const seconds = series.clock?.seconds.map((_, row) => row / rate) as Float64Array;
  const clock = series.clock && { ...series.clock, seconds, rate, unit: 1, spacing: "even" as const };
  return { ...series, rate, clock, times: undefined };
}

export class RecordingReader {
  readonly options: ReadOptions;
  /** Those of the first table that was read. Later tables are matched to them by name. */
  columns?: { readonly features: readonly string[]; readonly leftOut: readonly string[] };
  /** Every file and folder that has been read. */
  readonly paths = new Set<string>();
  /** For each note, the files that it is about. */
  readonly #notes = new Map<string, Set<string>>();
  readonly #aliases = new Map<string, string | undefined>();
  readonly #files = new Map<string, Map<string | undefined, Named>>();

  /** The rate of a file matters to a new model, which stores it, and where the file must be brought to a known one. */
  constructor(options: ReadOptions = {}, rateUse?: keyof typeof RATE_ADVICE) {
    const checked = checkReadOptions(options);
    this.options = { ...checked, rateAdvice: rateUse && !checked.fileRate ? RATE_ADVICE[rateUse] : undefined };
  }

  get notes(): string[] {
    return Array.from(this.#notes, ([text, [first, ...others]]) => {
      const more = others.length > 0 ? ` (and ${others.length} more)` : "";
      return `${placeOf(first)}${more}: ${text}`;
    });
  }

  note(path: string, text: string): void {
    this.#notes.set(text, (this.#notes.get(text) ?? new Set<string>()).add(path));
  }

  /** Every trajectory in a file, in a folder of frames, or in the files of any other folder. */
  all(path: string): Named[] {
    const files = isFolder(path) && !isFrameFolder(path) ? listRecordings(path) : [path];
    return files.flatMap((file) => [...this.#open(file).values()]);
  }

  one(file: string, id?: string): Named {
    const trajectories = this.#open(file);
    const [first] = trajectories.values();
    const found = id === undefined && trajectories.size === 1 ? first : trajectories.get(id);
    if (found) return found;
    if (first.id === undefined) {
      // A file of one trajectory may be given any one name, but two names must mean two parts of it.
      const alias = this.#aliases.get(file) ?? id;
      this.#aliases.set(file, alias);
      if (alias === id && file !== this.options.data) return first;
      const advice = "Add a column named trajectory to it, or name that column with `trajectory`.";
      throw badFile(placeOf(file), `It has no trajectory column in which to find ${show(id)}.`, advice);
    }
    const cause = id === undefined ? "It holds several trajectories. Name one." : `It has no trajectory ${show(id)}.`;
    throw badFile(placeOf(file), `${cause} ${suggest(id ?? "", [...trajectories.keys()] as string[])}`);
  }

  /** A whole series as the target wants it, with a note of any change. */
  excerpt(series: Named, target: Target): Excerpt {
    const { name, audio, frames } = series;
    if (needsResampling(series, target)) this.note(name, describeResampling(series, target));
    if (audio && frames.shape[1] !== (target.channels ?? frames.shape[1])) this.note(name, "Its channels are mixed.");
    return new Excerpt(series, target);
  }

  #open(file: string): Map<string | undefined, Named> {
    const known = this.#files.get(resolve(file));
    if (known) return known;
    const { fileRate, features } = this.options;
    const options = { ...this.options, features: this.columns?.features ?? features };
    const list = readSeries(file, options, (text) => this.note(file, text));
    const named = list.map((series): Named => {
      const name = series.id === undefined ? file : `${file}#${series.id}`;
      if (series.features) this.columns ??= { features: series.features, leftOut: series.leftOut ?? [] };
      for (const path of series.files ?? []) this.paths.add(path);
      if (series.clock?.breaks.length) this.note(name, GAPS_NOTE);
      return { ...(fileRate ? withRate(series, fileRate) : series), name };
    });
    this.paths.add(file);
    this.#files.set(resolve(file), new Map(named.map((series) => [series.id, series])));
    return this.#open(file);
  }
}

/** Refuses an array that would have rows of this shape, or room for this window, if its last axis came first. */
export function checkOrientation(
  { name, frames: { shape }, features, files, audio }: Named,
  rowShape?: readonly number[],
  window = 1,
): void {
  if (features || files || audio || shape.length < 2) return;
  const isTurned = rowShape
    ? `${shape.slice(1)}` !== `${rowShape}` && `${shape.slice(0, -1)}` === `${rowShape.length > 0 ? rowShape : 1}`
    : shape[0] < window && shape.length === 2 && shape[1] >= window;
  if (!isTurned) return;
  const cause = `${placeOf(name)}: It has shape ${showShape(shape)}, which looks like [features, steps]. Steps must come first.`;
  throw new TempogradError("bad-shape", cause, { advice: "Set `transpose: true`." });
}

function toRecording(excerpt: Excerpt, notes: readonly string[]): Recording {
  const { name, start, end, frames, rate, series } = excerpt;
  const { id, audio, features, leftOut } = series;
  const pick = (cells?: Cells | readonly string[]): string[] | undefined =>
    cells &&
    Array.from({ length: frames.shape[0] }, (_, row) => cells.at(Math.min(excerpt.fileRow(row), end - 1)) as string);
  let times: string[] | undefined;
  return {
    ...{ name, id, start, frames, rate, audio, features, leftOut, notes },
    labels: pick(series.labels),
    files: pick(series.files),
    // A string for each row would take more memory than the numbers do.
    get times() {
      times ??= pick(series.times);
      return times;
    },
  };
}

/** Reads the recordings in a file or a folder: one for each trajectory, and for each stretch between gaps in time. */
export function readRecordings(path: string, options: ReadOptions = {}): Recording[] {
  const reader = new RecordingReader(options, options?.rate ? "resampling" : undefined);
  const excerpts = reader.all(path).flatMap((series) => reader.excerpt(series, options).split());
  const { notes } = reader;
  return excerpts.map((excerpt) => toRecording(excerpt, notes));
}
