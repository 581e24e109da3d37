import { statSync } from "node:fs";
import { extname } from "node:path";
import { sizeOf } from "../arrays.ts";
import { TempogradError, within } from "../errors.ts";
import type { Example } from "../learn/examples.ts";
import { checkKeys } from "../options.ts";
import { show, suggest } from "../text.ts";
import { toStored } from "./binary.ts";
import { attempt, badFile, placeOf } from "./files.ts";
import { readIdx } from "./idx.ts";
import { type ImageOptions, listFrames, readImages } from "./images.ts";
import { type Log, type LogOptions, readLog, type Trajectory } from "./log.ts";
import { type Entry, type ManifestOptions, readEntries, type Source } from "./manifest.ts";
import { readNpy } from "./npy.ts";
import { isTable } from "./table.ts";

export type ReadOptions = LogOptions & ImageOptions & ManifestOptions;

/** A trajectory, and where it came from. */
export interface Recording extends Trajectory {
  /** The file, with the trajectory and the steps where it is a part of one. */
  readonly name: string;
  /** The step of its file or trajectory at which it starts. */
  readonly start: number;
  /** For a folder, the path of each frame. */
  readonly files?: readonly string[];
}

type Whole = Omit<Recording, "name" | "start">;

const OPTIONS = ["features", "ignore", "names", "trajectory", "time", "labels", "missing", "resize", "gray", "data"];

/** Reads each file once, and every CSV with the columns of the first. */
export class RecordingReader {
  /** The first CSV that was read. */
  columns?: Omit<Log, "trajectories">;
  readonly #options: ReadOptions;
  readonly #aliases = new Map<string, string | undefined>();
  readonly #files = new Map<string, Map<string | undefined, Whole>>();

  constructor(options: ReadOptions = {}) {
    checkKeys("A reader", options, OPTIONS);
    this.#options = options;
  }

  /** The files and folders that have been read. */
  get paths(): string[] {
    return [...this.#files.keys()];
  }

  /** Every trajectory in a file or folder. Only a long CSV has more than one. */
  all(file: string): Recording[] {
    return Array.from(this.#open(file).keys(), (trajectory) => this.one({ file, trajectory }));
  }

  one({ file, trajectory, start = 0, end }: Source): Recording {
    const whole = this.#find(file, trajectory);
    const [length, ...shape] = whole.frames.shape;
    const stop = end ?? length;
    if (start >= stop || stop > length) {
      throw badFile(placeOf(file), `It has ${length} steps, so it has no steps from ${start} up to ${stop}.`);
    }
    const data = whole.frames.data.subarray(start * sizeOf(shape), stop * sizeOf(shape));
    const [times, labels, files] = [whole.times, whole.labels, whole.files].map((rows) => rows?.slice(start, stop));
    const part = stop - start < length ? `[${start}:${stop}]` : "";
    const name = `${file}${whole.id === undefined ? "" : `#${whole.id}`}${part}`;
    return {
      name,
      id: whole.id,
      start,
      frames: toStored({ data, shape: [stop - start, ...shape] }),
      times,
      labels,
      files,
    };
  }

  #find(file: string, id?: string): Whole {
    const trajectories = this.#open(file);
    const [first] = trajectories.values();
    const found = id === undefined && trajectories.size === 1 ? first : trajectories.get(id);
    if (found) return found;
    if (first.id === undefined) {
      // A file of one trajectory may be given any one name, but two names must mean two parts of it.
      const alias = this.#aliases.get(file) ?? id;
      this.#aliases.set(file, alias);
      if (alias === id && file !== this.#options.data) return first;
      const advice = "Add a column named trajectory to it, or name that column with `trajectory`.";
      throw badFile(placeOf(file), `It has no trajectory column in which to find ${show(id)}. ${advice}`);
    }
    const cause = id === undefined ? "It holds several trajectories. Name one." : `It has no trajectory ${show(id)}.`;
    throw badFile(placeOf(file), `${cause} ${suggest(id ?? "", [...trajectories.keys()] as string[])}`);
  }

  #open(file: string): Map<string | undefined, Whole> {
    const known = this.#files.get(file) ?? new Map(this.#read(file).map((whole) => [whole.id, whole]));
    this.#files.set(file, known);
    return known;
  }

  #read(file: string): readonly Whole[] {
    const extension = extname(file).toLowerCase();
    if (attempt(file, "It cannot be read", () => statSync(file)).isDirectory()) {
      const files = listFrames(file);
      return [{ frames: readImages(files, this.#options), files }];
    }
    if (/^\.(png|jpe?g)$/.test(extension)) return [{ frames: readImages([file], this.#options), files: [file] }];
    if (!isTable(file)) return [{ frames: extension === ".npy" ? readNpy(file) : readIdx(file) }];
    const { trajectories, ...columns } = readLog(file, {
      ...this.#options,
      ...(this.columns && { features: this.columns.features }),
    });
    this.columns ??= columns;
    return trajectories;
  }
}

/** A row of a manifest, with its steps. */
export interface Listed extends Omit<Entry, keyof Source> {
  readonly recording: Recording;
}

export function loadEntries(entries: readonly Entry[], reader: RecordingReader): Listed[] {
  return entries.map(({ place, claim, label, ...source }) => {
    const load = (): Recording => reader.one(source);
    // A long CSV that is its own manifest gives the line at fault by itself.
    const recording = place.startsWith(`${placeOf(source.file)}, `) ? load() : within(place, load);
    return { place, claim, label, recording };
  });
}

/** A blank cell is unknown, "-" says that no name holds, and several names are joined by "&". */
function namesOf(label: string): string[] | null {
  if (label === "") return null;
  return label === "-" ? [] : label.split("&").map((name) => name.trim());
}

/** An example for each claim and, where a row has labels and no claim or `both` is set, for its labels. */
export function toExamples(listed: readonly Listed[], both = false): Example[] {
  return listed.flatMap(({ place, claim, label, recording: { name, frames, labels } }) => {
    const steps = label === undefined ? labels?.map(namesOf) : Array(frames.shape[0]).fill(namesOf(label));
    const examples: Example[] = claim ? [{ name, frames, ...claim }] : [];
    if (steps && (both || !claim)) examples.push({ name, frames, labels: steps });
    if (examples.length > 0) return examples;
    const message = `${place}: It has no claim. Give a formula under satisfies, violates or completes.`;
    throw new TempogradError("bad-claim", message);
  });
}

/** Reads a manifest and the trajectories that it names. `features` are the columns that were read from CSV files. */
export function readManifest(
  path: string,
  options: ReadOptions = {},
): { examples: Example[]; features?: readonly string[] } {
  const reader = new RecordingReader(options);
  const examples = toExamples(loadEntries(readEntries(path, options), reader));
  return { examples, features: reader.columns?.features };
}

/** Reads the trajectories in a .npy, CSV or IDX file, or in a folder of pictures. */
export function readRecordings(path: string, options: ReadOptions = {}): Recording[] {
  return new RecordingReader(options).all(path);
}
