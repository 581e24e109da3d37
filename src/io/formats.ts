/** The one table of the formats that recordings come in. */
import { statSync } from "node:fs";
import { join } from "node:path";
import { show } from "../text.ts";
import type { StoredArray } from "./binary.ts";
import { attempt, badFile, extensionOf, placeOf } from "./files.ts";
import { isIdx, readIdx } from "./idx.ts";
import { type ImageOptions, isPicture, listFolder, listFrames, PICTURE_EXTENSIONS, readImages } from "./images.ts";
import { type LogOptions, readLog } from "./log.ts";
import { readNpy, readNpz, transposed } from "./npy.ts";
import type { Note, Series } from "./series.ts";
import { readWav } from "./wav.ts";

export interface FormatOptions extends LogOptions, ImageOptions {
  /** Which array of a .npz file to read, where it has several. */
  readonly array?: string;
  /** Whether arrays were saved with their steps last, as [features, steps]. */
  readonly transpose?: boolean;
}

interface Format {
  readonly extensions: readonly string[];
  read(path: string, options: FormatOptions, note: Note): readonly Series[];
}

/** An array with so few steps, and so many times more features, was probably saved the other way round. */
const [FEW_STEPS, MANY_FEATURES] = [32, 100];

function arrayFormat(extensions: string[], read: (path: string, name?: string) => StoredArray): Format {
  return {
    extensions,
    read(path, { array, transpose }, note) {
      const stored = read(path, array);
      const frames = transpose ? transposed(path, stored) : stored;
      const [steps, features] = frames.shape;
      if (
        transpose === undefined &&
        frames.shape.length === 2 &&
        steps <= FEW_STEPS &&
        features >= MANY_FEATURES * steps
      ) {
        note(`It is read as ${steps} steps of ${features} features. If it is [features, steps], transpose it.`);
      }
      return [{ frames }];
    },
  };
}

function pictures(files: string[], options: ImageOptions): Series[] {
  return [{ frames: readImages(files, options), files }];
}

export const TABLE_EXTENSIONS = [".csv", ".tsv", ".txt", ".dat", ".log"];
const IDX = arrayFormat([".idx"], readIdx);
const FORMATS: readonly Format[] = [
  { extensions: [".wav", ".wave"], read: (path, _, note) => [readWav(path, note)] },
  arrayFormat([".npy"], readNpy),
  arrayFormat([".npz"], readNpz),
  { extensions: TABLE_EXTENSIONS, read: readLog },
  { extensions: PICTURE_EXTENSIONS, read: (path, options) => pictures([path], options) },
  IDX,
];
/** The first of these kinds that a folder has are its recordings. */
export const RECORDINGS_IN_FOLDERS = [[".wav", ".wave", ".npy", ".npz"], [".csv", ".tsv"], TABLE_EXTENSIONS];

const CONVERSIONS: [RegExp, string][] = [
  [/^\.(xlsx?|xlsm|ods|numbers|parquet|feather)$/, "Save it as CSV."],
  [/^\.(mp3|m4a|aac|flac|ogg|opus|aiff?|wma)$/, "Convert it to WAV."],
  [/^\.(mp4|mov|avi|mkv|webm|gif|tiff?|bmp|webp)$/, "Save its frames as a folder of PNG files."],
  [/^\.(mat|h5|hdf5|pkl|pickle|pt|edf)$/, "Save its array with numpy.save."],
];

function formatOf(path: string): Format | undefined {
  return FORMATS.find(({ extensions }) => extensions.includes(extensionOf(path)));
}

export function isFolder(path: string): boolean {
  return attempt(path, "It cannot be read", () => statSync(path)).isDirectory();
}

/** A file's name without its extension, or its ".gz". */
export function stemOf(path: string): string {
  const name = path.replace(/\.gz$/i, "");
  return name.slice(0, name.length - extensionOf(path).length);
}

/** The recordings in a folder: its sounds and arrays or, failing those, its tables. Any other text is about them. */
export function listRecordings(folder: string): string[] {
  const names = listFolder(folder).filter((name) => !name.startsWith("."));
  const found = RECORDINGS_IN_FOLDERS.map((extensions) =>
    names.filter((name) => extensions.includes(extensionOf(name))),
  );
  return (found.find(({ length }) => length > 0) ?? []).map((name) => join(folder, name));
}

export function isFrameFolder(folder: string): boolean {
  return listFolder(folder).some(isPicture) || listRecordings(folder).length === 0;
}

/** Reads a file of any format, or a folder of frames. */
export function readSeries(path: string, options: FormatOptions, note: Note): readonly Series[] {
  if (isFolder(path)) return pictures(listFrames(path, note), options);
  const extension = extensionOf(path);
  const format = formatOf(path);
  const isShared = format === undefined || extension === ".dat";
  const found = isShared && isIdx(path) ? IDX : format;
  if (found) return found.read(path, options, note);
  const known = FORMATS.map(({ extensions }) => extensions[0]).join(", ");
  const cause = extension ? `Its extension, ${show(extension)}, is unknown.` : "Its name has no extension.";
  const advice = CONVERSIONS.find(([pattern]) => pattern.test(extension))?.[1] ?? `Use one of ${known}.`;
  throw badFile(placeOf(path), `${cause} ${advice}`);
}
